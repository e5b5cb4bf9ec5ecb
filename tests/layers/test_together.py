"""All the layers in one stock model: compiled, on replicas, and moved between backends.

Run as a script, this saves such a model, or takes a step on two replicas.
"""

import importlib.util
import shutil
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mek.layers
from mek.text import Vocabulary

TAGS = ["O", "B-X", "I-X"]
WORDS = np.array([[2, 3, 4, 2], [0, 4, 0, 3], [0, 0, 0, 0], [3, 1, 0, 0]], "int32")
INPUTS = {"words": WORDS, "characters": np.stack([WORDS, WORDS % 3], axis=-1)}
GOLD = np.array([[1, 2, 0, 1], [0, 1, 0, 2], [0, 0, 0, 0], [-1, 2, 0, 0]], "int32")


def build(jit_compile=False):
    keras.utils.set_random_seed(0)
    sources = [{"a": [1.0, 2.0], "b": [0.0, -1.0]}, {"c": [0.5]}]
    words = mek.layers.ConcatEmbedding.from_vectors(
        sources, Vocabulary("abc"), trainable=[True, False]
    )
    front_end = mek.models.FrontEnd(words, mek.layers.CharacterCNN(5, 3), dropout=0.0)
    model = mek.models.bilstm_crf_tagger(front_end, TAGS, units=4)
    optimizer = mek.optimizers.LazyAdam(0.05, epsilon=1e-3)
    metrics = [mek.metrics.SpanF1(TAGS)]
    model.compile(optimizer, mek.losses.CRFLoss(), metrics=metrics, jit_compile=jit_compile)
    return model


def losses(model):
    return model.fit(INPUTS, GOLD, epochs=3, shuffle=False, verbose=0).history["loss"]


def marginals(model):
    return mek.crf.marginals(model.predict(INPUTS, verbose=0))


@pytest.fixture(scope="module")
def plain_losses():
    return losses(build())


@pytest.mark.skipif(keras.backend.backend() == "torch", reason="torch.compile needs a C++ compiler")
@pytest.mark.slow
def test_compiling_changes_no_loss(plain_losses):
    assert plain_losses[2] < plain_losses[0]
    assert_allclose(losses(build(jit_compile=True)), plain_losses, rtol=1e-4)


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="tests tf.distribute")
@pytest.mark.slow
def test_two_replicas_change_no_loss(plain_losses, run_python, tmp_path):
    ran = run_python(__file__, "replicas", tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert_allclose(np.load(tmp_path / "losses.npy"), plain_losses, rtol=1e-4)


@pytest.mark.slow
def test_a_model_saved_on_another_backend_loads_here(run_python, tmp_path):
    other = {"tensorflow": "torch", "torch": "jax", "jax": "tensorflow"}[keras.backend.backend()]
    if not importlib.util.find_spec(other):
        pytest.skip(f"needs {other}: run `make test-backends`")
    ran = run_python(__file__, "save", tmp_path, KERAS_BACKEND=other)
    assert ran.returncode == 0, ran.stderr
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(marginals(model), np.load(tmp_path / "marginals.npy"), atol=1e-5)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu_on_padded_words_and_empty_rows(run_python, tmp_path):
    ran = run_python(__file__, "save", tmp_path, CUDA_VISIBLE_DEVICES="")
    assert ran.returncode == 0, ran.stderr
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(marginals(model), np.load(tmp_path / "marginals.npy"), atol=1e-3)


def save(folder):
    model = build()
    model.optimizer.build(model.trainable_weights)
    for weight in model.trainable_weights:
        weight.assign(weight + keras.random.normal(weight.shape, stddev=0.3))
    model.save(folder / "model.keras")
    np.save(folder / "marginals.npy", marginals(model))


def replicas(folder):
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        model = build()
    np.save(folder / "losses.npy", losses(model))


if __name__ == "__main__":
    {"save": save, "replicas": replicas}[sys.argv[1]](Path(sys.argv[2]))
