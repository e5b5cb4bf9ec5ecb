"""Pools a table's rows: subwords into word vectors, and words or n-grams into those of texts."""

import numpy as np

from mek import native
from mek.vectors import storage
from mek.vectors.precision import true_width, widen

LARGEST_SUMMED = 1e30  # sums of larger values could overflow float32

_FEW_ROWS = 16  # below this, grouping them costs more than it saves


def mean_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As `sum_rows`, with zeros for a word that has no rows."""
    sums = sum_rows(rows, ids, counts)
    return np.divide(sums, np.maximum(counts, 1)[:, None], out=sums, dtype=np.float32)


def sum_rows(rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Takes rows of any stored type, and returns float32 `(words, dim)`.

    `ids` lists the rows of the first word, then of the second, and so on; `counts` says how many
    each has. A word's result does not depend on the others.
    """
    dim, kernels = true_width(rows), native.kernels()
    sums, edges = np.zeros((len(counts), dim), np.float32), np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=edges[1:])
    if not (len(ids) and dim):
        return sums
    summable = (np.float32, np.int8) if kernels else (np.float32,)
    if rows.dtype not in summable and len(ids) > _FEW_ROWS:
        used, ids = np.unique(ids, return_inverse=True)  # widening is slow, so do it once a row
        rows = widen(rows[used])
    if kernels and rows.dtype in summable:
        arrays = np.ascontiguousarray(rows), np.ascontiguousarray(ids, np.int32), edges, sums
        kernels.sum_rows(*arrays, dim, rows.dtype == np.int8)
    else:
        _sum_in_numpy(rows, ids, edges, sums)
    return sums


def _sum_in_numpy(rows: np.ndarray, ids: np.ndarray, edges: np.ndarray, sums: np.ndarray) -> None:
    """Short lists of one length are summed together, and a long one in parts."""
    most, counts = storage.rows_per_chunk(sums.shape[1] * 4), np.diff(edges)
    is_alone = (counts > most) | (len(ids) <= _FEW_ROWS)
    for word in np.flatnonzero(is_alone).tolist():
        own = ids[edges[word] : edges[word + 1]]
        for first in range(0, len(own), most):
            sums[word] += widen(rows[own[first : first + most]]).sum(axis=0)
    for count in set(counts[~is_alone].tolist()) - {0}:
        words = np.flatnonzero(counts == count)
        for first in range(0, len(words), most // count):
            group = words[first : first + most // count]
            sums[group] = rows[ids[edges[group, None] + np.arange(count)]].sum(axis=1)
