"""Opens a file as a stream of plain bytes, however it is compressed or archived."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mek.errors import file_error
from mek.reporting import Reporter
from mek.vectors import limits
from mek.vectors.formats import archives
from mek.vectors.formats.streams import Stream, naming_damage

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
}
_MAGIC_BYTES = max(map(len, _DECOMPRESSORS))


@contextmanager
def open_stream(path: Path, member: str | None, reporter: Reporter) -> Iterator[Stream]:
    """Opens a plain, gzip, bzip2, xz, zip or tar file, and reports progress through it."""
    with path.open("rb") as raw:
        file: Any = raw
        size = path.stat().st_size
        if archives.is_zip(raw.peek(_MAGIC_BYTES)):
            name, file, size = archives.open_zip_member(path, raw, member)
            path, member = path / name, None
        with _reading(path, raw, size, reporter) as unpacker:
            stream = unpacker.open(file)
            if file is not raw or not archives.is_tar(stream.head):
                if member is not None:
                    problem = f"is not a zip or tar archive, so it has no file {member}"
                    raise file_error(path, problem, "Check the path")
                yield stream
                unpacker.verify(stream)
                return
            name = archives.choose_tar_member(stream, member)
            unpacker.verify(stream)

        raw.seek(0)  # a tar archive has no index, so listing it took a pass of its own
        with _reading(path / name, raw, size, reporter) as unpacker:
            stream = unpacker.open(archives.open_tar_member(unpacker.open(raw), name))
            yield stream
            unpacker.verify(stream)


class _Unpacker:
    """Follows one pass through a file on disk, and stops it if it unpacks to too much."""

    def __init__(self, path: Path, raw: io.BufferedReader, advance: Callable[[int], None]) -> None:
        self._path = path
        self._raw = raw
        self._advance = advance
        self._start = self._reported = raw.tell()
        self._is_packed = False

    def open(self, file: Any) -> Stream:
        with naming_damage(self._path):
            decompress = _decompressor(file.peek(_MAGIC_BYTES))
        self._is_packed = decompress is not None or file is not self._raw
        stream = Stream(self._path, decompress(file) if decompress else file, self._on_read)
        if decompress := _decompressor(stream.head):  # a server may compress a compressed file
            stream = Stream(self._path, decompress(stream), self._on_read)
        return stream

    def verify(self, stream: Stream) -> None:
        """Reads what a format left unread, since checksums come last."""
        while self._is_packed and stream.read():
            pass

    def _on_read(self, unpacked: int) -> None:
        position = self._raw.tell()
        self._advance(position - self._reported)
        self._reported = position
        if self._is_packed:
            limits.require_unpacked_size(self._path, unpacked, position - self._start)


@contextmanager
def _reading(
    path: Path, raw: io.BufferedReader, size: int, reporter: Reporter
) -> Iterator[_Unpacker]:
    with reporter.task(f"Reading {path.name}", size) as advance:
        yield _Unpacker(path, raw, advance)


def _decompressor(head: bytes) -> Callable[..., Any] | None:
    return next((each for magic, each in _DECOMPRESSORS.items() if head.startswith(magic)), None)
