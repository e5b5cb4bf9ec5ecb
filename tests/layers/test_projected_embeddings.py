import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose
from scipy.special import softmax

from mek.layers import ConcatEmbedding, GatedEmbedding, SumEmbedding, SVDEmbedding

RANDOM = np.random.default_rng(0)
WORDS = ["", "[UNK]", *(f"w{number}" for number in range(40))]
MATRICES = [RANDOM.normal(size=(42, width)) * (np.arange(42) > 0)[:, None] for width in (3, 2)]
IDS = np.arange(42)[None]


def run(layer):
    return ops.convert_to_numpy(layer(IDS))[0]


def test_gates_follow_their_formula():
    layer = GatedEmbedding.from_vectors(MATRICES, WORDS, units=4)
    layer.build(IDS.shape)
    kernel, gate, bias = (RANDOM.normal(size=w.shape) for w in layer.trainable_weights)
    for weight, value in zip(layer.trainable_weights, (kernel, gate, bias), strict=True):
        weight.assign(value.astype("float32"))
    first, second = MATRICES[0] @ kernel[:3], MATRICES[1] @ kernel[3:]
    shares = softmax(np.hstack([first @ gate, second @ gate]) + bias.T, axis=1)
    assert_allclose(run(layer), 2 * (shares[:, :1] * first + shares[:, 1:] * second), atol=1e-4)


def test_svd_keeps_what_numpys_does():
    left, strengths, _ = np.linalg.svd(np.hstack(MATRICES))
    layer = SVDEmbedding.from_vectors(MATRICES, WORDS, units=2)
    assert_allclose(abs(run(layer)), abs(left[:, :2] * strengths[:2]), atol=1e-4)
    with pytest.raises(ValueError, match="at most the tables' width, 5"):
        SVDEmbedding.from_vectors(MATRICES, WORDS, units=6)


def test_the_projection_learns_while_the_tables_stay_frozen(tmp_path):
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, SumEmbedding.from_vectors(MATRICES, WORDS, units=4)(ids))
    model.save(tmp_path / "model.keras")
    for one in (model, keras.saving.load_model(tmp_path / "model.keras")):
        (kernel,) = one.trainable_weights
        assert_allclose(run(one), np.hstack(MATRICES) @ kernel.numpy(), atol=1e-5)


def test_a_missing_row_can_be_predicted():
    whole = dict(zip(WORDS[2:], MATRICES[0][2:], strict=True))
    lacking = {word: -row for word, row in whole.items() if word != "w0"}
    row = run(ConcatEmbedding.from_vectors([whole, lacking], WORDS, missing="predicted"))[2]
    assert np.linalg.norm(row[:3] + row[3:]) < 0.3 * np.linalg.norm(row[:3])
