"""Reads the NumPy files in which gensim keeps its large arrays. Pickled objects are refused."""

import io
import math
import mmap
import tokenize
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import file_error
from mek.reporting import SILENT
from mek.vectors.formats.streams import INCOMPLETE
from mek.vectors.formats.unpacking import open_stream

_HEAD_BYTES = 1 << 14
_BAD_HEADER = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError)


def read_matrix(path: Path) -> np.ndarray:
    """Maps a `.npy` file, or unpacks gensim's `.npz`."""
    data: Any
    if path.suffix == ".npz":
        data = bytearray()
        with open_stream(path, "val.npy", SILENT) as stream:
            for chunk in stream.chunks():
                data += chunk
    else:
        with path.open("rb") as file:
            data = file.peek(1) and mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    head = io.BytesIO(data[:_HEAD_BYTES])
    try:
        major, _ = np.lib.format.read_magic(head)
        formats = np.lib.format
        read_header = formats.read_array_header_1_0 if major == 1 else formats.read_array_header_2_0
        shape, is_fortran, dtype = read_header(head)
    except _BAD_HEADER:
        raise file_error(path, "cannot be read as an array", INCOMPLETE) from None
    if dtype.kind != "f" or len(shape) != 2 or min(shape) < 1:
        held = "pickled objects" if dtype.hasobject else f"{dtype} {shape}"
        raise file_error(path, f"holds {held}, not a matrix of floats", "Save the vectors again")
    if len(data) - head.tell() < math.prod(shape) * dtype.itemsize:
        raise file_error(path, f"is too short for its shape, {shape}", INCOMPLETE)
    return np.ndarray(shape, dtype, data, head.tell(), order="F" if is_fortran else "C")
