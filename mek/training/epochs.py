"""The loop over epochs, which keeps the best one."""

import math
import time
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mek.errors import MekError, MekWarning
from mek.reporting import Reporter

if TYPE_CHECKING:
    from mek.training.trainer import Trainer


@dataclass(frozen=True)
class Outcome:
    best_epoch: int
    dev_scores: dict[str, Any]
    history: list[dict[str, float]]


def run_epochs(trainer: "Trainer", reporter: Reporter) -> Outcome:
    """Trains, and leaves the model as it was at its best dev score; of equals, the last."""
    settings, metric = trainer.job.settings, trainer.job.task.metric
    history: list[dict[str, float]] = []
    best, weights, last_gain = None, [], 0
    for epoch in range(1, settings.epochs + 1):
        started, name = time.perf_counter(), f"Epoch {epoch}/{settings.epochs}"
        batches = trainer.job.training.epoch(epoch, settings)
        with reporter.task(name, len(batches)) as advance:
            loss = trainer.learn(batches, advance)
        if not math.isfinite(loss):
            _report_divergence(epoch, best)
            break

        scores = trainer.score_dev()
        if best is None or scores[metric] > best.dev_scores[metric]:
            last_gain = epoch
        if is_best := best is None or scores[metric] >= best.dev_scores[metric]:
            best, weights = Outcome(epoch, scores, history), trainer.snapshot()
        seconds = time.perf_counter() - started
        history.append({"epoch": epoch, "loss": loss, metric: scores[metric], "seconds": seconds})
        reporter.note(
            f"{name}: loss {loss:.3f}, dev {describe_score(scores, metric)}, {seconds:.1f} s"
            + (", best so far" if is_best else "")
        )
        if settings.patience and epoch - last_gain > settings.patience:
            reporter.note(f"Stopping: no gain since epoch {last_gain}.")
            break
    assert best is not None
    trainer.restore(weights)
    return best


def describe_score(scores: dict[str, Any], metric: str) -> str:
    return f"{metric.replace('f1', 'F1').replace('_', ' ')} {100 * scores[metric]:.2f}"


def _report_divergence(epoch: int, best: Outcome | None) -> None:
    problem = f"the loss stopped being a number in epoch {epoch}"
    remedy = "Lower --learning_rate, or set --clip_norm."
    if best is None:
        raise MekError(f"{problem}. {remedy}")
    warnings.warn(f"{problem}, so epoch {best.best_epoch} is kept. {remedy}", MekWarning, 2)
