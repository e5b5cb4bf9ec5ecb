"""The biattentive classification network."""

from typing import Any

import keras

from mek.layers import BiLSTM
from mek.layers.biattention import Biattention, FourPools, Maxout
from mek.models.front_end import FrontEnd, drop, joined

PROJECTION = "projection"

_MAXOUT = ((4, 0.2), (2, 0.3))  # each hidden layer's width in `units`, and the dropout after it


def biattentive_classifier(
    front_end: FrontEnd,
    classes: int,
    *,
    units: int = 300,
    pairs: bool = False,
    output_dropout: float = 0.1,
) -> keras.Model:
    """Classifies a text that attends to itself, or two that attend to each other.

    From McCann et al. (2017). It outputs class logits.

    Args:
        front_end: The word and character layers.
        classes: Number of classes.
        units: Width of the first ReLU layer, and of each direction of the BiLSTMs.
        pairs: Whether there is a second text. Each input then has a twin, such as
            `"second_words"`, and the maxout layers' inputs are batch-normalised.
        output_dropout: Dropout on the pooled vector.
    """
    inputs, parts, at_output = front_end.connect()
    projected = keras.layers.Dense(units, "relu", name=PROJECTION)(joined(parts))
    first = [BiLSTM(units)(drop(projected, min(front_end.dropout, 0.25))), *at_output]
    sides = [(first, first)]
    if pairs:
        twins = {
            name: keras.Input(one.shape[1:], dtype=one.dtype, name=f"second_{name}")
            for name, one in inputs.items()
        }
        reader = keras.Model(inputs, first, name="reader")
        inputs = {
            name: keras.Input(one.shape[1:], dtype=one.dtype, name=name)
            for name, one in inputs.items()
        }
        first, second = (keras.tree.flatten(reader(own)) for own in (inputs, twins))
        sides = [(first, second), (second, first)]
        inputs = inputs | {one.name: one for one in twins.values()}

    def pooled(own: list[Any], other: list[Any]) -> Any:
        integrated = BiLSTM(units)(Biattention()([own[0], other[0]]))
        return FourPools()(joined([integrated, *own[1:]]))

    def normalised(vector: Any) -> Any:
        return keras.layers.BatchNormalization(momentum=0.9)(vector) if pairs else vector

    vector = drop(joined([pooled(*side) for side in sides]), output_dropout)
    for width, dropout in _MAXOUT:
        vector = drop(Maxout(width * units)(normalised(vector)), dropout)
    logits = Maxout(classes, dtype="float32", name="logits")(normalised(vector))
    return keras.Model(inputs, logits, name="biattentive_classifier")
