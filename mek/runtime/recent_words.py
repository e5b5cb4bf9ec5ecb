"""Keeps what a model has computed for the words that it has lately read."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mek.runtime.features import Features

_MOST_BYTES = 32 * 2**20
_BYTES_AN_ENTRY = 150


class RecentRows:
    """Threads may share it."""

    def __init__(self) -> None:
        self._rows: dict[str, np.ndarray] = {}
        self._bytes = 0

    def get(self, words: Sequence[str], compute: Callable[[Any], np.ndarray]) -> np.ndarray:
        """Returns the words' rows, of which `compute` gives the new ones."""
        if not words:
            return compute(words)
        recent = self._rows  # another thread may replace it, but none takes a word out
        if new := [word for word in words if word not in recent]:
            rows = compute(new)
            recent.update(zip(new, rows, strict=True))
            self._bytes += rows.nbytes + sum(map(sys.getsizeof, new)) + len(new) * _BYTES_AN_ENTRY
            if self._bytes > _MOST_BYTES:
                self._rows, self._bytes = {}, 0
        return np.array([recent[word] for word in words])


class RememberingFeatures(Features):
    """For a saved model, whose rows never change."""

    @functools.cached_property
    def _recent(self) -> RecentRows:
        return RecentRows()

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        return self._recent.get(words, super().vectors)
