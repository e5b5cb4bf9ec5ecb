"""One network that tags a text and classifies it."""

from collections.abc import Sequence

import keras

from mek.layers import CRF
from mek.layers.pooling import Pooling
from mek.models.classifiers import class_logits
from mek.models.front_end import FrontEnd, drop


def joint_tagger(
    front_end: FrontEnd,
    tags: Sequence[str],
    classes: int,
    *,
    scheme: str | None = None,
    units: int = 200,
    layers: int = 1,
    dense_units: int = 0,
    output_dropout: float = 0.0,
) -> keras.Model:
    """Builds `bilstm_crf_tagger` with a second output, from the maximum over the BiLSTM's states.

    It outputs `{"crf": ..., "logits": ...}`. The other arguments are the tagger's.

    Args:
        classes: Number of classes.
        dense_units: Width of a ReLU layer before the classes' output; 0 for none.
    """
    inputs, states = front_end.read_with_lstms(units, layers)
    outputs = {
        "crf": CRF(tags, scheme, name="crf")(drop(states, output_dropout)),
        "logits": class_logits(Pooling("max")(states), classes, dense_units, output_dropout),
    }
    return keras.Model(inputs, outputs, name="joint_tagger")
