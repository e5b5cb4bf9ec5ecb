"""Wrong labels, Keras's own accuracy and class weights, in every way of running a step."""

import keras
import numpy as np
import pytest

from mek import MekError, addons, crf
from mek.layers import CRF
from mek.losses import CRFLoss
from mek.text import Vocabulary
from tests.crf.oracle import BACKEND, not_on_jax, numpy, tensorflow_only

TAGS = ["O", "B-PER", "I-PER"]
IDS = np.array([[2, 3, 1, 0], [1, 2, 1, 3]], "int32")
GOLD = np.array([[1, 2, 0, 2], [0, 1, 0, 1]], "int32")  # the padding's tag would be forbidden
FORBIDDEN = np.array([[1, 2, 0, 0], [0, 2, 0, 1]], "int32")
FROM_2 = Vocabulary(TAGS).encode([["B-PER", "I-PER", "O"], ["O", "B-PER", "O", "B-PER"]])

MODES = {
    "tensorflow": [{"run_eagerly": True}, {"jit_compile": False}, {"jit_compile": True}],
    "jax": [{"jit_compile": True}],
    "torch": [{"jit_compile": False}],
}[BACKEND]


def tagger(rate=0.1, **options):
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, CRF(TAGS)(keras.layers.Embedding(4, 3, mask_zero=True)(ids)))
    model.compile(keras.optimizers.SGD(rate), CRFLoss(), **options)
    return model


def accuracy(output):
    return (crf.decode(numpy(output)) == GOLD)[IDS > 0].mean()


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_wrong_labels_stop_training_and_leave_the_model_whole(mode):
    model, epochs = tagger(**mode), []
    count = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: epochs.append(epoch))
    options = {"shuffle": False, "verbose": 0, "epochs": 3, "callbacks": [count]}
    with pytest.raises(Exception, match="sentence 1 of the batch, tag 2 cannot follow tag 0"):
        model.fit(IDS, FORBIDDEN, **options)
    with pytest.raises(Exception, match="holds the id 4.*ids 0 to 2.*`Vocabulary` counts from 2"):
        model.fit(IDS, FROM_2, **options)
    assert not epochs
    losses = model.fit(IDS, GOLD, **options).history["loss"]
    assert 0 < losses[-1] < losses[0] < 10


@tensorflow_only
@pytest.mark.slow
def test_xla_reports_from_evaluation_and_from_one_of_several_steps():
    model = tagger(jit_compile=True, steps_per_execution=2)
    with pytest.raises(MekError, match="tag 2 cannot follow tag 0"):
        model.evaluate(IDS[::-1], FORBIDDEN[::-1], batch_size=1, verbose=0)


@not_on_jax
def test_the_loss_is_infinite_where_nothing_can_raise_an_error():
    output = numpy(tagger()(IDS))
    assert crf.log_likelihood(output, FORBIDDEN)[1] == -np.inf
    if BACKEND == "tensorflow":
        import tensorflow as tf

        assert tf.function(CRFLoss(), jit_compile=True)(tf.constant(FORBIDDEN), output) == np.inf


@pytest.mark.skipif(BACKEND != "jax", reason="tests jax.jit")
def test_a_jax_step_of_ones_own_raises_the_error():
    import jax

    loss, output = jax.jit(CRFLoss()), tagger()(IDS)
    with pytest.raises(Exception, match="tag 2 cannot follow tag 0"):
        loss(FORBIDDEN, output).block_until_ready()
    loss(GOLD, output).block_until_ready()  # or JAX raises the error again at exit


def test_accuracy_is_that_of_the_best_path_and_survives_a_reload(tmp_path):
    model = tagger(0.0, metrics=["accuracy"])
    history = model.fit(IDS, GOLD, verbose=0).history
    assert 0 < accuracy(model(IDS)) < 1
    assert history["accuracy"] == pytest.approx([accuracy(model(IDS))])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    scores = loaded.evaluate(IDS, GOLD, return_dict=True, verbose=0)
    assert scores["accuracy"] == pytest.approx(history["accuracy"][0])


@not_on_jax
@pytest.mark.parametrize("by_name", [False, True])
def test_each_output_gets_its_own_kind_of_accuracy(by_name):
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    features = keras.layers.Embedding(4, 3, mask_zero=True)(ids)
    classes = keras.layers.Dense(2, "softmax", name="kind")(features[:, 0])
    model = keras.Model(ids, [classes, CRF(TAGS, name="tags")(features)])
    metrics = [["accuracy"], [keras.metrics.SparseCategoricalAccuracy("accuracy")]]
    metrics = dict(zip(["kind", "tags"], metrics, strict=True)) if by_name else metrics
    losses = ["sparse_categorical_crossentropy", CRFLoss()]
    model.compile("sgd", losses, metrics=metrics, run_eagerly=True)
    kinds, output = model(IDS)
    scores = model.test_on_batch(IDS, [numpy(kinds).argmax(1), GOLD], return_dict=True)
    assert scores["kind_accuracy"] == 1
    assert scores["tags_accuracy"] == pytest.approx(accuracy(output))


@pytest.mark.parametrize("method", ["fit", "train_on_batch"])
def test_class_weights_are_refused(method):
    with pytest.raises(MekError, match="`class_weight`.*`sample_weight`"):
        getattr(tagger(), method)(IDS, GOLD, class_weight={0: 1.0, 1: 5.0})


def test_addons_wrapper_refuses_them_too_and_its_scores_refuse_an_id_out_of_range():
    wrapper = addons.text.CRFModelWrapper(keras.Sequential([keras.layers.Embedding(4, 3)]), 3)
    wrapper.compile("sgd")
    with pytest.raises(MekError, match="`class_weight`"):
        wrapper.fit(IDS, GOLD, class_weight={0: 1.0, 1: 5.0})
    with pytest.raises(MekError, match="`tag_indices` holds the id 3"):
        addons.text.crf_binary_score([[0, 3]], [2], np.eye(3))
    with pytest.raises(MekError, match="`tag_indices` holds the id 3"):
        addons.text.crf_unary_score([[0, 3]], [2], np.ones((1, 2, 3)))
