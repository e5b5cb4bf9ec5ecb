import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose

from mek.layers import CharacterCNN


def by_hand(word, embeddings, kernel, bias):
    width = len(kernel)
    vectors = np.pad(embeddings[word], [((width - 1) // 2, width // 2), (0, 0)])
    scores = [np.einsum("wd,wdf->f", vectors[at : at + width], kernel) for at in range(len(word))]
    return np.tanh(np.max(scores, axis=0) + bias)


@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_each_word_gets_the_convolution_of_its_own_characters(width):
    words = [[1], [2, 3, 4, 5, 1, 2], [1], [], [4, 4], [2, 3, 4, 5, 1, 2]]
    ids = np.array([word + [0] * (30 - len(word)) for word in words], "int32").reshape(2, 3, 30)
    layer = CharacterCNN(6, filters=4, width=width, character_dim=3)
    layer.build(ids.shape)
    random = np.random.default_rng(0)
    weights = [random.normal(0, 0.4, weight.shape) for weight in layer.get_weights()]
    layer.set_weights(weights)

    expected = [by_hand(word, *weights) if word else np.zeros(4) for word in words]
    assert_allclose(ops.convert_to_numpy(layer(ids)).reshape(6, 4), expected, atol=1e-5)


def test_refuses_ids_without_a_character_axis():
    with pytest.raises(ValueError, match=r"\(batch, time, characters\).*\(2, 3\)"):
        CharacterCNN(6)(np.ones((2, 3), "int32"))
