"""Scales and shifts logits, so that their probabilities fit held-out data."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

_BOUNDS = [(0.2, 3.0), (-3.0, 1.0)]


class Calibration(NamedTuple):
    """`scale * logits + shift` has the log loss `loss`."""

    scale: float = 1.0
    shift: np.ndarray | float = 0.0
    loss: float = np.inf


def log_priors(targets: np.ndarray) -> np.ndarray:
    """Takes class ids or, with several labels, a row of 0 and 1 for each text."""
    is_multi_label = targets.ndim == 2
    return special.logit(targets.mean(axis=0)) if is_multi_label else np.log(np.bincount(targets))


def calibrate(logits: np.ndarray, gold: np.ndarray, priors: np.ndarray) -> Calibration:
    """Finds the scale and the shift of the logits that have the least log loss.

    The shift is a multiple of the log priors, since the penalty holds rare classes back the most.
    The targets are smoothed as Platt's are, so that a few right answers give no certainty.
    """
    doubt, is_multi_label = 2 / (gold.size + 2), gold.ndim == 2
    wanted = gold if is_multi_label else np.eye(len(priors))[gold]
    wanted = (1 - doubt) * wanted + doubt / (2 if is_multi_label else len(priors))

    def loss(factors: np.ndarray) -> tuple[float, list[float]]:
        scores = factors[0] * logits + factors[1] * priors
        totals = (
            np.logaddexp(0, scores) if is_multi_label else special.logsumexp(scores, 1)[:, None]
        )
        errors = np.exp(scores - totals) - wanted
        gradient = [np.sum(errors * one) / len(gold) for one in (logits, priors)]
        return (totals.sum() - np.sum(wanted * scores)) / len(gold), gradient

    found = optimize.minimize(loss, [1, 0], jac=True, bounds=_BOUNDS)
    return Calibration(found.x[0], found.x[1] * priors, found.fun)
