"""Finds the vector file in a zip or tar archive.

A member is only ever read as a stream. Nothing is extracted, so no name or link can lead anywhere.
"""

import itertools
import stat
import tarfile
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any, NamedTuple

from mek.errors import file_error
from mek.vectors import limits
from mek.vectors.formats.streams import Stream, naming_damage

_COMPANIONS = ("readme", "license", "licence", "meta.json", ".")
_TAR_BUFFER_BYTES = 1 << 16


class ZipMember(NamedTuple):
    name: str
    file: IO[bytes]
    packed_size: int


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(head: bytes) -> bool:
    return head.startswith((b"ustar\x0000", b"ustar  \0"), 257)


def open_zip_member(path: Path, file: IO[bytes], wanted: str | None) -> ZipMember:
    """Opens the named member, or else the only vector file."""
    try:
        with naming_damage(path):
            archive = zipfile.ZipFile(file)
            members = {
                _plain_name(info.filename): info
                for info in archive.infolist()
                if not info.filename.endswith(("/", "\\"))
                and not stat.S_ISLNK(info.external_attr >> 16)
            }
            if "xl/workbook.xml" in members:
                raise file_error(path, "is a spreadsheet", "Save it as tab-separated text")
            name = _choose(path, members, wanted)
            info = members[name]
            limits.require_unpacked_size(path / name, info.file_size, info.compress_size)
            # zipfile unpacks the other methods with no bound on memory.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError("it is not compressed with Deflate")
            return ZipMember(name, archive.open(info.filename), info.compress_size)
    except RuntimeError as error:  # a password, or a rare compression
        raise file_error(path, f"cannot be unpacked ({error})", "Unpack it yourself") from None


def choose_tar_member(stream: Stream, wanted: str | None) -> str:
    """Reads through the archive, and returns the name of the member to open."""
    with naming_damage(stream.path):
        members = list(itertools.islice(_open_tar(stream), limits.TAR_FILES + 1))
    if len(members) > limits.TAR_FILES:
        problem = f"holds more than {limits.TAR_FILES:,} files"
        raise file_error(stream.path, problem, "Unpack it and name the vector file")
    names = dict.fromkeys(_plain_name(info.name) for info in members if info.isreg())
    return _choose(stream.path, names, wanted)


def open_tar_member(stream: Stream, name: str) -> Any:
    with naming_damage(stream.path):
        archive = _open_tar(stream)
        for info in archive:
            if info.isreg() and _plain_name(info.name) == name:
                return archive.extractfile(info)
    raise file_error(stream.path, "changed while it was read", "Try again")


def _open_tar(stream: Any) -> tarfile.TarFile:
    return tarfile.open(fileobj=stream, mode="r|", bufsize=_TAR_BUFFER_BYTES, encoding="utf-8")


def _plain_name(name: str) -> str:
    """Spells a member's name as a path below the archive."""
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..")) or "_"


def _choose(path: Path, members: Collection[str], wanted: str | None) -> str:
    if wanted is not None and wanted in members:
        return wanted
    names = [name for name in members if not Path(name).name.lower().startswith(_COMPANIONS)]
    if wanted is None and len(names) == 1:
        return names[0]
    if not names:
        raise file_error(path, "holds no vector file", "Check that it is the right archive")
    problem = "holds several files" if wanted is None else f"has no file {wanted}"
    listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
    raise file_error(path, f"{problem} (it has {listed})", f"Name one, as in {path / names[0]}")
