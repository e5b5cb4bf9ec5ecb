"""The parts of a training step that run in C, against Keras's LSTM and the CRF's own loss."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import mek.crf
from mek import native
from mek.layers import BiLSTM
from mek.losses import CRFLoss
from mek.tasks.tagger.compiled_loss import sentence_losses

pytestmark = pytest.mark.skipif(not native.kernels(), reason="needs a C compiler at install")

MASK = np.array([[1, 1, 1, 1], [0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 1, 1], [0, 0, 0, 0]], bool)


def value_and_gradients(function, *sources):
    """Traces the function, as training does."""

    @tf.function
    def run():
        with tf.GradientTape() as tape:
            value = function()
            loss = tf.reduce_sum(value * tf.random.stateless_normal(tf.shape(value), [0, 1]))
        return [value, *map(tf.convert_to_tensor, tape.gradient(loss, sources))]

    return run()


@pytest.mark.parametrize("mask", [MASK, MASK[[0, 3, 2, 3, 0]], MASK & False, None])
def test_the_lstm(mask):
    random = np.random.default_rng(0)
    parts = [tf.Variable(random.normal(size=(5, 4, width)).astype("f4")) for width in (3, 2)]
    ours = BiLSTM(7)
    theirs = keras.layers.Bidirectional(keras.layers.LSTM(7, return_sequences=True))
    for layer in (ours, theirs):
        layer.build((5, 4, 5))
    theirs.set_weights([random.normal(0, 0.5, one.shape) for one in theirs.weights])
    ours.set_weights(theirs.get_weights())
    for lstm in ours.directions:
        lstm.runs_in_c = True
    mask = None if mask is None else tf.constant(mask)

    found = value_and_gradients(
        lambda: ours([part + 0 for part in parts], mask=mask), *parts, *ours.weights
    )
    expected = value_and_gradients(
        lambda: theirs(tf.concat(parts, 2), mask=mask), *parts, *theirs.weights
    )
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, atol=1e-3)


@pytest.mark.parametrize("mask", [MASK, MASK & False])
@pytest.mark.parametrize("size", [1, 8])
def test_the_crfs_loss(mask, size):
    random = np.random.default_rng(0)
    shapes = [(5, 4, 3), (3, 3), (3,), (3,)]
    scores = [tf.Variable(random.normal(0, size, shape).astype("f4")) for shape in shapes]
    tags = tf.constant([[0, 1, 1, 2], [0] * 4, [2, 0, 0, 0], [1, 0, 1, 1], [0] * 4])
    forbidden = np.float32([[0, 0, -np.inf], [0, 0, 0], [0, 0, 0]])

    def output():
        emissions, moves, start, end = (one + 0 for one in scores)
        return mek.crf.pack(emissions, moves + forbidden, start, end, mask)

    found = value_and_gradients(lambda: sentence_losses(tags, output()), *scores)
    expected = value_and_gradients(lambda: CRFLoss().call(tags, output()), *scores)
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, atol=1e-4)
