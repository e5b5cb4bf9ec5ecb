"""How large a source of vectors may be. Each limit is far above that of any published file."""

import os
import zipfile
from pathlib import Path

import numpy as np

from mek.errors import MekError, file_error

LINE_BYTES = 4 << 20
WORD_BYTES = 64 << 10  # in binary formats; in text, the line's limit holds
WIDTH = 65_536
ROWS = 100_000_000
NGRAM_LENGTH = 64
JSON_BYTES = 100 << 20
JSON_DEPTH = 100
TAR_FILES = 10_000
UNPACKED_BYTES = 128 << 30
UNPACKED_RATIO = 200  # real vectors unpack to less than 5 times their size
UNPACKED_FREELY = 16 << 20  # small files may compress as well as they like

_Source = str | os.PathLike[str]
_CHECK = "Check that it is a vector file"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_JSON_AT_ONCE = 1 << 20


def require_shape(source: _Source, rows: int, dim: int) -> None:
    """Checks the size that a file declares, before anything is read or set aside for it."""
    if not 0 < dim <= WIDTH:
        problem = f"has vectors of {dim:,} numbers, and mek reads 1 to {WIDTH:,}"
        raise file_error(source, problem, _CHECK)
    if not 0 <= rows <= ROWS:
        raise file_error(source, f"declares {rows:,} vectors, and mek reads up to {ROWS:,}", _CHECK)


def require_ngram_length(source: _Source, length: int) -> None:
    if length > NGRAM_LENGTH:
        problem = f"has n-grams of {length:,} characters, and mek reads up to {NGRAM_LENGTH}"
        raise file_error(source, problem, _CHECK)


def require_unpacked_size(source: _Source, unpacked: int, packed: int) -> None:
    """Checks that `packed` bytes of a file may grow to `unpacked`."""
    if unpacked > UNPACKED_BYTES:
        raise _too_large(source, f"{UNPACKED_BYTES >> 30} GB")
    if unpacked > UNPACKED_FREELY + UNPACKED_RATIO * packed:
        raise _too_large(source, f"{UNPACKED_RATIO} times its size")


def require_modest_zip(path: Path, archive: zipfile.ZipFile) -> None:
    """Checks the sizes that an archive states for all its files together."""
    unpacked = sum(member.file_size for member in archive.infolist())
    require_unpacked_size(path, unpacked, path.stat().st_size)


def require_modest_json(source: _Source, text: bytes) -> None:
    """Checks the size and nesting of JSON without parsing it, which is what they could break."""
    remedy = "Download or copy the file again"
    if len(text) > JSON_BYTES:
        raise file_error(source, f"holds more than {JSON_BYTES >> 20} MB of JSON", remedy)
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, quoted = 0, False
    for start in range(0, len(marks), _JSON_AT_ONCE):
        part = np.frombuffer(marks, np.uint8)[start : start + _JSON_AT_ONCE]
        in_string = np.logical_xor.accumulate(part == ord('"')) ^ quoted
        steps = np.isin(part, list(b"[{")).astype(np.int8) - np.isin(part, list(b"]}"))
        depths = depth + np.cumsum(steps * ~in_string)
        if depths.max() > JSON_DEPTH:
            raise file_error(source, f"its JSON is nested more than {JSON_DEPTH} deep", remedy)
        depth, quoted = depths[-1], in_string[-1]


def _too_large(source: _Source, limit: str) -> MekError:
    remedy = "If you trust the file, unpack it yourself and name the result"
    return file_error(source, f"unpacks to more than {limit}", remedy)
