"""A list of ids for each text, without padding."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class IdLists(NamedTuple):
    """The texts' `ids` lie end to end, and `counts` says how many each has."""

    ids: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[np.ndarray]) -> Self:
        return cls(np.concatenate(lists), np.fromiter(map(len, lists), np.int64, len(lists)))

    @property
    def edges(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def take(self, texts: np.ndarray) -> "IdLists":
        starts, ends = self.edges[np.stack([texts, texts + 1])].tolist()
        return self.of([self.ids[start:end] for start, end in zip(starts, ends, strict=True)])

    def where(self, is_kept: np.ndarray) -> "IdLists":
        places = np.flatnonzero(is_kept)
        return IdLists(self.ids[places], np.diff(places.searchsorted(self.edges)))
