"""Where the cache is, and how to write so that a crash never leaves half a file or folder."""

import ctypes
import glob
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_CURRENT_FOLDER, _EXCHANGE = -100, 2  # Linux's AT_FDCWD and RENAME_EXCHANGE


def cache_folder() -> Path:
    """Returns `MEK_CACHE`, or else `mek` in the user's cache folder."""
    if chosen := os.environ.get("MEK_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mek"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder beside `folder`, which takes its place if the block succeeds."""
    folder = folder.resolve()
    with _draft_of(folder) as draft:
        draft.mkdir()
        yield draft
        for path in draft.rglob("*"):
            _flush(path)
        _swap(draft, folder)


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yields a path beside `path` to write, which takes its place if the block succeeds."""
    with _draft_of(path) as draft:
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A draft's lock lasts as long as its writer, so one that is free marks a killed process's."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for stale in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.draft"):
        with suppress(OSError), _owning(stale, target):  # a held lock raises TimeoutError
            pass
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.draft")
    with _owning(draft, target):
        yield draft


@contextmanager
def _owning(draft: Path, target: Path) -> Iterator[None]:
    from filelock import FileLock  # slow to import, and prediction writes nothing

    lock, previous = draft.with_suffix(".lock"), draft.with_suffix(".previous")
    with ExitStack() as stack:
        held = FileLock(lock, timeout=0).acquire()
        stack.callback(lock.unlink, missing_ok=True)
        stack.enter_context(held)
        try:
            yield
        finally:
            if previous.exists() and not target.exists():  # stopped between two renames
                previous.rename(target)
            for path in (previous, draft):
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    path.unlink()


def _flush(path: Path) -> None:
    """Or a power cut could leave the new name on an empty file."""
    if path.is_file():
        with suppress(PermissionError), path.open("r+b") as file:
            os.fsync(file.fileno())


def _swap(draft: Path, folder: Path) -> None:
    if folder.exists():
        if _exchange(draft, folder):
            return
        folder.rename(draft.with_suffix(".previous"))
    draft.rename(folder)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    places = (_CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second))
    return rename is not None and rename(*places, _EXCHANGE) == 0
