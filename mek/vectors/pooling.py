"""Averages subword rows into word vectors."""

import numpy as np

from mek.vectors import storage
from mek.vectors.precision import widen


def mean_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns float32 `(words, dim)`: the mean of each word's rows, or zeros if it has none.

    `ids` lists the rows of the first word, then of the second, and so on; `counts` says how many
    each has. A word's result does not depend on the others.
    """
    if rows.dtype != np.float32:  # widening is the slow step, so do it once for each row in use
        used, ids = np.unique(ids, return_inverse=True)
        rows = widen(rows[used])
    dim = rows.shape[1]
    vectors = np.zeros((len(counts), dim), np.float32)
    starts = np.cumsum(counts) - counts
    for count in np.unique(counts[counts > 0]).tolist():
        words = np.flatnonzero(counts == count)
        step = storage.rows_per_chunk(dim * count * 4)
        for first in range(0, len(words), step):
            group = words[first : first + step]
            pieces = rows[ids[starts[group, None] + np.arange(count)]]  # (group, count, dim)
            vectors[group] = pieces[:, 0] if count == 1 else pieces.sum(axis=1) / count
    return vectors
