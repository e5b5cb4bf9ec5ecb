"""Text files with a word and its numbers on each line: GloVe, word2vec text and fastText `.vec`.

Only ASCII spaces and tabs separate fields, since real files have words such as U+00A0 and U+0085.
"""

import codecs
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mek.errors import MekError, file_error
from mek.vectors import storage
from mek.vectors.formats.decimals import parse_rows
from mek.vectors.formats.streams import CHUNK_BYTES, INCOMPLETE, Stream
from mek.vectors.vocabulary import Block, Vocabulary, quote
from mek.vectors.word_table import write_word_table

HEADER = re.compile(rb"[ \t]*(\d{1,18})[ \t]+(\d{1,18})\s*")
NUMBER = re.compile(rb"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)

_MAX_LINE_BYTES = CHUNK_BYTES
_SAMPLE_LINES = 25
_LAYOUT = "Each line needs a word and then its numbers, separated by spaces or tabs"
_OTHER_FILES = {  # what is often given by mistake
    rb"version https://git-lfs": ("is a Git LFS pointer", "Fetch the file with `git lfs pull`"),
    rb"(?i)\s*<(!doctype html|html)": ("is a web page", "Download the vectors themselves"),
    rb"(?s).{257}ustar[ \0]": ("is a tar archive", "Unpack it and name the vector file in it"),
    rb"\x93NUMPY": ("is a NumPy array, with no words", "Name the gensim file that goes with it"),
    rb"[^\n]*\0": (
        "is not in a format that mek reads",
        "Give GloVe, word2vec, fastText or gensim vectors, plain or as gzip, bzip2, xz or zip",
    ),
}

Lines = tuple[Sequence[int], list[bytes]]  # lines that are not blank, after their numbers


def convert(stream: Stream, folder: Path, name: str) -> None:
    batches = _read_lines(stream)
    vocabulary = Vocabulary(stream.path, legacy_text=True)
    numbers, lines = next(batches, ([], []))
    promised = dim = None
    if lines and (header := HEADER.fullmatch(lines[0])):
        promised, dim = int(header[1]), int(header[2])
        numbers, lines = numbers[1:], lines[1:]
    if not lines and promised is None:
        vocabulary.require_words()
    if dim is None:
        dim = _usual_width(stream.path, numbers, lines)
    require_width(stream.path, dim)
    parser = _Parser(stream.path, dim, b"\t" if lines and b"\t" in lines[0].strip() else b" ")

    def blocks() -> Iterator[Block]:
        count, last_line = 0, 1
        for places, batch in itertools.chain([(numbers, lines)], batches):
            if batch:
                count, last_line = count + len(batch), places[-1]
                yield parser.parse(places, batch)
        if promised is not None and count < promised:
            problem = f"ends after {count:,} vectors, but its header promises {promised:,}"
            remedy = f"{INCOMPLETE}. If you shortened it, delete the header line"
            raise file_error(stream.path, problem, remedy, last_line)
        if promised is not None and count > promised:
            vocabulary.remark(f"the header promises {promised:,} vectors; all {count:,} were read.")

    format = "GloVe text" if promised is None else "word2vec text"
    write_word_table(folder, blocks(), vocabulary, dim, name, format)


def require_width(path: Path, dim: int) -> None:
    if not 0 < dim <= storage.MAX_DIM:
        problem = f"has vectors of {dim:,} numbers, and mek reads 1 to {storage.MAX_DIM:,}"
        raise file_error(path, problem, "Check that it is a vector file")


def count_numbers(fields: Sequence[bytes]) -> int:
    """Counts the numbers that end a line, leaving the first field to be the word."""
    return len(list(itertools.takewhile(NUMBER.fullmatch, fields[:0:-1])))


class _Parser:
    """Parses thousands of lines at once, and looks closely at each only if that fails."""

    def __init__(self, path: Path, dim: int, separator: bytes) -> None:
        self._path = path
        self._dim = dim
        self._separator = separator

    def parse(self, numbers: Sequence[int], lines: list[bytes]) -> Block:
        words, _, values = zip(*(line.partition(self._separator) for line in lines), strict=True)
        rows = parse_rows(values, self._dim)
        if rows is None:
            words, values = zip(*map(self._split_from_right, numbers, lines), strict=True)
            rows = parse_rows(values, self._dim)
        if rows is None:
            bad = next(n for n, text in enumerate(values) if parse_rows([text], self._dim) is None)
            raise _bad_line(self._path, numbers[bad], lines[bad].split(), self._dim)
        return Block([word.strip(b" \t") for word in words], rows, numbers, "line")

    def _split_from_right(self, number: int, line: bytes) -> tuple[bytes, bytes]:
        """Parts a word from its numbers, even if it is indented or has spaces in it."""
        word, _, values = line.partition(self._separator)
        if len(fields := values.split()) == self._dim and NUMBER.fullmatch(fields[0]):
            return word, values
        fields = line.split()
        word = line.rsplit(None, self._dim)[0].strip()
        if count_numbers(fields) != self._dim or b"\t" in word:
            raise _bad_line(self._path, number, fields, self._dim)
        return word, b" ".join(fields[-self._dim :])


def _usual_width(path: Path, numbers: Sequence[int], lines: list[bytes]) -> int:
    """Takes the width from the first lines of a file with no header, of which some may be bad."""
    sample = [line.replace(b",", b".").split() for line in lines[:_SAMPLE_LINES]]
    if all(b"." in fields[0] and NUMBER.fullmatch(fields[0]) for fields in sample):
        raise file_error(path, "has numbers but no words", _LAYOUT, numbers[0])
    widths = Counter(map(count_numbers, sample))
    del widths[0]
    if not widths:
        raise file_error(path, f"{quote(lines[0])} is not a vector", _LAYOUT, numbers[0])
    return widths.most_common(1)[0][0]


def _bad_line(path: Path, number: int, fields: list[bytes], dim: int) -> MekError:
    found = count_numbers(fields)
    if found > dim:
        problem = f"{quote(fields[0])} has {found} numbers, not {dim}"
        remedy = "Correct the line; if the word ends in a number, join its parts with `_`"
    elif len(fields) > dim:
        problem = f"{quote(fields[-found - 1])} is not a number"
        remedy = f"Correct or remove the line. It needs a word and {dim} numbers such as -0.25"
    else:
        problem = f"{quote(fields[0])} has {found} number{'s' * (found != 1)}, not {dim}"
        remedy = "Correct or remove the line. If it is the last, download or copy the file again"
    return file_error(path, problem, remedy, number)


def _read_lines(stream: Stream) -> Iterator[Lines]:
    """Yields batches of lines, none of them empty."""
    first, rest = 1, b""
    for chunk in itertools.chain(_read_utf8(stream), [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _MAX_LINE_BYTES:
            problem = f"the line is longer than {_MAX_LINE_BYTES >> 20} MB"
            raise file_error(stream.path, problem, _LAYOUT, first + len(lines))
        numbers = [
            number for number, line in enumerate(lines, first) if line and not line.isspace()
        ]
        if numbers:
            yield numbers, [lines[number - first] for number in numbers]
        first += len(lines)


def _read_utf8(stream: Stream) -> Iterator[bytes]:
    """Yields the file without a byte-order mark, turning UTF-16 to UTF-8 and lone CRs to LFs."""
    head = stream.head
    chunks: Iterable[bytes] = iter(stream.read, b"")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
    elif head.startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    else:
        for pattern, (problem, remedy) in _OTHER_FILES.items():
            if re.match(pattern, head):
                raise file_error(stream.path, problem, remedy)
    for chunk in chunks:
        yield chunk if b"\n" in head else chunk.replace(b"\r", b"\n")
