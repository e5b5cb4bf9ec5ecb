"""The CRF, its loss and its metrics under stock Keras."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from seqeval.metrics import f1_score

from mek import crf
from mek.layers import CRF
from mek.losses import CRFLoss
from mek.metrics import SpanF1, TokenAccuracy
from tests.crf.oracle import not_on_jax, numpy, run_as_graph, tensorflow_only

TAGS = ["O", "B-PER", "I-PER"]
# Word 1 is outside names and word 2 inside, so only the chain can tell B-PER from I-PER.
IDS = np.array([[1, 2, 2, 1], [2, 1, 0, 0], [0, 0, 2, 2], [2, 0, 2, 1], [0, 0, 0, 0], [1, 1, 2, 0]])
GOLD = np.array(
    [[0, 1, 2, 0], [1, 0, 0, 0], [0, 0, 1, 2], [1, 0, 2, 0], [0, 0, 0, 0], [0, 0, 1, 0]]
)


def embedding():
    return keras.layers.Embedding(3, 4, mask_zero=True)


def functional():
    ids = keras.Input((None,), dtype="int32")
    return keras.Model(ids, CRF(TAGS)(embedding()(ids)))


def sequential():
    return keras.Sequential([embedding(), CRF(TAGS)])


@keras.saving.register_keras_serializable(package="tests")
class Subclassed(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.embedding, self.crf = embedding(), CRF(TAGS)

    def call(self, ids):
        return self.crf(self.embedding(ids))


def compiled(build, rate=0.2, **options):
    keras.utils.set_random_seed(0)
    model = build()
    model.compile(keras.optimizers.Adam(rate), CRFLoss(), **options)
    return model


def sentence_losses(model):
    return -numpy(crf.log_likelihood(model(IDS), GOLD))


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(functional, marks=not_on_jax),
        pytest.param(sequential, marks=not_on_jax),
        Subclassed,
    ],
)
def test_fit_predict_save_and_load(build, tmp_path):
    model = compiled(build)
    model.fit(IDS, GOLD, epochs=20, verbose=0)
    output = model.predict(IDS, batch_size=3, verbose=0)
    assert_array_equal(crf.decode(output), np.where(IDS > 0, GOLD, -1))

    model.save(tmp_path / "tagger.keras")
    loaded = keras.saving.load_model(tmp_path / "tagger.keras")
    assert_allclose(numpy(loaded(IDS)), output, atol=1e-6)
    assert isinstance(loaded.loss, CRFLoss)


@pytest.fixture(scope="module")
def frozen():
    """A model that has been fitted at a learning rate of 0, and its history."""
    model = compiled(functional, 0.0, metrics=[SpanF1(TAGS), TokenAccuracy()])
    stop = keras.callbacks.EarlyStopping("val_span_f1", patience=1)
    options = {"batch_size": 3, "epochs": 9, "callbacks": [stop], "verbose": 0}
    return model, model.fit(IDS, GOLD, validation_data=(IDS, GOLD), **options).history


def test_validation_figures_equal_training_figures(frozen):
    model, history = frozen
    assert history["loss"][0] == pytest.approx(sentence_losses(model).mean(), rel=1e-5)
    for name in ("loss", "span_f1", "token_accuracy"):
        assert_allclose(history[f"val_{name}"], history[name], rtol=1e-5)


def test_early_stopping_can_watch_span_f1(frozen):
    model, history = frozen
    gold, predicted = (
        [[TAGS[tag] for tag in row[ids > 0]] for row, ids in zip(tags, IDS, strict=True)]
        for tags in (GOLD, numpy(crf.decode(model(IDS))))
    )
    assert history["val_span_f1"] == pytest.approx([f1_score(gold, predicted)] * 2)


def test_sample_weights(frozen):
    model, _ = frozen
    weights = np.array([1, 0, 2, 0.5, 1, 3])
    loss, *_ = model.evaluate(IDS, GOLD, sample_weight=weights, verbose=0)
    assert loss == pytest.approx((sentence_losses(model) * weights).mean(), rel=1e-5)


def test_a_sentence_alone_and_beside_a_long_one(frozen):
    model, _ = frozen
    alone, beside = model(IDS[1:2, :2]), model(np.array([[2, 1] + [0] * 58, [1, 2] * 30]))
    assert_allclose(numpy(crf.marginals(beside))[:1, :2], numpy(crf.marginals(alone)), atol=1e-5)


def test_five_thousand_tokens_get_five_thousand_tags(frozen):
    model, _ = frozen
    (tags,) = run_as_graph(lambda ids: [crf.decode(model(ids))], np.ones((1, 5000), "int32"))
    assert (tags >= 0).sum() == 5000


def test_two_heads_learn_under_mixed_precision():
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    features = keras.layers.Embedding(3, 4, mask_zero=True, dtype="mixed_float16")(ids)
    heads = [CRF(count, dtype="mixed_float16") for count in (3, 5)]
    model = keras.Model(ids, [head(features) for head in heads])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(0.02), initial_scale=16.0)
    model.compile(optimizer, [CRFLoss(), CRFLoss()])

    words = np.random.default_rng(0).integers(3, size=(2, 300))
    losses = model.fit(words, [words, words * 2], epochs=3, verbose=0).history["loss"]
    assert np.isfinite(losses).all()
    assert losses[-1] < losses[0]
    assert [output.dtype for output in model.outputs] == ["float32"] * 2
    assert all(numpy(head.transitions).any() for head in heads)


@tensorflow_only
@pytest.mark.slow
def test_compiled_steps_equal_eager_ones():
    gold = np.where(IDS == 1, -1, GOLD)
    histories = [
        compiled(functional, metrics=[SpanF1(TAGS)], **options)
        .fit(IDS, gold, epochs=2, verbose=0)
        .history
        for options in ({"jit_compile": True}, {"run_eagerly": True})
    ]
    for name in ("loss", "span_f1"):
        assert_allclose(histories[0][name], histories[1][name], rtol=1e-4)


RESUME_ON_TWO_REPLICAS = """
import json, sys
import keras, numpy as np, tensorflow as tf
import mek.layers

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = keras.saving.load_model(sys.argv[1])
ids, gold = map(np.array, json.loads(sys.argv[2]))
print(model.fit(ids, gold, epochs=2, verbose=0).history["loss"])
"""


@tensorflow_only
@pytest.mark.slow
def test_a_new_process_resumes_on_two_replicas_with_the_same_losses(tmp_path):
    model = compiled(functional, run_eagerly=True)
    model.fit(IDS, GOLD, verbose=0)
    model.run_eagerly = False
    model.save(tmp_path / "tagger.keras")
    data = json.dumps([IDS.tolist(), GOLD.tolist()])
    command = [sys.executable, "-c", RESUME_ON_TWO_REPLICAS, tmp_path / "tagger.keras", data]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", cwd=Path(__file__).parents[2]
    )
    assert done.returncode == 0, done.stderr

    model.run_eagerly = True
    expected = model.fit(IDS, GOLD, epochs=2, verbose=0).history["loss"]
    assert_allclose(json.loads(done.stdout), expected, rtol=1e-4)
