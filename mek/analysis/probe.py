"""Estimates what tables are worth for a task, by how well they predict held-out labels."""

import functools
import zlib
from collections.abc import Sequence

import numpy as np

from mek.analysis.cases import Cases

_FOLDS = 4
_PENALTIES = 10.0 ** np.arange(-3, 2.1, 0.5)
_SPELLING_PENALTY = 3.0
_NEARLY_NO_PENALTY = 1e-3


class Probe:
    """Ridge regressions on any subset of some tables, all solved from one set of sums."""

    def __init__(self, cases: Cases) -> None:
        weights, blocks = cases.weights, cases.blocks
        # The means below know the held-out cases. A free intercept keeps that from helping the fit.
        parts = [np.ones((len(weights), 1), np.float32), cases.spelling, *blocks]
        self._block_of_column = np.repeat(
            [-1, *range(-1, len(blocks))], [p.shape[1] for p in parts]
        )
        means = [0, *(np.average(part, 0, weights) if part.size else 0 for part in parts[1:])]
        targets = cases.targets - np.average(cases.targets, 0, weights)
        self._variance = max(float(weights @ np.square(targets).sum(axis=1)), 1e-30)

        # `Rome` and `rome` may share a row, so they share a fold. So do the copies of a text.
        hashes = [zlib.crc32(name.lower().encode(errors="replace")) for name in cases.names]
        self._folds, self._rows = [], []
        for fold in range(_FOLDS):
            held = np.array(hashes) % _FOLDS == fold
            scale = np.sqrt(weights[held, None])
            inputs = scale * np.hstack([p[held] - m for p, m in zip(parts, means, strict=True)])
            self._rows.append((inputs, scale * targets[held]))
            self._folds.append((inputs.T @ inputs, inputs.T @ (scale * targets[held])))
        self._gram, self._moments = (
            functools.reduce(np.add, sums) for sums in zip(*self._folds, strict=True)
        )
        self._penalty = np.full(len(self._gram), _SPELLING_PENALTY)
        self._penalty[0] = _NEARLY_NO_PENALTY
        for block in range(len(blocks)):
            self._penalty[self._block_of_column == block] = self._best_penalty(block)

    def errors(self, chosen: Sequence[int]) -> np.ndarray:
        """Returns what each case leaves unexplained, as a share of the labels' variance."""
        columns = np.flatnonzero(np.isin(self._block_of_column, [-1, *chosen]))
        # Tables share one prior between them, so a copy of a table changes nothing at all.
        shares = np.where(self._block_of_column[columns] < 0, 1, len(chosen))
        square = np.ix_(columns, columns)
        total = self._gram[square] + np.diag(self._penalty[columns] * shares)
        errors = []
        for (gram, moments), (inputs, targets) in zip(self._folds, self._rows, strict=True):
            fit = np.linalg.solve(total - gram[square], self._moments[columns] - moments[columns])
            missed = inputs[:, columns] @ fit.astype(inputs.dtype) - targets
            errors.append(np.square(missed).sum(axis=1, dtype=float))
        return np.concatenate(errors) / self._variance

    def _best_penalty(self, block: int) -> float:
        """Returns the penalty with which the table alone does best."""
        columns = np.flatnonzero(self._block_of_column == block)
        square = np.ix_(columns, columns)
        penalties = _PENALTIES * max(self._gram[square].diagonal().mean(), 1e-6)
        gained = np.zeros(len(penalties))
        for gram, moments in self._folds:
            strengths, axes = np.linalg.eigh(self._gram[square] - gram[square])
            turned = axes.T @ (self._moments[columns] - moments[columns])
            for index, penalty in enumerate(penalties.astype(np.float32)):
                fit = axes @ (turned / (np.maximum(strengths, 0) + penalty)[:, None])
                gained[index] += (fit * (2 * moments[columns] - gram[square] @ fit)).sum()
        return float(penalties[gained.argmax()])
