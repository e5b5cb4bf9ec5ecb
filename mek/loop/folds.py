"""Cross-validation: every example is predicted by a model that did not learn it."""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mek.encoders.sources import is_contextual
from mek.errors import MekError, file_error
from mek.notebook import default_reporter
from mek.reporting import ProgressOnly, Reporter
from mek.runtime.model import Model
from mek.tasks.settings import Settings
from mek.text.cleaning import text_key
from mek.text.corpus import Corpus, ReadOptions
from mek.text.several_files import LabelledData
from mek.training.choices import check_task, take_fields
from mek.training.pipeline import train
from mek.training.prepare.data import read_data
from mek.training.prepare.holdout import copy_groups, document_groups
from mek.training.teaching.teacher import AUTO

DEFAULT_FOLDS = 5

_OF_ONE_MODEL = ("out", "test", "resume", "strategy")


def cross_validate(
    task: str,
    train: LabelledData,
    *,
    folds: int = DEFAULT_FOLDS,
    reporter: Reporter | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Trains a model for each fold on the other folds, and scores it on its own.

    Returns `folds`, a list of what `Model.evaluate` gives, and the `mean` and `std` of each score.

    Args:
        task: As for `mek.train`.
        train: Anything that `mek.train` takes.
        folds: Into how many parts to split it. Documents, or else copies of a text, stay together.
        reporter: Receives notes and progress. By default, only a notebook shows them.
        **settings: Any other argument of `mek.train`, but for `out` and `test`.
    """
    corpus = read_labelled(task, train, settings)
    trained = train_on_folds(corpus, folds, reporter or default_reporter(), settings)
    scores = [model.evaluate(held_out) for model, held_out in trained]
    summaries: dict[str, Any] = {"mean": statistics.fmean, "std": statistics.stdev}
    return {"folds": scores} | {name: _summary(scores, how) for name, how in summaries.items()}


def read_labelled(task: str, data: LabelledData, settings: Mapping[str, Any]) -> Corpus:
    check_task(task)
    given = {name: value for name, value in settings.items() if value is not None}
    if name := next(filter(given.__contains__, _OF_ONE_MODEL), None):
        raise MekError(f"`{name}` is for one model, and folds keep none. Leave it out.")
    if (teacher := given.get("teacher", AUTO)) != AUTO and not is_contextual(teacher):
        raise MekError("a trained `teacher` may have learnt any fold. Name a contextual source.")
    return read_data(
        task, data, None, None, ReadOptions(**take_fields(ReadOptions, given))
    ).training


def train_on_folds(
    corpus: Corpus, folds: int, reporter: Reporter, settings: Mapping[str, Any]
) -> Iterator[tuple[Model, Corpus]]:
    """Yields each fold's model, with the examples that it did not learn."""
    fold_of = assign_folds(corpus, folds, Settings(seed=settings.get("seed") or 0).seed)
    for fold in range(folds):
        learnt, held_out = (
            dataclasses.replace(
                corpus, examples=[corpus.examples[at] for at in np.flatnonzero(one)]
            )
            for one in (fold_of != fold, fold_of == fold)
        )
        reporter.note(f"Fold {fold + 1}/{folds}: learning from {len(learnt.examples):,} examples.")
        # Test data is left out of the raw text.
        own = {**settings, "test": None if settings.get("unlabelled") is None else held_out}
        try:
            model = train(corpus.task, learnt, reporter=ProgressOnly(reporter), **own)
        except MekError as error:
            raise MekError(f"training without fold {fold + 1} of {folds}: {error}") from None
        yield model, held_out


def assign_folds(corpus: Corpus, folds: int, seed: int) -> np.ndarray:
    """Returns each example's fold. Each class is spread evenly."""
    if not isinstance(folds, int | np.integer) or folds < 2:
        raise MekError(f"`folds` must be a whole number, at least 2. Received: folds={folds!r}.")
    groups = document_groups(corpus)
    if not groups or folds * max(map(len, groups)) > len(corpus.examples):
        groups = copy_groups(corpus, text_key)
    if len(groups) < folds:
        problem = f"it has {len(groups)} distinct examples, too few for {folds} folds"
        raise file_error(corpus.path, problem, "Lower --folds, or label more")
    shuffled = [groups[at] for at in np.random.default_rng(seed).permutation(len(groups))]
    shuffled.sort(key=lambda group: corpus.examples[group[0]].classes[:1])
    fold_of = np.zeros(len(corpus.examples), int)
    for at, group in enumerate(shuffled):
        fold_of[group] = at % folds
    return fold_of


def _summary(scores: Sequence[Mapping[str, Any]], how: Callable[[Any], float]) -> dict[str, Any]:
    """Summarises the overall scores, and those of a joint model's classes."""
    names = [name for name in scores[0] if all(isinstance(one.get(name), float) for one in scores)]
    summary: dict[str, Any] = {name: how([one[name] for one in scores]) for name in names}
    if "classes" in scores[0]:
        summary["classes"] = _summary([one["classes"] for one in scores], how)
    return summary
