"""Keeps the table rows of the words that a model has lately read."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mek.runtime.features import Features

_MOST_BYTES = 32 * 2**20
_BYTES_AN_ENTRY = 150


@dataclass
class RememberingFeatures(Features):
    """For a saved model, whose rows never change. Threads may share it."""

    _recent: dict[str, np.ndarray] = field(default_factory=dict)
    _bytes: int = 0

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        if not words:
            return super().vectors(words)
        recent = self._recent  # another thread may replace it, but none takes a word out
        if new := [word for word in words if word not in recent]:
            rows = super().vectors(new)
            recent.update(zip(new, rows, strict=True))
            self._bytes += rows.nbytes + sum(map(sys.getsizeof, new)) + len(new) * _BYTES_AN_ENTRY
            if self._bytes > _MOST_BYTES:
                self._recent, self._bytes = {}, 0
        return np.array([recent[word] for word in words])
