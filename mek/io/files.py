"""Where the cache is, and how to write so that a crash never leaves half a file or folder."""

import ctypes
import errno
import gc
import glob
import itertools
import os
import shutil
import stat
import sys
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mek.errors import MekError, describe_os_error, file_error

HIDDEN = ".mek-"  # starts the name of unfinished work in a folder that is written in place

_DRAFT = f"{HIDDEN}draft"
_SECONDS_KEPT = 7 * 24 * 3600
_PAUSES = (0.1, 0.4, 1.5)  # seconds before each further try at a rename
_CURRENT_FOLDER, _EXCHANGE = -100, 2  # Linux's AT_FDCWD and RENAME_EXCHANGE


class NotReplacedError(MekError):
    """A folder could not be replaced. What was written for it is complete, and is at `kept`."""

    kept: Path


class TemporaryFolder:
    """Names a folder that is deleted with this object, but never by a forked process."""

    def __init__(self) -> None:
        parent = Path(tempfile.mkdtemp(prefix="mek-"))
        self.path = parent / "model"
        weakref.finalize(self, _remove_if_owner, parent, os.getpid())


def _remove_if_owner(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def cache_folder() -> Path:
    """Returns `MEK_CACHE`, or else `mek` in the user's cache folder."""
    if chosen := os.environ.get("MEK_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mek"


def delete_unused(cache: Path) -> None:
    """Deletes the folders in one part of the cache that have not been touched for a week."""
    for folder in cache.iterdir():
        if folder.is_dir() and time.time() - folder.stat().st_mtime > _SECONDS_KEPT:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents replace those of `folder` if the block succeeds."""
    folder = folder.resolve()
    in_place = is_written_in_place(folder)
    with _draft_within(folder) if in_place else _draft_of(folder) as draft:
        draft.mkdir()
        if folder.is_dir():  # a private folder stays private
            with suppress(OSError):
                draft.chmod(folder.stat().st_mode | stat.S_IRWXU)
        yield draft
        for path in draft.rglob("*"):
            _flush(path)
        try:
            _retry_while_locked(_move_in if in_place else _swap, draft, folder)
        except OSError as error:
            if in_place and draft.with_name("replaced").exists():
                raise  # the draft is no longer whole, and the next writer finishes the move
            raise _keep_elsewhere(draft, folder, error) from error


def is_written_in_place(folder: Path) -> bool:
    """Whether a folder must keep its place, so that all work on it is done inside it."""
    return folder.is_dir() and (
        not os.access(folder.resolve().parent, os.W_OK | os.X_OK)
        or folder.samefile(os.curdir)  # a shell would be stranded in the old one
        or any(map(_is_reserved, folder.iterdir()))
        or _is_mount_point(folder.resolve())
    )


def contents(folder: Path) -> list[Path]:
    """Lists what `replacing` would replace, after recovering from any interrupted write."""
    if (folder / _DRAFT).is_dir():
        with suppress(OSError, MekError), _draft_within(folder):
            pass
    return _entries(folder)


def visible_files(folder: Path) -> list[Path]:
    """Lists the files at any depth, in order, but for hidden ones and those in hidden folders."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def spare_folder(folder: Path) -> Path:
    """Returns an unused place for what cannot go in `folder`: `FOLDER-2`, beside or inside it."""
    folder = folder.resolve()
    parent = folder if is_written_in_place(folder) else folder.parent
    places = (parent / f"{folder.name}-{number}" for number in itertools.count(2))
    return next(place for place in places if not os.path.lexists(place))


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yields a path beside `path` to write, which takes its place if the block succeeds."""
    with _draft_of(path) as draft:
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """Yields a new draft's path, after removing those whose lock a killed writer left free."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for stale in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.draft"):
        with suppress(OSError), _locked_draft(stale, target):  # a held lock raises TimeoutError
            pass
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.draft")
    with _locked_draft(draft, target):
        yield draft


@contextmanager
def _locked_draft(draft: Path, target: Path) -> Iterator[None]:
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


@contextmanager
def _draft_within(folder: Path) -> Iterator[Path]:
    from filelock import FileLock, Timeout

    work = folder / _DRAFT
    work.mkdir(exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise file_error(folder, "another process is writing it", "Wait for that to end") from None
    try:
        _recover(work, folder)
        try:
            yield work / "new"
        finally:
            _recover(work, folder)
    finally:
        lock.release()
        with suppress(OSError):
            (work / "lock").unlink(missing_ok=True)
            work.rmdir()


def _move_in(draft: Path, folder: Path) -> None:
    """Moves all the old files out, and then the new in, so that the two never mix."""
    leaving, replaced = draft.with_name("leaving"), draft.with_name("replaced")
    if not replaced.exists():
        leaving.mkdir(exist_ok=True)
        _move_entries(folder, leaving)
        leaving.rename(replaced)
    _move_entries(draft, folder)


def _recover(work: Path, folder: Path) -> None:
    """Undoes a `_move_in` that stopped while old files were leaving, and finishes a later one."""
    is_past_undoing = (work / "replaced").exists()
    if (source := work / ("new" if is_past_undoing else "leaving")).exists():
        _move_entries(source, folder)
    if is_past_undoing:  # if it could not be deleted, its name would mislead the next writer
        (work / "replaced").rename(work / uuid.uuid4().hex)
    for path in list(work.iterdir()):
        shutil.rmtree(path, ignore_errors=True)  # which leaves the lock, a file


def _move_entries(source: Path, target: Path) -> None:
    for path in _entries(source):
        path.rename(target / path.name)


def _entries(folder: Path) -> list[Path]:
    return sorted(itertools.filterfalse(_is_reserved, folder.iterdir()))


def _is_reserved(path: Path) -> bool:
    """Tells whether an entry is mek's unfinished work, or a new volume's `lost+found`."""
    return path.name.startswith(HIDDEN) or path.name == "lost+found"


def _is_mount_point(folder: Path) -> bool:
    """Also detects a bind mount from the same disk, which `ismount` misses."""
    absent = f"{HIDDEN}{uuid.uuid4().hex}"
    try:
        (folder / absent).rename(folder.parent / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return True
    return os.path.ismount(folder)


def _retry_while_locked(move: Callable[[Path, Path], None], draft: Path, folder: Path) -> None:
    """Retries a move, since Windows refuses it while a virus scanner has a file open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return move(draft, folder)
        gc.collect()  # unmaps the files of models that are no longer in use
        time.sleep(pause)
    return move(draft, folder)


def _keep_elsewhere(draft: Path, folder: Path, cause: OSError) -> NotReplacedError:
    kept = spare_folder(folder)
    try:
        draft.rename(kept)
    except OSError:  # the open file is the draft's
        shutil.copytree(draft, kept)
    error = NotReplacedError(
        f"{folder}: cannot be replaced ({describe_os_error(cause)}), so the new one is in {kept}. "
        "Close any program that has the old one open, and then move the new one there."
    )
    error.kept = kept
    return error


def _flush(path: Path) -> None:
    """Syncs a file to disk, or a power cut could leave the new name on an empty file."""
    if path.is_file():
        with suppress(PermissionError), path.open("r+b") as file:
            os.fsync(file.fileno())


def _swap(draft: Path, folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()  # an empty folder of a container's image can be removed, but not renamed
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
