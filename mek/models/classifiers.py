"""The LSTM and convolutional classifiers. Both output class logits."""

from collections.abc import Sequence
from typing import Any

import keras

from mek.layers import BiLSTM
from mek.layers.fused_lstm import FusedLSTM
from mek.layers.pooling import Pooling
from mek.layers.word_convolution import WordConvolution
from mek.models.front_end import FrontEnd, drop, joined


def lstm_classifier(
    front_end: FrontEnd,
    classes: int,
    *,
    units: int = 200,
    layers: int = 1,
    bidirectional: bool = False,
    dense_units: int = 0,
    output_dropout: float = 0.5,
) -> keras.Model:
    """Classifies by an LSTM's last state, or by the maximum over a BiLSTM's states.

    Args:
        front_end: The word and character layers. Its dropout also comes between LSTMs.
        classes: Number of classes.
        units: Width of each direction.
        layers: Number of LSTMs.
        bidirectional: Whether to read both ways, and pool by maximum.
        dense_units: Width of a ReLU layer before the output; 0 for none.
        output_dropout: Dropout before the output.
    """
    inputs, states = front_end.read_with_lstms(
        units, layers, BiLSTM if bidirectional else FusedLSTM
    )
    pooled = Pooling("max" if bidirectional else "last")(states)
    logits = class_logits(pooled, classes, dense_units, output_dropout)
    return keras.Model(inputs, logits, name="lstm_classifier")


def conv_classifier(
    front_end: FrontEnd,
    classes: int,
    *,
    widths: Sequence[int] = (3, 4, 5),
    filters: int = 100,
    dense_units: int = 0,
    output_dropout: float = 0.5,
) -> keras.Model:
    """Classifies by the maximum of each convolutional filter (Kim 2014).

    Args:
        front_end: The word and character layers.
        classes: Number of classes.
        widths: How many words each group of filters sees.
        filters: Number of filters of each width.
        dense_units: Width of a ReLU layer before the output; 0 for none.
        output_dropout: Dropout before the output.
    """
    inputs, parts, at_output = front_end.connect()
    pooled = Pooling("max")(joined([WordConvolution(widths, filters)(joined(parts)), *at_output]))
    logits = class_logits(pooled, classes, dense_units, output_dropout)
    return keras.Model(inputs, logits, name="conv_classifier")


def class_logits(pooled: Any, classes: int, dense_units: int, dropout: float) -> Any:
    if dense_units:
        pooled = keras.layers.Dense(dense_units, "relu")(pooled)
    return keras.layers.Dense(classes, dtype="float32", name="logits")(drop(pooled, dropout))
