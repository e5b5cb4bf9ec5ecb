"""Keeps the table rows of the words that a model has lately read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mek.runtime.features import Features

_MOST_BYTES = 32 * 2**20


@dataclass
class RememberingFeatures(Features):
    """For a saved model, whose rows never change. Threads may share it."""

    _recent: dict[str, np.ndarray] = field(default_factory=dict)

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        if not words:
            return super().vectors(words)
        recent = self._recent  # another thread may replace it, but none takes a word out
        if new := [word for word in words if word not in recent]:
            rows = super().vectors(new)
            recent.update(zip(new, rows, strict=True))
            if len(recent) * rows[0].nbytes > _MOST_BYTES:
                self._recent = {}
        return np.array([recent[word] for word in words])
