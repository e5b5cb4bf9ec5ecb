"""From a file or standard input to lines of text, whatever the compression and encoding."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mek.errors import file_error, locate
from mek.io import archives, compression, limits

STANDARD_INPUT = "standard input"

_NOT_TEXT = {
    b"PK\x03\x04": (
        "a zip archive or a spreadsheet",
        "Unpack it, or give its own path",
    ),
    b"\xd0\xcf\x11\xe0": (
        "an old Excel or Word file (.xls, .doc), or one with a password",
        "Save it as .xlsx or CSV, with no password",
    ),
    b"PAR1\x15": ("a Parquet file", "Unpack it, or give its own path"),
    b"%PDF-": ("a PDF", "Save its content as text"),
}
_BYTE_ORDER_MARKS = {  # UTF-32's begins like UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PEEK = 4096
_KEEP = "surrogateescape"  # keeps the bytes that cannot be decoded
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
    part: str | None = None,
    whole: bool = False,
) -> Iterator[str]:
    """Yields lines without their endings, each as soon as it arrives. None is standard input.

    A line ends at LF or CRLF, or at CR in a file that starts with no other ending. Without an
    `encoding` or a byte-order mark, lines are UTF-8, or failing that Windows-1252. With
    `keep_returns`, a line keeps the CR of its CRLF. `part` names a file in a zip archive. With
    `whole`, the lines join to give the file's text, less only its first byte-order mark.
    """
    name = STANDARD_INPUT if path is None else path
    number, warned = 0, False
    with ExitStack() as stack:
        try:
            stream = _open_text(path, encoding, part, stack)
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
                        line = from_windows_1252(line.removeprefix("\ufeff").encode("utf-8", _KEEP))
                    if number == 1 or not whole:  # files that were joined have several
                        line = line.removeprefix("\ufeff")
                yield line if whole else line.rstrip("\n" if keep_returns else "\r\n")
        except UnicodeError as error:
            problem = f"the text cannot be decoded ({getattr(error, 'reason', error)})"
            raise file_error(name, problem, "Set --encoding, or save it as UTF-8") from None
        except FileNotFoundError:
            raise file_error(name, "there is no such file", "Check the path") from None
        except IsADirectoryError:
            raise file_error(name, "this is a folder", "Name a file in it") from None
        except PermissionError:
            raise file_error(name, "you may not read it", "Check its permissions") from None
        except compression.DAMAGE as error:
            raise compression.damaged(name, error, number + 1) from None


def wide_encoding(start: bytes) -> str | None:
    """Returns the codec if a file that starts so is UTF-16 or UTF-32, and otherwise None.

    charset-normalizer, even limited to mek's encodings, misreads short texts in silence: it takes
    `caf\\xe9\\r\\n` for UTF-16, and can mistake the byte order. A pipe shows only its first line.
    """
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)  # the high bytes of ASCII characters
    if max(even, odd) > len(start) / 5 and min(even, odd) < len(start) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def from_windows_1252(data: bytes) -> str:
    """Decodes text that is not UTF-8. Unlike Python's codec, this accepts every byte."""
    return data.decode("latin-1").translate(_WINDOWS_1252)


def _open_text(
    path: Path | None, encoding: str | None, part: str | None, stack: ExitStack
) -> Iterator[str]:
    stream: Any
    if path is None and not hasattr(sys.stdin, "buffer"):
        return sys.stdin
    if path is None:
        stream = compression.decompress(_standard_input(), STANDARD_INPUT, None)
    elif archives.is_zip(path):
        archive = stack.enter_context(archives.open_zip(path))
        member = archives.choose_text_file(path, archive, part)
        stream = archives.open_zip_member(path, archive, member, limits.MOST_BYTES_IN_MEMORY)
        stack.enter_context(stream)
    else:
        stream = compression.decompress(stack.enter_context(path.open("rb")), path, None)
    start = stream.peek(_PEEK)
    encoding = encoding or _guess_encoding(start, path or STANDARD_INPUT)
    newline = None if b"\r" in start and b"\n" not in start else "\n"
    text = io.TextIOWrapper(stream, encoding, errors=_KEEP, newline=newline)
    stack.callback(text.detach)  # or collecting it would close standard input
    return text


def _standard_input() -> io.BufferedReader:
    """Returns a reader of its own: Python aborts at exit if a thread is waiting on `sys.stdin`."""
    try:
        return io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    except io.UnsupportedOperation:
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))


def _guess_encoding(start: bytes, name: Path | str) -> str:
    for magic, (kind, remedy) in _NOT_TEXT.items():
        if start.startswith(magic):
            raise file_error(name, f"this is {kind}, not text", remedy)
    if encoding := wide_encoding(start):
        return encoding
    if start.count(0) > max(2, len(start) / 500):
        raise file_error(name, "this is not a text file", "If it is, set --encoding")
    return "utf-8"
