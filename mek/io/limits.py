"""Every limit on the size of an input. Each is far above what real data and vectors need."""

import itertools
import os
import re

from mek.errors import file_error

# Compressed files and archives
MOST_EXPANSION = 200  # vectors pack to a third of their size, text to a tenth, XML to a thirtieth
FREE_UNPACKED_BYTES = 64 << 20  # a small file may expand by any factor
MOST_BYTES_IN_MEMORY = 2 << 30  # unpacked, of a corpus that is held whole
MOST_BYTES_ON_DISK = 128 << 30  # unpacked, of vectors or weights
MOST_TAR_FILES = 10_000

# JSON and tables
MOST_JSON_DEPTH = 100
MOST_JSON_BYTES = 100 << 20  # of a model's or a table's own JSON; a corpus may be of any size
MOST_CELLS = 20_000_000  # of a sheet, with the empty ones between filled ones
MOST_ATTENDED = 25_000_000  # pairs of tokens, where each of a text attends to each of another

# Documents
MOST_DOCUMENT_CHARACTERS = 10_000_000

# Vector files
MOST_LINE_BYTES = 4 << 20
MOST_WORD_BYTES = 64 << 10  # in binary formats; in text, the line's limit holds
MOST_WIDTH = 65_536
MOST_VECTORS = 100_000_000
MOST_NGRAM_LENGTH = 64

_Name = str | os.PathLike[str]
_CHECK = "Check that it is a vector file"
_NOT_BRACKET_OR_QUOTE = bytes(set(range(256)) - set(b'"[]{}'))


def check_unpacked_size(name: _Name, unpacked: int, packed: int, most_bytes: int | None) -> None:
    """Checks that `packed` bytes may grow to `unpacked`. A stream needs no `most_bytes`."""
    if unpacked > FREE_UNPACKED_BYTES + MOST_EXPANSION * packed:
        limit = f"{MOST_EXPANSION} times its size"
    elif most_bytes is not None and unpacked > most_bytes:
        limit = f"{most_bytes >> 30} GiB"
    else:
        return
    raise file_error(
        name,
        f"it unpacks to over {limit}, which is the limit",
        "If you trust it, unpack it or save it as plain text, and give that file",
    )


def is_nested_too_deep(json_text: bytes) -> bool:
    """Measures the nesting without parsing.

    No parser takes this limit. orjson and msgspec have fixed ones, but they also refuse NaN, raw
    tabs and lone surrogates, which real corpora hold.
    """
    unescaped = json_text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _NOT_BRACKET_OR_QUOTE).replace(b'""', b"")
    steps = (1 if bracket in b"[{" else -1 for bracket in re.sub(rb'"[^"]*"?', b"", marks))
    return MOST_JSON_DEPTH + 1 in itertools.accumulate(steps)


def check_json(name: _Name, json_text: bytes) -> None:
    """Checks the size and nesting of a model's or a table's JSON, before it is parsed."""
    remedy = "Download or copy the file again"
    if len(json_text) > MOST_JSON_BYTES:
        raise file_error(name, f"holds more than {MOST_JSON_BYTES >> 20} MB of JSON", remedy)
    if is_nested_too_deep(json_text):
        raise file_error(name, f"its JSON is nested more than {MOST_JSON_DEPTH} deep", remedy)


def check_shape(name: _Name, rows: int, dim: int) -> None:
    """Checks the size that a vector file declares, before anything is read or allocated."""
    if not 0 < dim <= MOST_WIDTH:
        problem = f"has vectors of {dim:,} numbers, and mek reads 1 to {MOST_WIDTH:,}"
        raise file_error(name, problem, _CHECK)
    if not 0 <= rows <= MOST_VECTORS:
        problem = f"declares {rows:,} vectors, and mek reads up to {MOST_VECTORS:,}"
        raise file_error(name, problem, _CHECK)


def check_ngram_length(name: _Name, length: int) -> None:
    if length > MOST_NGRAM_LENGTH:
        problem = f"has n-grams of {length:,} characters, and mek reads up to {MOST_NGRAM_LENGTH}"
        raise file_error(name, problem, _CHECK)
