"""The enhanced sequential inference model."""

from typing import Any

import keras

from mek.layers import BiLSTM
from mek.layers.biattention import Biattention
from mek.layers.pooling import Pooling
from mek.models.front_end import FrontEnd, drop, joined


def esim(
    front_end: FrontEnd,
    classes: int,
    *,
    units: int = 300,
    marker_dim: int = 0,
    output_dropout: float = 0.5,
) -> keras.Model:
    """Classifies a pair of texts by aligning their tokens, as in Chen et al. (2017).

    Each input has a twin for the second text, such as `"second_words"`. It outputs class logits.

    Args:
        front_end: The word and character layers.
        classes: Number of classes.
        units: Width of the dense layers, and of each direction of the BiLSTMs.
        marker_dim: Width of a vector for each token's `"marks"`; 0 for no such input.
        output_dropout: Dropout before the second BiLSTM, and round the last hidden layer.
    """
    inputs, *sides = front_end.connect_pair(marker_dim)
    encoder, composer = BiLSTM(units, name="encoder"), BiLSTM(units, name="composer")
    projection = keras.layers.Dense(units, "relu", name="comparison")
    first, second = (joined([encoder(parts), *at_output]) for parts, at_output in sides)

    def pooled(own: Any, other: Any) -> list[Any]:
        compared = projection(Biattention(with_context=True)([own, other]))
        composed = composer(drop(compared, output_dropout))
        return [Pooling(mode)(composed) for mode in ("mean", "max")]

    vector = drop(joined([*pooled(first, second), *pooled(second, first)]), output_dropout)
    hidden = drop(keras.layers.Dense(units, "tanh", name="hidden")(vector), output_dropout)
    logits = keras.layers.Dense(classes, dtype="float32", name="logits")(hidden)
    return keras.Model(inputs, logits, name="esim")
