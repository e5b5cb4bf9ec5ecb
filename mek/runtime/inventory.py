"""Fingerprints a model folder's files, to detect damage and files that are not the model's."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import MekError, file_error
from mek.io.files import contents, is_written_in_place
from mek.runtime import folder as files

# A folder's files by name. As arrays, which joblib, Ray and pickle's protocol 5 do not copy.
Contents = dict[str, np.ndarray]

NOT_READ_TO_PREDICT = {
    files.MANIFEST, files.SCORES, files.HISTORY, files.CURVES, files.LOGS, files.KERAS_MODEL,
    files.CARD,
}  # fmt: skip
_FILE_MANAGERS_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_SAMPLE_BYTES = 1 << 16


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Adds the inventory, so call it after writing every file that prediction reads."""
    files.write_json(folder / files.MANIFEST, manifest | {"files": take_inventory(folder)})


def write_contents(folder: Path, contents: Contents) -> None:
    for name, content in contents.items():
        if leaves_folder(name):
            raise files.damaged(folder / files.MANIFEST)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.data)


def take_inventory(folder: Path) -> dict[str, str]:
    """Returns a fingerprint of each file that prediction reads."""
    names = sorted(set(_contents(folder)) - NOT_READ_TO_PREDICT)
    return {name: _fingerprint(folder / name) for name in names}


def identity(manifest: dict[str, Any]) -> str:
    """Returns a hash of the model's fingerprints. Pickles store it, so it must never change."""
    return hashlib.sha256(repr(sorted(manifest["files"].items())).encode()).hexdigest()


def leaves_folder(name: str) -> bool:
    return bool(Path(name).anchor) or ".." in Path(name).parts


def check_inventory(folder: Path, inventory: dict[str, str]) -> None:
    for name, fingerprint in inventory.items():
        if leaves_folder(name):  # a pickle would write there
            raise files.damaged(folder / files.MANIFEST)
        if not (folder / name).is_file() or _fingerprint(folder / name) != fingerprint:
            raise files.damaged(folder / name)


def check_destination(folder: Path, replaces_model: bool = True, new_card: bytes = b"") -> None:
    """Refuses a place where saving would fail, or would destroy anything but an earlier model."""
    remedy = "Choose a new or empty folder for --out"
    if folder.exists():
        if not folder.is_dir():
            raise file_error(folder, "is a file", remedy)
        own = _model_files(folder)
        for name in _contents(folder):
            if not replaces_model:
                raise file_error(folder, "is not empty", remedy)
            if name not in own:
                raise file_error(folder, f"holds {name}, which is no part of a model", remedy)
        card = folder / files.CARD
        if card.is_file() and not _is_as_signed(card) and card.read_bytes() != new_card:
            problem = "has edits, which saving a model here would lose"
            raise file_error(card, problem, "Move it away, or choose another folder")
    parents = (path for path in folder.resolve().parents if path.exists())
    place = folder if is_written_in_place(folder) else next(parents)
    if not place.is_dir() or not os.access(place, os.W_OK | os.X_OK):
        raise file_error(place, "is not a folder that you can write in", remedy)


def _model_files(folder: Path) -> set[str]:
    """Names the files of the model in a folder. Training again may replace a damaged one."""
    with suppress(MekError, IsADirectoryError):
        match files.read_json(folder / files.MANIFEST):
            case {"format_version": int(version), "files": dict(listed)}:
                if version <= files.FORMAT_VERSION:
                    return {*listed, *NOT_READ_TO_PREDICT}
    return set()


def write_signed(path: Path, markdown: str) -> None:
    """Ends the text with its checksum, so that a user's edits are never replaced."""
    path.write_bytes(_signed(f"{markdown}\n\n".encode()))


def _signed(content: bytes) -> bytes:
    return content + b"<!-- mek %08x -->\n" % zlib.crc32(content)


def _is_as_signed(path: Path) -> bool:
    content = path.read_bytes().replace(b"\r", b"")
    return content == _signed(content.rpartition(b"<!-- mek ")[0])


def _contents(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yields the path within `folder` of each file, link and empty folder."""
    for path in contents(folder):
        if path.is_dir() and not path.is_symlink() and contents(path):
            yield from _contents(path, f"{prefix}{path.name}/")
        elif path.name not in _FILE_MANAGERS_FILES:
            yield prefix + path.name


def _fingerprint(path: Path) -> str:
    """Reads only the middle of a file that may be large, so that loading stays quick."""
    if path.suffix == ".json":
        content = path.read_bytes().replace(b"\r", b"")  # Git on Windows changes line endings
        return f"{len(content)}:{zlib.crc32(content):08x}"
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _SAMPLE_BYTES) // 2)
        return f"{size}:{zlib.crc32(file.read(_SAMPLE_BYTES)):08x}"
