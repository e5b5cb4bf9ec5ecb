"""An LSTM whose input product is done."""

from typing import NamedTuple

import numpy as np

from mek.runtime import native
from mek.runtime.batching import tokens_by_step


class Gates(NamedTuple):
    """Token `t` has row `ids[t]` of `stored`, or if that is negative, row `~ids[t]` of `fresh`."""

    stored: np.ndarray
    fresh: np.ndarray
    ids: np.ndarray

    @classmethod
    def of_tokens(cls, rows: np.ndarray) -> "Gates":
        return cls(rows, rows, np.arange(len(rows), dtype=np.int32))

    def by_token(self) -> np.ndarray:
        rows = np.empty((len(self.ids), self.fresh.shape[1]), self.fresh.dtype)
        is_fresh = self.ids < 0
        rows[is_fresh] = self.fresh[~self.ids[is_fresh]]
        rows[~is_fresh] = self.stored[self.ids[~is_fresh]]
        return rows


class Recurrence:
    """Takes `(directions, units, 4 * units)` weights, with the gates in Keras's order."""

    def __init__(self, recurrent: np.ndarray) -> None:
        self.directions, self._units, _ = recurrent.shape
        self._recurrent = recurrent
        self._native = native.kernels()
        if self._native:
            self._packed = list(map(np.stack, zip(*map(native.pack, recurrent), strict=True)))

    def __call__(self, gates: Gates, edges: np.ndarray) -> np.ndarray:
        """Returns `(tokens, directions * units)` states."""
        states = np.empty((len(gates.ids), self.directions * self._units), np.float32)
        if self._native:
            self._native.recur(*gates, edges, *self._packed, states, self._units)
            return states
        given = np.split(gates.by_token(), self.directions, axis=1)
        for direction, out in enumerate(np.split(states, self.directions, axis=1)):
            steps = tokens_by_step(edges, backwards=direction == 1)
            _recur(given[direction], self._recurrent[direction], steps, out)
        return states


def _recur(
    gates: np.ndarray, weights: np.ndarray, steps: list[np.ndarray], out: np.ndarray
) -> None:
    units = len(weights)
    # sigmoid(x) is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
    halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    state = cell = np.zeros((len(steps[0]) if steps else 0, units), np.float32)
    for tokens in steps:
        opened = state[: len(tokens)] @ weights
        opened += gates[tokens] * np.float32(1 / native.GATE_SCALE)
        opened *= halves
        np.tanh(opened, out=opened)
        opened *= halves
        opened += 1 - halves
        i, f, c, o = opened.reshape(-1, 4, units).swapaxes(0, 1)
        cell = f * cell[: len(tokens)] + i * c
        out[tokens] = state = o * np.tanh(cell)
