"""The compiled kernels of this folder, if they were built."""

import functools
import importlib
import os
from typing import Any

import numpy as np

KINDS = ("avx512", "avx2", "sse2", "neon", "numpy")

# These are as in kernels.h.
GATE_SCALE = 1024
_PANEL = 16
_BYTE_LENGTH = 181
_BYTE_OFFSET = 64


@functools.cache
def compiled() -> Any:
    """Returns the module, if it was built. Its functions on objects need no instruction set."""
    try:
        return importlib.import_module("mek.native._kernels")
    except ImportError:
        return None


def kernels() -> Any:
    """Returns the module, or None to use NumPy."""
    return None if kind() == "numpy" else compiled()


def kind() -> str:
    """Chooses the one of `KINDS` in `MEK_KERNELS` if it can run here, or else the fastest."""
    wanted = os.environ.get("MEK_KERNELS")
    return compiled().choose(wanted) if wanted != "numpy" and compiled() else "numpy"


def pack(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns a matrix's values in 16 bits, in the order that kernels read them, and its scales."""
    rows, columns = matrix.shape
    values = np.empty((rows + rows % 2) * (columns + -columns % _PANEL), np.int16)
    scales, is_transposed = np.empty(columns, np.float32), matrix.flags.f_contiguous
    given = np.ascontiguousarray(matrix.T if is_transposed else matrix, np.float32)
    compiled().pack(given, values, scales, rows, is_transposed)
    return values, scales


def pack_bytes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `pack`, in 8 bits. Columns are kept so short that no sum with a state outgrows 16 bits."""
    rows, columns = matrix.shape
    by_length = np.linalg.norm(matrix, axis=0) / (_BYTE_LENGTH - rows**0.5 / 2)
    by_value = np.abs(matrix).max(axis=0, initial=1e-30) / (_BYTE_OFFSET - 1)
    scales = np.maximum(by_length, by_value).astype(np.float32)
    values = np.zeros((rows + -rows % 4, columns + -columns % _PANEL), np.int8)
    values[:rows, :columns] = np.rint(matrix / scales) + _BYTE_OFFSET
    panels = values.reshape(len(values) // 4, 4, -1, _PANEL).transpose(2, 0, 3, 1)
    return np.ascontiguousarray(panels), scales
