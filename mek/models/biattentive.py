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
    marker_dim: int = 0,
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
        marker_dim: Width of a vector for each token's `"marks"`; 0 for no such input.
        output_dropout: Dropout on the pooled vector.
    """
    if pairs:
        inputs, *sides = front_end.connect_pair(marker_dim)
    else:
        inputs, parts, at_output = front_end.connect(marker_dim)
        sides = [(parts, at_output)]
    projection = keras.layers.Dense(units, "relu", name=PROJECTION)
    encoder, dropout = BiLSTM(units, name="encoder"), min(front_end.dropout, 0.25)
    read = [encoder(drop(projection(joined(parts)), dropout)) for parts, _ in sides]

    def pooled(at: int) -> Any:
        attended = Biattention()([read[at], read[-1 - at]])
        integrated = BiLSTM(units, name=f"integrator{at}")(attended)
        return FourPools(name=f"pools{at}")(joined([integrated, *sides[at][1]]))

    def normalised(vector: Any, at: int) -> Any:
        layer = keras.layers.BatchNormalization(momentum=0.9, name=f"norm{at}")
        return layer(vector) if pairs else vector

    vector = drop(joined(list(map(pooled, range(len(sides))))), output_dropout)
    for at, (width, rate) in enumerate(_MAXOUT):
        vector = drop(Maxout(width * units, name=f"maxout{at}")(normalised(vector, at)), rate)
    logits = Maxout(classes, dtype="float32", name="logits")(normalised(vector, len(_MAXOUT)))
    return keras.Model(inputs, logits, name="biattentive_classifier")
