"""The deep tagger of semantic roles."""

import keras

from mek.layers._base import FAR
from mek.layers.highway_lstm import HighwayLSTM
from mek.layers.padded_scores import PaddedScores
from mek.models.front_end import FrontEnd, drop, joined


def role_labeller(
    front_end: FrontEnd,
    tags: int,
    *,
    units: int = 300,
    layers: int = 8,
    marker_dim: int = 100,
    recurrent_dropout: float = 0.1,
    output_dropout: float = 0.0,
) -> keras.Model:
    """Tags the roles of one predicate with highway LSTMs, as in He et al. (2017).

    The input `"marks"` tells the predicate's tokens from the others. It outputs `(batch, time,
    tags)` logits. Padding is certain to have tag 0, so with that label it adds no loss.

    Args:
        front_end: The word and character layers.
        tags: Number of tags.
        units: Width of each LSTM.
        layers: Number of LSTMs, which alternate in direction.
        marker_dim: Width of a mark's vector.
        recurrent_dropout: Dropout on each LSTM's state, the same at every token of a text.
        output_dropout: Dropout after the last LSTM.
    """
    inputs, states, at_output = front_end.connect(marker_dim)
    for number in range(layers):
        lstm = HighwayLSTM(units, bool(number % 2), recurrent_dropout, name=f"highway{number}")
        states = [lstm(states)]
    last = drop(joined([*states, *at_output]), output_dropout)
    logits = keras.layers.Dense(tags, dtype="float32", name="logits")(last)
    padded = PaddedScores([0.0, *[-FAR] * (tags - 1)], dtype="float32", name="tags")(logits)
    return keras.Model(inputs, padded, name="role_labeller")
