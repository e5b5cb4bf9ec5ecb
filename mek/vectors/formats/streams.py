"""Reads forward through bytes that may come from a decompressor or an archive."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mek.errors import MekError, file_error

CHUNK_BYTES = 1 << 22
INCOMPLETE = "The file is probably incomplete: download or copy it again"

_HEAD_BYTES = 1 << 20
_DAMAGE = (
    *(EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
    *(ValueError, IndexError, OverflowError, RecursionError, MemoryError, struct.error),  # headers
)


class Stream:
    """Reads forward through a file's plain bytes.

    Attributes:
        path: the file, for messages.
        head: its first megabyte, to tell the format by. `read` starts with these same bytes.
    """

    def __init__(self, path: Path, file: IO[bytes], on_read: Callable[[int], None]) -> None:
        """`on_read` is told how many bytes have been taken from `file` in all."""
        self.path = path
        self._file = file
        self._on_read = on_read
        self._fetched = 0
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

    def chunks(self) -> Iterator[bytes]:
        """Yields all that is left."""
        return iter(self.read, b"")

    def _fill(self, size: int) -> None:
        missing = size - (len(self._buffer) - self._position)
        if missing > 0 and (more := self._fetch(max(missing, _HEAD_BYTES))):
            self._buffer, self._position = self._buffer[self._position :] + more, 0

    def _fetch(self, size: int) -> bytes:
        with naming_damage(self.path):
            data = self._file.read(size)
        self._fetched += len(data)
        self._on_read(self._fetched)
        return data


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turns whatever the unpacking libraries raise for a damaged file into one message."""
    try:
        yield
    except MekError:
        raise
    except _DAMAGE as error:
        problem = f"cannot be read to its end ({str(error) or type(error).__name__})"
        raise file_error(path, problem, INCOMPLETE) from None
