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
_LENGTH = 32767


@functools.cache
def _compiled() -> Any:
    try:
        return importlib.import_module("mek.native._kernels")
    except ImportError:
        return None


def kernels() -> Any:
    """Returns the module, or None to use NumPy."""
    return None if kind() == "numpy" else _compiled()


def kind() -> str:
    """Chooses the one of `KINDS` in `MEK_KERNELS` if it can run here, or else the fastest."""
    wanted = os.environ.get("MEK_KERNELS")
    return _compiled().choose(wanted) if wanted != "numpy" and _compiled() else "numpy"


def pack(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns a matrix's values in 16 bits, in the order that kernels read them, and its scales."""
    rows, columns = matrix.shape
    scales = np.maximum(np.linalg.norm(matrix, axis=0), 1e-30).astype(np.float32) / _LENGTH
    values = np.zeros((rows + rows % 2, columns + -columns % _PANEL), np.int16)
    values[:rows, :columns] = np.rint(matrix / scales).clip(-_LENGTH, _LENGTH)
    panels = values.reshape(len(values) // 2, 2, -1, _PANEL).transpose(2, 0, 3, 1)
    return np.ascontiguousarray(panels), scales
