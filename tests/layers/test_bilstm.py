import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose

from mek.layers import BiLSTM, fused_lstm

MASK = np.array(
    [[1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [0, 0, 0, 0, 0]], bool
)
INPUTS = np.random.default_rng(0).normal(size=(5, 5, 4)).astype("float32")

tensorflow_only = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow", reason="tests TensorFlow's fused path"
)


@pytest.fixture(params=["fused", "stock"])
def pair(request, monkeypatch):
    """mek's layer and Keras's, with the same random weights."""
    if request.param == "stock":
        monkeypatch.setattr(fused_lstm, "on_plain_tensorflow_cpu", lambda: False)
    elif keras.backend.backend() != "tensorflow":
        pytest.skip("the fused path is TensorFlow's")
    ours = BiLSTM(3)
    theirs = keras.layers.Bidirectional(
        keras.layers.LSTM(3, return_sequences=True, use_cudnn=False)
    )
    ours.build(INPUTS.shape)
    theirs.build(INPUTS.shape)
    random = np.random.default_rng(1)
    weights = [random.normal(0, 0.7, weight.shape) for weight in theirs.get_weights()]
    ours.set_weights(weights)
    theirs.set_weights(weights)
    return ours, theirs


def run(layer, inputs, mask=None):
    inputs = keras.tree.map_structure(ops.convert_to_tensor, inputs)
    mask = None if mask is None else ops.convert_to_tensor(mask)
    return ops.convert_to_numpy(layer(inputs, mask=mask))


def test_equals_keras_without_a_mask(pair):
    assert_allclose(run(pair[0], INPUTS), run(pair[1], INPUTS), atol=1e-5)


def test_a_masked_step_is_as_good_as_removed(pair):
    ours, theirs = pair
    outputs = run(ours, np.where(MASK[..., None], INPUTS, np.nan), MASK)
    assert not outputs[~MASK].any()
    for row, (inputs, real) in enumerate(zip(INPUTS[:-1], MASK, strict=False)):
        assert_allclose(outputs[row, real], run(theirs, inputs[None, real])[0], atol=1e-5)


def test_a_list_stands_for_its_concatenation(pair):
    parts = [INPUTS[..., :3], INPUTS[..., 3:]]
    assert_allclose(run(pair[0], parts, MASK), run(pair[0], INPUTS, MASK), atol=1e-5)


@tensorflow_only
@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_gradients_equal_those_of_keras(pair, mode):
    import tensorflow as tf

    upstream = np.random.default_rng(2).normal(size=(5, 5, 6)).astype("float32")

    def gradients(layer, inputs, mask):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            total = tf.reduce_sum(layer(inputs, mask=mask) * upstream)
        return tape.gradient(total, [inputs, *layer.trainable_weights])

    def ours(inputs, mask):
        return gradients(pair[0], inputs, mask)

    if mode != "eager":
        signature = [tf.TensorSpec((None, None, 4)), tf.TensorSpec((None, None), tf.bool)]
        ours = tf.function(ours, input_signature=signature, jit_compile=mode == "xla")
    arguments = tf.constant(INPUTS), tf.constant(MASK)
    for found, expected in zip(ours(*arguments), gradients(pair[1], *arguments), strict=True):
        assert_allclose(tf.convert_to_tensor(found), expected, atol=2e-5)


def test_cudnn_stays_off_in_both_directions_after_reloading(tmp_path):
    keras.Sequential([keras.Input((None, 4)), BiLSTM(3, use_cudnn=False)]).save(
        tmp_path / "model.keras"
    )
    layer = keras.saving.load_model(tmp_path / "model.keras").layers[0]
    assert [direction.lstm.use_cudnn for direction in layer.directions] == [False, False]


def test_errors_name_the_argument_and_the_value():
    with pytest.raises(ValueError, match="`units`.*units=0"):
        BiLSTM(0)
    with pytest.raises(ValueError, match=r"`inputs` of BiLSTM.*\(2, 4\)"):
        BiLSTM(3)(ops.ones((2, 4)))


def test_keras_lstm_gets_only_masks_that_cudnn_takes(monkeypatch):
    masks, call = [], keras.layers.LSTM.__call__

    def noting_call(self, inputs, mask):
        masks.append(ops.convert_to_numpy(mask))
        return call(self, inputs, mask=mask)

    layer = BiLSTM(3)
    layer.build(INPUTS.shape)
    monkeypatch.setattr(fused_lstm, "on_plain_tensorflow_cpu", lambda: False)
    monkeypatch.setattr(keras.layers.LSTM, "__call__", noting_call)
    layer(INPUTS, mask=MASK)
    right_padded = np.arange(5) < np.array([5, 2, 3, 3, 1])[:, None]
    assert [mask.tolist() for mask in masks] == [right_padded.tolist()] * 2
