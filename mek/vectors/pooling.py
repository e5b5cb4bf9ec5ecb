"""Pools a table's rows: subwords into word vectors, and words or n-grams into those of texts."""

import numpy as np

from mek import native
from mek.vectors import storage
from mek.vectors.precision import true_width, widen

LARGEST_SUMMED = 1e30  # sums of larger values could overflow float32


def mean_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As `sum_rows`, with zeros for a word that has no rows."""
    sums = sum_rows(rows, ids, counts)
    return np.divide(sums, np.maximum(counts, 1)[:, None], out=sums, dtype=np.float32)


def sum_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Takes rows of any stored type, and returns float32 `(words, dim)`.

    `ids` lists the rows of the first word, then of the second, and so on; `counts` says how many
    each has. A word's result does not depend on the others.
    """
    kernels, has_8_bits = native.kernels(), rows.dtype == np.int8
    if rows.dtype != np.float32 and not (kernels and has_8_bits):
        used, ids = np.unique(ids, return_inverse=True)  # widening is slow, so do it once a row
        rows, has_8_bits = widen(rows[used]), False
    dim = true_width(rows)
    sums, edges = np.zeros((len(counts), dim), np.float32), np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=edges[1:])
    if not (len(ids) and dim):
        return sums
    if kernels:
        arrays = np.ascontiguousarray(rows), ids.astype(np.int32), edges, sums
        kernels.sum_rows(*arrays, dim, has_8_bits)
        return sums
    for count in set(counts.tolist()) - {0}:
        words = np.flatnonzero(counts == count)
        step = storage.rows_per_chunk(dim * count * 4)
        for first in range(0, len(words), step):
            group = words[first : first + step]
            sums[group] = rows[ids[edges[group, None] + np.arange(count)]].sum(axis=1)
    return sums
