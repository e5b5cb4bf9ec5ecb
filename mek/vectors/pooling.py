"""Averages subword rows into word vectors."""

import itertools

import numpy as np

from mek.vectors import storage
from mek.vectors.precision import widen

LARGEST_SUMMED = 1e30  # sums of larger values could overflow float32

_FEW_WORDS = 8  # below this, grouping them costs more than it saves


def mean_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns float32 `(words, dim)`: the mean of each word's rows, or zeros if it has none.

    `ids` lists the rows of the first word, then of the second, and so on; `counts` says how many
    each has. A word's result does not depend on the others.
    """
    if 0 < len(counts) <= _FEW_WORDS:
        parts = itertools.pairwise([0, *itertools.accumulate(counts.tolist())])
        return np.array([widen(rows[ids[a:b]]).sum(axis=0) / max(b - a, 1) for a, b in parts])
    if rows.dtype != np.float32:  # widening is the slow step, so do it once for each row in use
        used, ids = np.unique(ids, return_inverse=True)
        rows = widen(rows[used])
    dim = rows.shape[1]
    vectors = np.zeros((len(counts), dim), np.float32)
    starts = np.cumsum(counts) - counts
    for count in set(counts.tolist()) - {0}:
        words = np.flatnonzero(counts == count)
        step = storage.rows_per_chunk(dim * count * 4)
        for first in range(0, len(words), step):
            group = words[first : first + step]
            pieces = rows[ids[starts[group, None] + np.arange(count)]]  # (group, count, dim)
            vectors[group] = pieces[:, 0] if count == 1 else pieces.sum(axis=1) / count
    return vectors
