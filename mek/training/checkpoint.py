"""What an unfinished run keeps beside its model's place, so that it can be resumed."""

import contextlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mek.errors import MekWarning, describe_os_error, file_error
from mek.files import replacing_file
from mek.runtime import folder as files
from mek.training.curves import write_logs
from mek.training.epochs import Progress, State
from mek.training.run_identity import Identity, difference

FORMAT_VERSION = 1

_HEADER = "header"


class Checkpoint:
    """`OUT.unfinished`, with the state after the last whole epoch, and the logs so far."""

    def __init__(self, out: Path) -> None:
        out = out.resolve()
        self.folder = out.with_name(f"{out.name}.unfinished")
        self._path = self.folder / "checkpoint.npz"
        self._has_warned = False

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps a second run from sharing the checkpoint, and then replacing the model."""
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
        """A failure costs only the checkpoint: the run goes on."""
        parts = {**state, "best": progress.best_weights}
        header = {
            "format_version": FORMAT_VERSION,
            "run": run,
            "history": progress.history,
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

    def content(self) -> bytes:
        """Returns what `unpack` takes; nothing if there is no checkpoint."""
        return self._path.read_bytes() if self.exists() else b""

    def unpack(self, content: bytes, run: Identity, metric: str) -> tuple[Progress, State]:
        afresh = "leave --resume out to start afresh"
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                header = json.loads(arrays[_HEADER].item())
                if is_known := header["format_version"] <= FORMAT_VERSION:
                    state = {
                        name: [arrays[f"{name}.{at}"] for at in range(count)]
                        for name, count in header["parts"].items()
                    }
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile):
            raise file_error(self._path, "is damaged", f"Restore it, or {afresh}") from None
        if not is_known:
            raise file_error(self._path, "is from a later mek", f"Upgrade mek, or {afresh}")
        if other := difference(run, header["run"]):
            problem = f"that run began with {other}"
            raise file_error(self.folder, problem, f"Give the same again, or {afresh}")
        return Progress(metric, header["history"], state.pop("best")), state

    def remove(self) -> None:
        """Leaves whatever else was put there."""
        events = self.folder / files.LOGS
        for path in (self._path, events, *self.folder.glob(f".{self._path.name}.*")):
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            events.parent.rmdir()
