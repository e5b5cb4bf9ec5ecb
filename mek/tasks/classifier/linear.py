"""Fits `--encoder=linear`: logistic regression, regularised and calibrated by cross-validation."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from mek.encoders import Encoder
from mek.reporting import SILENT, Reporter
from mek.runtime.features import Features
from mek.tasks.classifier import Classifier
from mek.tasks.classifier.calibration import Calibration, calibrate, log_priors
from mek.tasks.classifier.design_matrix import DesignMatrix
from mek.tasks.linear_part import LinearPart

GRID = (0.3, 3.0, 30.0, 300.0)  # scikit-learn's C, the inverse of the L2 penalty

_FEWEST_TO_VALIDATE = 20  # distinct texts
_MOST_FOR_EVERY_FOLD = 2500
_SURE_PLACES = 20  # texts of each class that come first, in case not all fit in memory
_SHARES = (0.0, 0.5, 0.8)  # of a blend; accuracy changes little between them
_LONG_TEXT = 100  # tokens; for these a blend gains points, which a little dev data may not show
_CLEARLY_LOWER = 0.95  # of a loss; a smaller gain does not pay for slower prediction
# On the gradient of the summed loss. Many classes cost the most, and gain nothing from precision.
_TOLERANCE_PER_CLASS, _MOST_TOLERANCE = 0.015, 0.3
_LARGE, _LARGE_TOLERANCE = 20_000, 1e-4  # rows; on the mean loss, so more take no more steps

Fold = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and those held out


@dataclass(frozen=True)
class FittedLinear:
    """A linear classifier in memory.

    Attributes:
        c: The value of the grid that was chosen.
        learnt: How many of the texts fitted in memory.
        held_out: The places of the texts that were held out in some fold.
        held_out_logits: Their calibrated logits, each from a model that did not learn that text.
        loss: The log loss of those; infinite if there are none.
    """

    part: LinearPart
    c: float
    learnt: int
    held_out: np.ndarray
    held_out_logits: np.ndarray
    loss: float

    def is_clearly_better(self, other: "FittedLinear") -> bool:
        return self.loss < _CLEARLY_LOWER * other.loss


def fit(
    task: Classifier,
    texts: Sequence[Sequence[str]],
    targets: np.ndarray,
    features: Features,
    encoders: Sequence[tuple[Encoder, int]] = (),
    *,
    seed: int = 0,
    last_held_out: int = 0,
    grid: Sequence[float] = GRID,
    reporter: Reporter = SILENT,
) -> FittedLinear:
    """Fits a classifier to texts in memory. A class of the task need not occur in them.

    Args:
        texts: Lists of words, as `Features.read` gives them.
        targets: What `task.target` gives for each text.
        encoders: Each with the number of its top layers to average.
        last_held_out: How many texts, at the end, must be among those held out.
        grid: The values of C to try in turn, until one is worse than the last.
    """
    classes = len(task.labels)
    if task.is_student:  # scikit-learn takes no probabilities as targets
        targets = targets.round() if task.multi_label else targets.argmax(axis=1)
    strata = _rarest_labels(targets) if task.multi_label else targets
    order = _shuffle(strata, seed)
    # A row of zeros with each possible target, so that no class is ever missing from a fold.
    blanks = np.outer([0, 1], np.ones(classes)) if task.multi_label else np.arange(classes)
    shuffled = [texts[at] for at in order]
    design = DesignMatrix(shuffled, features, encoders, classes, len(blanks), reporter)
    count = design.rows.shape[0] - len(blanks)
    targets = np.concatenate([targets[order[:count]], blanks])

    splits = _split(shuffled[:count], strata[order[:count]], len(targets))
    is_last = np.pad(order[:count] >= len(texts) - last_held_out, (0, len(blanks)))
    if len(splits) == 1 and is_last.any():
        splits = [(np.flatnonzero(~is_last), np.flatnonzero(is_last))]
    held_out = np.concatenate([np.zeros(0, int), *(held for _, held in splits)])
    with reporter.task("Fitting"):
        best = _Trial(grid[len(grid) // 2], _Regression(targets), np.zeros((0, classes)))
        if splits:
            best = _cross_validate(design.rows, targets, splits, grid)
        kernel, bias = best.regression.fit(design.rows, targets, best.c)
    scale, shift, loss = best.calibration
    # Calibration would undo weights in the loss. Their square roots move the odds about as far.
    shift += 0 if task.weights is None else np.log(task.weights) / 2
    arrays = design.arrays(scale * kernel, scale * bias + shift)
    part = LinearPart(design.make_bags.ngrams, design.operation, arrays, encoders)
    return FittedLinear(part, best.c, count, order[held_out], scale * best.logits + shift, loss)


def choose_share(
    task: Classifier,
    network: np.ndarray,
    linear: np.ndarray,
    gold: Sequence[Any],
    mean_tokens: float = 0,
) -> float | None:
    """Returns the linear classifier's share of a blend, given both models' held-out logits.

    With too few of those to tell, it returns None.
    """
    known, targets = task.known_targets(gold)
    network, linear = network[known], linear[known]
    if len(targets) < _FEWEST_TO_VALIDATE:
        return None
    # Calibration takes out the shift of class weights, which the two models apply differently.
    shift = np.zeros(len(task.labels)) if task.weights is None else np.log(task.weights)
    chosen, least = 0.0, np.inf
    for share in _SHARES[1:] if mean_tokens >= _LONG_TEXT else _SHARES:
        logits = (1 - share) * network + share * linear
        loss = calibrate(logits, targets, shift).loss
        if loss < _CLEARLY_LOWER * least:
            chosen, least = share, loss
    return chosen


class _Regression:
    """One logistic regression, or with several labels one for each. A fit starts from the last."""

    def __init__(self, targets: np.ndarray) -> None:
        self._models = [
            LogisticRegression(solver="newton-cg", warm_start=True)
            for _ in np.atleast_2d(targets.T)
        ]

    def fit(self, rows: Any, targets: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns a kernel and a bias, with a column for each class."""
        for model, column in zip(self._models, np.atleast_2d(targets.T), strict=True):
            tolerance = min(_TOLERANCE_PER_CLASS * (column.max() + 1), _MOST_TOLERANCE)
            is_large = len(column) > _LARGE
            model.set_params(C=c, tol=_LARGE_TOLERANCE if is_large else tolerance / len(column))
            with warnings.catch_warnings(action="ignore"):  # of line searches at float32's limit
                model.fit(rows, column)
        weights = np.vstack([np.c_[model.coef_, model.intercept_] for model in self._models]).T
        if weights.shape[1] == targets.ndim == 1:  # two classes share one column
            weights = np.c_[-weights, weights] / 2
        return weights[:-1], weights[-1]


