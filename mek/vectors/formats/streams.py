"""Opens a file as a stream of plain bytes, however it is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mek.errors import MekError, file_error
from mek.reporting import Reporter

CHUNK_BYTES = 1 << 22
INCOMPLETE = "The file is probably incomplete: download or copy it again"

_HEAD_BYTES = 1 << 20
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)
_COMPANIONS = ("readme", "license", "licence", "meta.json", ".")


class Stream:
    """Reads forward through a file's plain bytes.

    Attributes:
        path: the file, for messages.
        head: its first megabyte, to tell the format by. `read` starts with these same bytes.
    """

    def __init__(self, path: Path, file: IO[bytes], on_read: Callable[[], None]) -> None:
        self.path = path
        self._file = file
        self._on_read = on_read
        self.head = self._fetch(_HEAD_BYTES)
        self._buffer, self._position = self.head, 0

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        """Returns `size` bytes, or fewer at the end."""
        self._fill(size)
        data = self._buffer[self._position : self._position + size]
        self._position += len(data)
        return data

    def read_until(self, delimiter: bytes, limit: int) -> bytes | None:
        """Returns what precedes a delimiter, and passes it; None if it is not within `limit`."""
        self._fill(limit)
        end = self._buffer.find(delimiter, self._position, self._position + limit)
        if end < 0:
            return None
        data, self._position = self._buffer[self._position : end], end + len(delimiter)
        return data

    def _fill(self, size: int) -> None:
        missing = size - (len(self._buffer) - self._position)
        if missing > 0 and (more := self._fetch(max(missing, _HEAD_BYTES))):
            self._buffer, self._position = self._buffer[self._position :] + more, 0

    def _fetch(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except _DAMAGE as error:
            raise _cannot_unpack(self.path, error) from None
        self._on_read()
        return data


@contextmanager
def open_stream(path: Path, member: str | None, reporter: Reporter) -> Iterator[Stream]:
    """Opens a plain, gzip, bzip2, xz or zip file, and reports progress through it."""
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        file: Any = raw
        done, size = 0, path.stat().st_size
        if raw.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
            file, size = _open_member(path, raw, member)
            stack.enter_context(file)
            done, path = raw.tell(), path / file.name
        for _ in range(2):  # a server may compress a compressed file
            try:
                start = file.peek(8)
            except _DAMAGE as error:
                raise _cannot_unpack(path, error) from None
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    file = stack.enter_context(decompress(file))
        advance = stack.enter_context(reporter.task(f"Reading {path.name}", size))

        def on_read() -> None:
            nonlocal done
            advance(raw.tell() - done)
            done = raw.tell()

        yield Stream(path, file, on_read)


def _open_member(path: Path, raw: io.BufferedReader, member: str | None) -> tuple[IO[bytes], int]:
    """Opens the named member of a zip archive, or its only vector file; gives its packed size."""
    try:
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if _may_hold_vectors(name)]
        if member is None and len(names) == 1:
            member = names[0]
        if member is not None and member in archive.namelist():
            return archive.open(member), archive.getinfo(member).compress_size
    except (RuntimeError, NotImplementedError) as error:  # a password, or a rare compression
        raise file_error(path, f"cannot be unpacked ({error})", "Unpack it yourself") from None
    except _DAMAGE as error:
        raise _cannot_unpack(path, error) from None
    if not names:
        raise file_error(path, "holds no vector file", "Check that it is the right archive")
    problem = "holds several files" if member is None else f"has no file {member}"
    listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
    raise file_error(path, f"{problem} (it has {listed})", f"Name one, as in {path / names[0]}")


def _may_hold_vectors(name: str) -> bool:
    return not name.endswith("/") and not PurePosixPath(name).name.lower().startswith(_COMPANIONS)


def _cannot_unpack(path: Path, error: Exception) -> MekError:
    return file_error(path, f"cannot be read to its end ({error})", INCOMPLETE)
