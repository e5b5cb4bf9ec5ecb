"""Saves and restores an unfinished run's state, so that it can be resumed."""

import contextlib
import io
import itertools
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import MekWarning, describe_os_error, file_error
from mek.io.files import HIDDEN, is_written_in_place, replacing_file
from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.training.fit.curves import write_logs
from mek.training.fit.epochs import Progress, State
from mek.training.fit.run_identity import Identity, difference

FORMAT_VERSION = 2

_HEADER = "header"
_NOT_IN_VERSION_1 = {
    "lower_copies": 0.0, "upper_copies": 0.0, "rehearsal": 0.0, "keep_unmarked": False,
    "table_dim": [0], "blend": False, "encoder_bits": 32, "encoder_blocks": 0,
}  # fmt: skip
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, zipfile.BadZipFile)


class Checkpoint:
    """A run's state after its last whole epoch, and its logs so far, in `OUT.unfinished`.

    Each unfinished run has a file of its own there. If `OUT` is written in place, the folder is
    `OUT/.mek-unfinished`.
    """

    def __init__(self, out: Path) -> None:
        out = out.resolve()
        if is_written_in_place(out):
            self.folder = out / f"{HIDDEN}unfinished"
        else:
            self.folder = out.with_name(f"{out.name}.unfinished")
        self._path = self.folder / "checkpoint.npz"
        self._has_warned = self._began_in_version_1 = False

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Locks the folder, so that no second run shares the checkpoint or replaces the model."""
        from filelock import FileLock, Timeout

        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            remedy = "Wait for it, or choose another --out"
            raise file_error(self.folder, "another run is using it", remedy) from None
        try:
            yield
        finally:
            lock.release()
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                self.folder.rmdir()

    def exists(self) -> bool:
        return self._path.is_file()

    def write(self, run: Identity, progress: Progress, state: State) -> None:
        """Saves the state. If that fails, it warns and training goes on."""
        parts = {**state, "best": progress.best_weights}
        header = {
            "format_version": FORMAT_VERSION,
            "run": run,
            "began_in_version_1": self._began_in_version_1,
            "history": progress.history,
            "last_scores": progress.last_scores,
            "parts": {name: len(arrays) for name, arrays in parts.items()},
        }
        arrays = {f"{name}.{at}": one for name in parts for at, one in enumerate(parts[name])}
        arrays[_HEADER] = np.array(json.dumps(header))
        try:
            with replacing_file(self._path) as draft, draft.open("wb") as file:
                np.savez(file, **arrays)  # type: ignore[arg-type]
            write_logs(self.folder, progress)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                message = (
                    f"{self.folder}: cannot keep a checkpoint ({describe_os_error(error)}). "
                    "Training goes on, but make room for the model before it ends."
                )
                warnings.warn(message, MekWarning, stacklevel=2)

    def claim(self, run: Identity, must_resume: bool, reporter: Reporter) -> bytes:
        """Finds this run's file, and returns its content for `unpack`; nothing if it has none.

        With `must_resume`, it takes another run's file rather than none, for `unpack` to refuse.
        """
        mismatches = {path: _mismatch(path, run) for path in self.folder.glob("checkpoint*.npz")}
        for path in sorted(mismatches, key=lambda path: (bool(mismatches[path]), path.stem)):
            if must_resume or not mismatches[path]:
                self._path = path
                return path.read_bytes()
            reporter.note(f"Keeping {path}, which {mismatches[path]}. This run starts afresh.")
        numbered = (self.folder / f"checkpoint-{number}.npz" for number in itertools.count(2))
        while self._path in mismatches:
            self._path = next(numbered)
        return b""

    def defaults_of_version_1(self) -> dict[str, Any]:
        """If a version 1 checkpoint is here, returns its settings whose defaults have changed."""
        with contextlib.suppress(OSError, *_DAMAGE):
            header = _read_header(self._path)
            if header["format_version"] == 1 or header.get("began_in_version_1"):
                self._began_in_version_1 = True
                kept = ("holdout", "max_tokens", "learning_rate")
                return _NOT_IN_VERSION_1 | {name: header["run"][name] for name in kept}
        return {}

    def unpack(self, content: bytes, run: Identity, metric: str) -> tuple[Progress, State]:
        if mismatch := _mismatch(io.BytesIO(content), run):
            raise file_error(self._path, mismatch, "Leave --resume out to start afresh beside it")
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                header = json.loads(arrays[_HEADER].item())
                state = {
                    name: [arrays[f"{name}.{at}"] for at in range(count)]
                    for name, count in header["parts"].items()
                }
            last_scores = header.get("last_scores", {})
            return Progress(metric, header["history"], state.pop("best"), last_scores), state
        except _DAMAGE:
            remedy = "Restore it, or delete it to start afresh"
            raise file_error(self._path, "is damaged", remedy) from None

    def remove(self) -> None:
        """Deletes this run's checkpoint and logs, and no other file."""
        events = self.folder / files.LOGS
        for path in (self._path, events, *self.folder.glob(f".{self._path.name}.*")):
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            events.parent.rmdir()


def _read_header(checkpoint: Path | io.BytesIO) -> dict[str, Any]:
    with np.load(checkpoint, allow_pickle=False) as arrays:
        return json.loads(arrays[_HEADER].item())


def _mismatch(checkpoint: Path | io.BytesIO, run: Identity) -> str | None:
    """Says why `run` cannot carry on from a checkpoint, if it cannot."""
    try:
        header = _read_header(checkpoint)
        if header["format_version"] > FORMAT_VERSION:
            return "is from a later mek"
        other = difference(run, _NOT_IN_VERSION_1 | header["run"])
    except _DAMAGE:
        return "is damaged"
    return other and f"is of a run that began with {other}"
