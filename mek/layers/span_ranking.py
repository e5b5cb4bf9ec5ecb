"""The layers that score mentions and their antecedents (Lee et al. 2017).

Both take `[states, words, heads, sentences]`: the tokens' states, their vectors, their scores as
a span's head, `(batch, time, 1)`, and their sentences' numbers. A span is `[first state; last
state; its words, pooled by their head scores; its width]`.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from mek.layers._base import FAR, VersionedLayer, check_positive, check_rate
from mek.layers._replicas import ReplicaDropout
from mek.layers._spans import best_spans, following_steps, gather_steps, preceding_steps
from mek.runtime.ops.base import DISTANCE_EDGES

_FEATURE_DIM = 20
_MENTION_LOG_ODDS = -4.0


class _Scorer(VersionedLayer):
    """Two ReLU layers and a score. A subclass makes the first one's product in pieces."""

    def __init__(self, units: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_positive(units=units)
        check_rate("dropout", dropout)
        self.units, self.dropout = units, dropout
        self.dropping = ReplicaDropout(dropout, dtype=self.dtype_policy)

    def _matrix(self, name: str, rows: int, columns: int) -> Any:
        return self.add_weight((rows, columns), "glorot_uniform", name=name)

    def _build_scoring(self, log_odds: float) -> None:
        self.hidden_kernel = self._matrix("hidden_kernel", self.units, self.units)
        self.hidden_bias = self.add_weight((self.units,), "zeros", name="hidden_bias")
        self.kernel = self._matrix("kernel", self.units, 1)
        self.bias = self.add_weight((), keras.initializers.Constant(log_odds), name="bias")

    def _score(self, product: Any, training: bool) -> Any:
        hidden = self.dropping(ops.relu(product), training=training)
        hidden = ops.relu(_project(hidden, self.hidden_kernel) + self.hidden_bias)
        hidden = self.dropping(hidden, training=training)
        return ops.cast(_project(hidden, self.kernel)[..., 0] + self.bias, "float32")

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "dropout": self.dropout}


