"""The biattentive classifier, from its first product on."""

import itertools

import numpy as np

from mek.runtime.dense import Dense, softmax
from mek.runtime.recurrence import Gates, Recurrence
from mek.runtime.weights import Weights, numbered

_ROWS_AT_ONCE = 1024  # of attention, whose size is the square of a text's length


class Biattention:
    def __init__(self, weights: Weights) -> None:
        self._lstms = [
            (Dense(one["kernel"], one["bias"]), Recurrence(one["recurrent"]))
            for one in numbered(weights, "lstm")
        ]
        self._scorer = weights["pools"]["kernel"][:, 0]
        self._maxouts = [
            (
                Dense(one["kernel"].reshape(len(one["kernel"]), -1), one["bias"].ravel()),
                one["bias"].shape,
            )
            for one in (*numbered(weights, "maxout"), weights["logits"])
        ]

    def states(self, projected: np.ndarray, edges: np.ndarray) -> np.ndarray:
        own = self._recur(0, np.maximum(projected, 0), edges)
        context = np.empty_like(own)
        for start, end in itertools.pairwise(edges.tolist()):
            for first in range(start, end, _ROWS_AT_ONCE):
                rows = slice(first, min(first + _ROWS_AT_ONCE, end))
                context[rows] = softmax(own[rows] @ own[start:end].T) @ own[start:end]
        return self._recur(1, np.hstack([own, own - context, own * context]), edges)

    def logits(self, states: np.ndarray, edges: np.ndarray) -> np.ndarray:
        vectors = np.zeros((len(edges) - 1, 4 * states.shape[1]), np.float32)
        for row, own in zip(vectors, np.split(states, edges[1:-1]), strict=True):
            if len(own):
                attended = softmax(own @ self._scorer) @ own
                row[:] = np.r_[own.max(axis=0), own.min(axis=0), own.mean(axis=0), attended]
        for product, shape in self._maxouts:
            vectors = product(vectors).reshape(-1, *shape).max(axis=1)
        return vectors

    def _recur(self, layer: int, inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
        product, recurrence = self._lstms[layer]
        return recurrence(Gates.of_tokens(product.gates(inputs)), edges)
