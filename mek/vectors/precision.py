"""Converts a table's rows between float32 and their stored types: float16, float32 or int8.

An 8-bit row is its values as signed bytes, and then the four bytes of its own float32 scale.
"""

import numpy as np

DTYPES = {"float16": "<f2", "float32": "<f4", "int8": "i1"}

_SCALE_BYTES = 4


def stored_width(dim: int, dtype: str) -> int:
    return dim + _SCALE_BYTES * (dtype == "int8")


def true_width(rows: np.ndarray) -> int:
    return rows.shape[1] - _SCALE_BYTES * (rows.dtype == np.int8)


def widen(rows: np.ndarray) -> np.ndarray:
    """Returns stored rows as float32."""
    if rows.dtype != np.int8:
        return rows.astype(np.float32, copy=False)
    return rows[..., :-_SCALE_BYTES] * np.ascontiguousarray(rows[..., -_SCALE_BYTES:]).view("<f4")


def narrow(rows: np.ndarray, dtype: str) -> np.ndarray:
    """Converts rows of any stored type to `dtype`."""
    if rows.dtype == DTYPES[dtype]:
        return np.ascontiguousarray(rows)
    rows = widen(rows) if rows.dtype == np.int8 else rows
    if dtype != "int8":
        return np.ascontiguousarray(rows, DTYPES[dtype])
    scales = (np.abs(widen(rows)).max(axis=1, keepdims=True) / 127).astype("<f4")
    values = np.rint(rows / np.where(scales > 0, scales, 1)).astype(np.int8)
    return np.hstack([values, scales.view(np.int8)])