class _Trial(NamedTuple):
    c: float
    regression: _Regression  # of the last fold
    logits: np.ndarray  # of the held-out rows
    calibration: Calibration = Calibration()


def _cross_validate(
    rows: Any, targets: np.ndarray, splits: list[Fold], grid: Sequence[float]
) -> _Trial:
    regressions, trials = [_Regression(targets) for _ in splits], list[_Trial]()
    gold = np.concatenate([targets[held] for _, held in splits])
    for c in grid:
        parts = []
        for regression, (learnt, held) in zip(regressions, splits, strict=True):
            kernel, bias = regression.fit(rows[learnt], targets[learnt], c)
            parts.append(rows[held] @ kernel + bias)
        logits = np.concatenate(parts)
        calibration = calibrate(logits, gold, log_priors(targets))
        trials.append(_Trial(c, copy.deepcopy(regressions[-1]), logits, calibration))
        if calibration.loss > min(trial.calibration.loss for trial in trials):
            break
    return min(trials, key=lambda trial: trial.calibration.loss)


def _split(texts: Sequence[Sequence[str]], strata: np.ndarray, rows: int) -> list[Fold]:
    """Little data has three folds, and of more a tenth is held out once.

    The copies of a text stay together. Rows after those of the texts are always learnt.
    """
    first_copy: dict[tuple[str, ...], int] = {}
    copies = np.array([first_copy.setdefault(tuple(text), at) for at, text in enumerate(texts)])
    distinct = np.unique(copies)
    has_every_fold = len(distinct) <= _MOST_FOR_EVERY_FOLD
    count = min(3 if has_every_fold else 10, np.bincount(strata[distinct]).max())
    if count < 2 or len(distinct) < _FEWEST_TO_VALIDATE:
        return []
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer texts than folds
        parts = list(StratifiedKFold(count).split(distinct, strata[distinct]))
    held = [np.flatnonzero(np.isin(copies, distinct[part])) for _, part in parts]
    return [
        (np.setdiff1d(np.arange(rows), one), one) for one in held[: None if has_every_fold else 1]
    ]


def _shuffle(strata: np.ndarray, seed: int) -> np.ndarray:
    """Returns a random order in which some texts of each stratum come first."""
    order = np.random.default_rng(seed).permutation(len(strata))
    is_later = np.ones(len(strata), bool)
    for stratum in np.unique(strata):
        is_later[np.flatnonzero(strata[order] == stratum)[:_SURE_PLACES]] = False
    return order[np.argsort(is_later, kind="stable")]


def _rarest_labels(targets: np.ndarray) -> np.ndarray:
    """Returns 1 more than the index of each text's rarest label, or 0 if it has none."""
    return np.pad(targets / np.maximum(targets.sum(axis=0), 1), [(0, 0), (1, 0)]).argmax(axis=1)
