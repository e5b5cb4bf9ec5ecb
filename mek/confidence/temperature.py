"""Finds the factor for a model's scores that makes its probabilities fit held-out data.

Scaling changes no best class or path, and is stored in the weights, so exports have it too.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize, special

_RANGE = (0.2, 3.0)
_SPREAD = 0.4  # of the factor's logarithm, before any data is seen; a few examples move it little
_TINY = 1e-9


def fit_scale(summed_loss: Callable[[float], float]) -> float:
    def with_prior(logarithm: float) -> float:
        return summed_loss(float(np.exp(logarithm))) + (logarithm / _SPREAD) ** 2 / 2

    found = optimize.minimize_scalar(with_prior, bounds=np.log(_RANGE), options={"xatol": 0.01})
    return round(float(np.exp(found.x)), 3)


def class_scale(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> float:
    """Takes class ids or rows of 0 and 1. With class weights, their shift of the odds is kept."""
    weights = np.ones(logits.shape[1]) if weights is None else weights

    def loss(scale: float) -> float:
        if targets.ndim == 2:
            signs, costs = np.where(targets, -1, 1), np.where(targets, weights, 1)
            return float((costs * np.logaddexp(0, signs * scale * logits)).sum())
        chances = special.log_softmax(scale * logits, axis=1)[np.arange(len(targets)), targets]
        return float(-weights[targets] @ chances)

    return fit_scale(loss)


def binary_loss(confidences: np.ndarray, are_right: np.ndarray) -> float:
    chances = np.where(are_right, confidences, 1 - confidences)
    return float(-np.log(np.maximum(chances, _TINY)).sum())
