"""The biLSTM-CRF tagger."""

from collections.abc import Sequence

import keras

from mek.layers import CRF
from mek.models.front_end import FrontEnd, drop


def bilstm_crf_tagger(
    front_end: FrontEnd,
    tags: Sequence[str],
    *,
    scheme: str | None = None,
    units: int = 200,
    layers: int = 1,
    output_dropout: float = 0.0,
) -> keras.Model:
    """Builds the tagger of Lester et al. (2020). Compile it with `mek.losses.CRFLoss`.

    Args:
        front_end: The word and character layers. Its dropout also comes between BiLSTMs.
        tags: The tag at each id.
        scheme: The scheme whose rules bind the CRF. By default it is told from the tags.
        units: Width of each direction.
        layers: Number of BiLSTMs.
        output_dropout: Dropout after the last BiLSTM.
    """
    inputs, states = front_end.read_with_lstms(units, layers)
    scores = CRF(tags, scheme, name="crf")(drop(states, output_dropout))
    return keras.Model(inputs, scores, name="bilstm_crf_tagger")
