"""Measures confidences: how true they are, and the precision that each threshold gives."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Judged = tuple[float, bool]  # a prediction's confidence, and whether it is right

DEFAULT_PRECISION = 0.9

_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS = 10
_STEPS = 10_000  # a threshold has four decimals, so that it can be typed


def describe_confidences(
    judged: Iterable[Judged], precision: float, floor: float = 0.0
) -> dict[str, Any] | None:
    """Returns None if there are no predictions. `wanted` is None if no threshold is so precise.

    Args:
        floor: A lower threshold would bring in answers that were not judged.
    """
    if not len(pairs := np.array(list(judged), float)):
        return None
    confidences, right = pairs.T

    def at(threshold: float) -> dict[str, float]:
        kept = confidences >= threshold
        shares = {"coverage": float(kept.mean()), "precision": float(right[kept].mean())}
        return {"threshold": threshold, **shares}

    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    lowest = _lowest_threshold(confidences, right, precision)
    return {
        "calibration_error": float(
            np.abs(np.bincount(bins, confidences - right)).sum() / len(bins)
        ),
        "thresholds": [at(one) for one in _THRESHOLDS if floor <= one <= confidences.max()],
        "wanted_precision": precision,
        "wanted": None if lowest is None else at(max(lowest, floor)),
    }


def _lowest_threshold(confidences: np.ndarray, right: np.ndarray, precision: float) -> float | None:
    thresholds = np.arange(_STEPS + 1) / _STEPS
    steps = thresholds.searchsorted(confidences, side="right") - 1
    kept, correct = (np.cumsum(np.bincount(steps, one)[::-1])[::-1] for one in (None, right))
    (good,) = np.nonzero(correct / kept >= precision)
    return float(thresholds[good[0]]) if len(good) else None