@keras.saving.register_keras_serializable(package="mek")
class MentionScorer(_Scorer):
    """Gives `(batch, time, widths)`: each span's score, or -10,000 if it leaves its sentence."""

    def __init__(self, units: int, widths: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(units, dropout, **kwargs)
        check_positive(widths=widths)
        self.widths = widths

    def build(self, input_shape: Any) -> None:
        states, words = (shape[2] for shape in input_shape[:2])
        self.first_kernel = self._matrix("first_kernel", states, self.units)
        self.last_kernel = self._matrix("last_kernel", states, self.units)
        self.word_kernel = self._matrix("word_kernel", words, self.units)
        self.width_bias = self.add_weight((self.widths, self.units), "zeros", name="width_bias")
        self._build_scoring(_MENTION_LOG_ODDS)

    def call(self, inputs: Any, training: bool = False) -> Any:
        states, words, heads, sentences = inputs
        # The product is linear, so it is done for each token, not for each of its spans.
        within = np.tri(self.widths, dtype=bool)
        shares = _softmax_within(following_steps(heads[..., 0], self.widths)[:, :, None], within)
        product = (
            _project(states, self.first_kernel)[:, :, None]
            + following_steps(_project(states, self.last_kernel), self.widths)
            + ops.matmul(shares, following_steps(_project(words, self.word_kernel), self.widths))
            + self.width_bias
        )
        own = sentences[..., None]
        fits = ops.logical_and(own > 0, ops.equal(following_steps(sentences, self.widths), own))
        return ops.where(fits, self._score(product, training), -FAR)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return keras.KerasTensor((*inputs[0].shape[:2], self.widths), "float32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "widths": self.widths}


@keras.saving.register_keras_serializable(package="mek")
class AntecedentScorer(_Scorer):
    """Takes the mentions' scores too, keeps the best spans, and scores each with those before it.

    It gives `(batch, spans, 2 + antecedents)`: a span's id or -1, its score as a mention, and its
    scores with the kept spans before it, the nearest first, or -10,000 where there is none.

    Args:
        ratio: Spans kept for each token.
        span_dim: Width to project a span to; 0 for none.
    """

    def __init__(
        self,
        units: int,
        ratio: float,
        antecedents: int,
        span_dim: int = 0,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, dropout, **kwargs)
        check_positive(antecedents=antecedents)
        self.ratio, self.antecedents, self.span_dim = ratio, antecedents, span_dim

    def build(self, input_shape: Any) -> None:
        states, words, widths = (input_shape[at][2] for at in (0, 1, 4))
        self.width_vectors = self._matrix("width_vectors", widths, _FEATURE_DIM)
        width = 2 * states + words + _FEATURE_DIM
        if self.span_dim:
            self.projection = self._matrix("projection", width, width := self.span_dim)
        self.own_kernel = self._matrix("own_kernel", width, self.units)
        self.other_kernel = self._matrix("other_kernel", width, self.units)
        self.both_kernel = self._matrix("both_kernel", width, self.units)
        buckets = (len(DISTANCE_EDGES) + 1, self.units)
        self.distance_bias = self.add_weight(buckets, "zeros", name="distance_bias")
        self._build_scoring(0.0)

    def call(self, inputs: Any, training: bool = False) -> Any:
        states, words, heads, sentences, mentions = inputs
        batch, time, widths = ops.shape(mentions)
        ids = best_spans(mentions, ops.sum(ops.cast(sentences > 0, "int32"), axis=1), self.ratio)
        first, extent = ops.maximum(ids, 0) // widths, ops.maximum(ids, 0) % widths
        steps = ops.arange(widths, dtype="int32")
        inside = first[..., None] + steps
        shares = _softmax_within(gather_steps(heads[..., 0], inside), steps <= extent[..., None])
        parts = [
            gather_steps(states, first),
            gather_steps(states, first + extent),
            ops.matmul(shares[:, :, None], gather_steps(words, inside))[:, :, 0],
            _project(ops.one_hot(extent, widths, dtype=self.compute_dtype), self.width_vectors),
        ]
        spans = ops.concatenate(parts, axis=-1)
        if self.span_dim:
            spans = _project(spans, self.projection)

        others, exists = preceding_steps(spans, self.antecedents)
        distances = np.searchsorted(DISTANCE_EDGES, np.arange(self.antecedents) + 1, "right")
        buckets = np.eye(self.distance_bias.shape[0], dtype="float32")[distances]
        product = (
            _project(spans, self.own_kernel)[:, :, None]
            + preceding_steps(_project(spans, self.other_kernel), self.antecedents)[0]
            + _project(spans[:, :, None] * others, self.both_kernel)
            + _project(ops.cast(buckets, self.compute_dtype), self.distance_bias)
        )
        own = gather_steps(ops.reshape(mentions, (batch, time * widths)), ids)
        scores = (
            self._score(product, training)
            + own[..., None]
            + preceding_steps(own, self.antecedents)[0]
        )
        scores = ops.where(ops.logical_and(exists, ids[..., None] >= 0), scores, -FAR)
        return ops.concatenate([ops.cast(ids, "float32")[..., None], own[..., None], scores], -1)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return keras.KerasTensor((inputs[0].shape[0], None, 2 + self.antecedents), "float32")

    def get_config(self) -> dict[str, Any]:
        own = {"ratio": self.ratio, "antecedents": self.antecedents, "span_dim": self.span_dim}
        return super().get_config() | own


def _project(values: Any, kernel: Any) -> Any:
    """Multiplies by a kernel as one 2-D product, whose gradient is cheaper than a batched one's."""
    flat = ops.matmul(ops.reshape(values, (-1, kernel.shape[0])), kernel)
    return ops.reshape(flat, (*ops.shape(values)[:-1], kernel.shape[1]))


def _softmax_within(scores: Any, within: Any) -> Any:
    return ops.softmax(ops.where(within, scores, ops.cast(-FAR, scores.dtype)))
