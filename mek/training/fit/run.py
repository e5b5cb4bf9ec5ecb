"""Runs any training: starts its devices, resumes from its checkpoint, and saves its folder."""

import contextlib
import json
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mek.devices import random_state_restored, start_tensorflow
from mek.errors import MekError, MekWarning, describe_os_error, file_error
from mek.io.files import NotReplacedError, replacing, spare_folder
from mek.reporting import Reporter
from mek.runtime.inventory import check_destination
from mek.training.fit.checkpoint import Checkpoint
from mek.training.fit.epochs import Progress, describe_score
from mek.training.fit.run_identity import Identity, difference
from mek.training.fit.strategies import find_place, repeatable_on_gpus, start_replicas

if TYPE_CHECKING:
    from mek.training.fit.learner import Learner
    from mek.training.fit.replicas import Replicas

Kind = TypeVar("Kind", bound="Learner")


class Run:
    """Checks the strategy and the destination at once, long before TensorFlow starts.

    Args:
        resume: Whether it is an error that the checkpoints there are all of other runs.
        replaces_model: Whether `out` may hold a model folder, which is replaced.
        is_temporary: Whether `out` is deleted with the model, and so is not worth naming.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        strategy: str,
        resume: bool,
        reporter: Reporter,
        replaces_model: bool = False,
        is_temporary: bool = False,
    ) -> None:
        self._is_temporary = is_temporary
        self.out, self._strategy, self.must_resume = Path(out).expanduser(), strategy, resume
        self._reporter, self._replaces_model = reporter, replaces_model
        self._place = find_place(strategy)
        if self._place.rank == 0:
            check_destination(self.out, replaces_model)
        self.checkpoint = Checkpoint(self.out)
        self.is_spread = strategy != "one_device"

    @contextlib.contextmanager
    def started(self) -> Iterator["Replicas"]:
        """Locks the checkpoint and starts the devices. Call `fit` and `save` inside it."""
        lock = self.checkpoint.held() if self._place.rank == 0 else contextlib.nullcontext()
        with lock, random_state_restored():
            start_tensorflow()
            with repeatable_on_gpus():
                self._replicas = start_replicas(self._strategy, self._place, self._reporter)
                yield self._replicas

    def fit(self, start: Callable[[], Kind], metric: str, run: Identity) -> tuple[Kind, Progress]:
        """Trains from the start or from a checkpoint. Only the chief worker has the checkpoint."""
        replicas, checkpoint, reporter = self._replicas, self.checkpoint, self._reporter
        _check_workers_agree(run, replicas)
        progress, state = Progress(metric), None
        own = checkpoint.claim(run, self.must_resume, reporter) if replicas.is_chief else b""
        if content := replicas.from_each_worker(own)[0]:
            progress, state = checkpoint.unpack(content, run, metric)

        trainer = start()
        if state:
            reporter.note(f"Resuming after {trainer.unit} {len(progress.history)}.")
            trainer.take_state(state)
        else:
            trainer.report_start(reporter)
        del own, content, state

        def keep() -> None:
            if replicas.is_chief:
                checkpoint.write(run, progress, trainer.state())

        try:
            run_epochs(trainer, progress, reporter, keep)
        except KeyboardInterrupt:
            if progress.history and checkpoint.exists() and not self._is_temporary:
                reporter.note(f"To carry on from the last whole {trainer.unit}, run this again.")
            raise
        return trainer, progress

    def save(self, write: Callable[[Path], None], what: str) -> Path | None:
        """Has `write` fill the folder, and returns its place. Other workers wait, and get None."""
        if not self._replicas.is_chief:
            self._replicas.from_each_worker(b"")  # so that none reports success without a model
            self._reporter.note("The first worker has saved the model.")
            return None
        out = self.write(write)
        self.checkpoint.remove()
        with contextlib.suppress(MekError):  # the other workers are no longer needed
            self._replicas.from_each_worker(b"")
        self.report_saved(what, out)
        return out

    def report_saved(self, what: str, out: Path) -> None:
        kept = f"Kept {what}. To store it, call model.save(FOLDER)."
        self._reporter.note(kept if self._is_temporary else f"Saved {what} to {out}.")

    def write(self, write: Callable[[Path], None]) -> Path:
        """Writes the model folder atomically, and returns its path."""
        out = self._still_free()
        try:
            with self._reporter.task("Saving"), replacing(out) as draft:
                write(draft)
        except NotReplacedError as error:
            warnings.warn(str(error), MekWarning, stacklevel=2)
            out = error.kept
        except OSError as error:
            problem = f"the model cannot be saved ({describe_os_error(error)})"
            raise file_error(out, problem, "Make room, and run this again") from error
        return out

    def _still_free(self) -> Path:
        """Returns `out`, or a new folder if something was put there during training."""
        try:
            check_destination(self.out, self._replaces_model)
        except MekError:
            self._reporter.note(f"{self.out} has come to hold other files, and is left as it is.")
            return spare_folder(self.out)
        return self.out


def run_epochs(
    trainer: "Learner", progress: Progress, reporter: Reporter, after_epoch: Callable[[], None]
) -> None:
    """Trains on from `progress`, and leaves the model as it was at its best dev score."""
    metric = progress.metric
    while not trainer.is_over(progress):
        epoch = len(progress.history) + 1
        started, name = time.perf_counter(), f"{trainer.unit.title()} {epoch}/{trainer.epochs}"
        batches = trainer.begin_epoch(progress)
        with reporter.task(name, len(batches)) as advance:
            loss = trainer.learn(batches, advance)
        if not math.isfinite(loss):
            _report_divergence(progress, trainer.unit)
            break

        scores = trainer.score_dev()
        seconds = time.perf_counter() - started
        score = {metric: scores[metric]} if scores else {}
        progress.history.append({"epoch": epoch, "loss": loss, **score, "seconds": seconds})
        progress.last_scores = scores or progress.last_scores
        if is_best := progress.best_epoch == epoch:
            progress.best_weights = trainer.snapshot()
        after_epoch()
        dev = f", dev {describe_score(scores, metric)}" if scores else ""
        best = ", best so far" if is_best and trainer.picks_an_epoch else ""
        reporter.note(f"{name}: loss {loss:.3f}{dev}, {seconds:.1f} s{best}")
        if epoch < trainer.epochs and trainer.is_over(progress):
            reporter.note(f"Stopping: {trainer.reason_to_stop}.")
    trainer.restore(progress.best_weights)


def _report_divergence(progress: Progress, unit: str) -> None:
    problem = f"the loss stopped being a number in {unit} {len(progress.history) + 1}"
    remedy = "Lower --learning_rate, or set --clip_norm."
    if not progress.history:
        raise MekError(f"{problem}. {remedy}")
    warnings.warn(f"{problem}, so {unit} {progress.best_epoch} is kept. {remedy}", MekWarning, 2)


def _check_workers_agree(run: Identity, replicas: "Replicas") -> None:
    for rank, theirs in enumerate(replicas.from_each_worker(json.dumps(run).encode()), 1):
        if other := difference(run, json.loads(theirs)):
            raise MekError(f"worker {rank} has {other}. Give every worker the same.")
