"""The end-to-end model of coreference."""

import keras

from mek.layers.sentence_bilstm import SentenceBiLSTM
from mek.layers.span_ranking import AntecedentScorer, MentionScorer
from mek.models.front_end import FrontEnd, drop, joined


def span_ranker(
    front_end: FrontEnd,
    *,
    units: int = 200,
    dense_units: int = 150,
    longest_span: int = 10,
    span_ratio: float = 0.4,
    antecedents: int = 250,
    span_dim: int = 0,
    output_dropout: float = 0.2,
) -> keras.Model:
    """Scores every span as a mention, and links the best ones, as in Lee et al. (2017).

    The input `"sentences"`, `(batch, sentences, longest)`, has the places of each sentence's
    tokens, from 1, and then zeros. The output `"mentions"` is for `mek.losses.MentionLoss`, and
    `"links"` for `mek.losses.AntecedentLoss`, which describe them.

    Args:
        front_end: The word and character layers.
        units: Width of each direction of the BiLSTM, which reads a sentence at a time.
        dense_units: Width of the scorers' hidden layers.
        longest_span: Most tokens of a mention.
        span_ratio: Spans kept for each token. No two of them cross.
        antecedents: How many of the kept spans before it a span may link to.
        span_dim: Width that kept spans are projected to, which is faster; 0 for none.
        output_dropout: Dropout after the BiLSTM, and in the scorers.
    """
    inputs, parts, at_output = front_end.connect()
    inputs["sentences"] = keras.Input((None, None), dtype="int32", name="sentences")
    states, sentences = SentenceBiLSTM(units, name="encoder")([inputs["sentences"], *parts])
    states = drop(joined([states, *at_output]), output_dropout)
    heads = keras.layers.Dense(1, use_bias=False, name="heads")(states)
    tokens = [states, joined(parts), heads, sentences]
    mentions = MentionScorer(dense_units, longest_span, output_dropout, name="mentions")(tokens)
    linker = AntecedentScorer(
        dense_units, span_ratio, antecedents, span_dim, output_dropout, name="links"
    )
    outputs = {"mentions": mentions, "links": linker([*tokens, mentions])}
    return keras.Model(inputs, outputs, name="span_ranker")
