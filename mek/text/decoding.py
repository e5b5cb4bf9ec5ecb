"""From a file or standard input to lines of text, whatever the compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mek.errors import file_error, locate

STANDARD_INPUT = "standard input"
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")

_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
}
_BYTE_ORDER_MARKS = {  # UTF-32's begins like UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PEEK = 4096
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Windows-1252 is Latin-1 but for these; its five unassigned bytes keep Latin-1's meaning.
_WINDOWS_1252 = {
    byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)
}


def read_lines(
    path: Path | None,
    encoding: str | None,
    warn: Callable[[str], None],
    *,
    keep_returns: bool = False,
) -> Iterator[str]:
    """Yields lines without their endings, each as soon as it arrives. None is standard input.

    A line ends at LF or CRLF, or at CR in a file that starts with no other ending. Without an
    `encoding` or a byte-order mark, lines are UTF-8, or failing that Windows-1252. With
    `keep_returns`, a line keeps the CR of its CRLF.
    """
    name = STANDARD_INPUT if path is None else path
    number, warned = 0, False
    with ExitStack() as stack:
        try:
            stream = _open_text(path, encoding, stack)
            for number, line in enumerate(stream, 1):
                if not line.isascii():
                    if _UNDECODED_BYTE.search(line):
                        if encoding is not None:
                            problem = f"this line is not valid {encoding}"
                            raise file_error(name, problem, "Change or drop --encoding", number)
                        if not warned:
                            warned = True
                            warn(
                                f"{locate(name, number)}: not UTF-8, so read as Windows-1252. "
                                "If that is wrong, set --encoding."
                            )
                        line = _as_windows_1252(line.removeprefix("\ufeff"))
                    line = line.removeprefix("\ufeff")  # files that were joined have several
                yield line.rstrip("\n" if keep_returns else "\r\n")
        except UnicodeError as error:
            problem = f"the text cannot be decoded ({getattr(error, 'reason', error)})"
            raise file_error(name, problem, "Set --encoding, or save it as UTF-8") from None
        except FileNotFoundError:
            raise file_error(name, "there is no such file", "Check the path") from None
        except IsADirectoryError:
            raise file_error(name, "this is a folder", "Name a file in it") from None
        except PermissionError:
            raise file_error(name, "you may not read it", "Check its permissions") from None
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            problem = f"the file is damaged or cut short ({error})"
            raise file_error(name, problem, "Get a whole copy", number + 1) from None


def _open_text(path: Path | None, encoding: str | None, stack: ExitStack) -> Iterator[str]:
    stream: Any
    if path is not None:
        stream = stack.enter_context(path.open("rb"))
    elif not hasattr(sys.stdin, "buffer"):
        return sys.stdin
    else:
        stream = _standard_input()
    for magic, unpack in _COMPRESSIONS.items():
        if re.match(magic, stream.peek(_PEEK)):
            stream = stack.enter_context(unpack(stream))
            break
    start = stream.peek(_PEEK)
    encoding = encoding or _guess_encoding(start, path or STANDARD_INPUT)
    newline = None if b"\r" in start and b"\n" not in start else "\n"
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline=newline)
    stack.callback(text.detach)  # or collecting it would close standard input
    return text


def _standard_input() -> io.BufferedReader:
    """Returns a reader of its own: Python aborts at exit if a thread is waiting on `sys.stdin`."""
    try:
        return io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    except io.UnsupportedOperation:
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))


def _guess_encoding(start: bytes, name: Path | str) -> str:
    for magic, kind in _NOT_TEXT.items():
        if start.startswith(magic):
            raise file_error(name, f"this is {kind}, not text", "Unpack it, or save it as CSV")
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 5 and min(even, odd) < len(start) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    if even + odd > max(2, len(start) / 500):
        raise file_error(name, "this is not a text file", "If it is, set --encoding")
    return "utf-8"


def _as_windows_1252(line: str) -> str:
    return line.encode("utf-8", "surrogateescape").decode("latin-1").translate(_WINDOWS_1252)
