"""The last steps of a run: the linear model, the folder, and the scores of what was saved."""

import dataclasses
import functools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mek.encoders import Encoder
from mek.encoders.cache import CachedEncoder
from mek.errors import MekWarning
from mek.loading import open_model
from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.runtime.ops.base import LOGITS
from mek.training.fit.card import describe_data, write_card
from mek.training.fit.curves import draw_curves, write_logs
from mek.training.fit.epochs import Progress
from mek.training.fit.linear import fit_linear, held_out_scores, save_linear
from mek.training.fit.run import Run
from mek.training.prepare.data import Data
from mek.training.prepare.job import Job

# On six small sets' dev data, the second half of training left scores 1.2 to 1.5 times too large.
_OVERCONFIDENCE_AFTER_HALF = 0.35


def scales_at_the_end(job: Job, scales: dict[str, float]) -> dict[str, float]:
    """Corrects factors that were fitted before the network went on to learn the dev data."""
    if not job.splits.lent:
        return scales
    if job.base:  # its own calibration rests on more than a few corrections
        return {}
    remaining = min(1 - job.training.sampler.lent_epochs / job.settings.epochs, 0.5)
    # The sum of a cosine schedule's last rates grows about as the cube of their share of the steps.
    growth = _OVERCONFIDENCE_AFTER_HALF * (2 * remaining) ** 3
    excess = 1 + growth * (1 - (job.linear.share if job.linear else 0))
    return {layer: round(factor / excess, 3) for layer, factor in scales.items()}


def calibrated(job: Job, model: Any, scales: dict[str, float]) -> Job:
    """Multiplies the weights of the network's output layers, and of any linear part."""
    for layer, factor in scales.items():
        for weight in model.get_layer(layer).weights:
            weight.assign(factor * weight)
    return dataclasses.replace(job, linear=job.linear and job.linear.scaled(scales.get(LOGITS, 1)))


def save_network(
    folder: Path, job: Job, model: Any, progress: Progress, data: Data, **record: Any
) -> None:
    from mek.training.fit.saving import save_model

    record |= {"best_epoch": progress.best_epoch, **_provenance(job, data)}
    save_model(folder, job, model, data.options, record)
    scores = _score_saved(folder, job)
    if job.splits.lent and progress.last_scores:
        scores = {
            "dev": progress.last_scores | {"epoch": job.training.sampler.lent_epochs}
        } | scores
    files.write_json(folder / files.SCORES, scores)
    files.write_json(folder / files.HISTORY, progress.history)
    write_logs(folder, progress)
    draw_curves(folder, progress)
    write_card(folder)


def train_linear(
    run: Run, job: Job, encoders: Sequence[Encoder], data: Data, recipe: str, reporter: Reporter
) -> Path:
    """Fits and saves a model that has no network, and returns its folder."""

    def save(folder: Path) -> None:
        record = {"recipe": recipe, "c": fitted.c, **_provenance(job, data)}
        save_linear(folder, dataclasses.replace(job, linear=fitted.part), data.options, record)
        scores = _score_saved(folder, job)
        if len(fitted.held_out) and "dev" not in scores and not job.raw_examples:
            scores = {"dev": held_out_scores(job, fitted) | {"cross_validated": True}} | scores
        files.write_json(folder / files.SCORES, scores)
        files.write_json(folder / files.HISTORY, [])
        write_card(folder)

    with run.checkpoint.held():
        fitted = fit_linear(job, encoders, reporter)
        if fitted.learnt < (count := job.training.sampler.own):
            message = f"--encoder=linear learns from {fitted.learnt:,} of the {count:,} texts"
            warnings.warn(f"{message}, to fit in memory. A network would use all.", MekWarning, 2)
        how = "Cross-validation chose" if len(fitted.held_out) else "Too few texts to validate, so"
        reporter.note(f"{how} C={fitted.c:g}, for {len(fitted.part.ngrams.words):,} n-grams.")
        out = run.write(save)
    run.report_saved("the linear model", out)
    return out


def _provenance(job: Job, data: Data) -> dict[str, Any]:
    splits = {"train": job.splits.learnt, "dev": data.dev, "test": data.test}
    return {"coverage": job.coverage, "data": describe_data(splits)}


def _score_saved(folder: Path, job: Job) -> dict[str, Any]:
    splits = {"dev": None if job.splits.lent else job.splits.dev, "test": job.splits.test}
    saved = open_model(folder, functools.partial(CachedEncoder, must_keep=False))
    return {name: saved.evaluate(corpus) for name, corpus in splits.items() if corpus}
