"""A CRF's best paths and probabilities, in NumPy.

Emissions are `(time, batch, tags)`, with the longest sentence first and none empty. So the
sentences that reach a step are the first few of the batch, and nothing needs a mask.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mek.runtime import folder as files

# A tag this far below its token's best is as good as impossible, and lower could underflow.
_LOWEST_EMISSION = -100.0


@dataclass(frozen=True)
class Chain:
    """Scores of moves `[from, to]`, and of first and last tags. Forbidden ones are -inf."""

    transitions: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def save(self, path: Path) -> None:
        np.save(path, np.vstack([self.transitions, self.start, self.end]).astype(np.float32))

    @classmethod
    def open(cls, path: Path) -> Self:
        stacked = files.map_array(path).astype(np.float64)
        return cls(stacked[:-2], stacked[-2], stacked[-1])

    def best_paths(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Returns `(time, batch)` tags by Viterbi's algorithm; zeros past a sentence's end."""
        steps, batch, _ = emissions.shape
        active = _active_counts(lengths, steps)
        # With the batch last, NumPy's inner loops are long.
        best = np.ascontiguousarray(emissions.transpose(0, 2, 1), np.float64)
        best[0] += self.start[:, None]
        moves = self.transitions[:, :, None]
        for time in range(1, steps):
            count = active[time]
            best[time, :, :count] += (best[time - 1, :, None, :count] + moves).max(axis=0)

        paths = np.zeros((steps, batch), np.intp)
        last = (lengths - 1, np.arange(batch))
        paths[last] = (best[last[0], :, last[1]] + self.end).argmax(axis=1)
        for time in range(steps - 1, 0, -1):
            count = active[time]
            arrivals = best[time - 1, :, :count] + self.transitions[:, paths[time, :count]]
            paths[time - 1, :count] = arrivals.argmax(axis=0)
        return paths

    def n_best(self, emissions: np.ndarray, n: int) -> list[list[int]]:
        """Returns up to `n` allowed paths through one sentence's `(time, tags)`, best first."""
        scores = (self.start + emissions[0])[None]  # (rank, tag)
        tags = len(self.start)
        pointers = []
        for emission in emissions[1:]:
            arrivals = (scores[:, :, None] + self.transitions).reshape(-1, tags)
            pointers.append(np.argsort(-arrivals, axis=0, kind="stable")[:n].astype(np.int32))
            scores = np.take_along_axis(arrivals, pointers[-1], axis=0) + emission

        totals = (scores + self.end).ravel()
        states = np.argsort(-totals, kind="stable")[:n]
        trail = [states[np.isfinite(totals[states])]]
        for pointer in reversed(pointers):
            trail.append(pointer.ravel()[trail[-1]])
        return (np.array(trail[::-1]).T % tags).tolist()


class Posterior:
    """The distribution over a batch's paths, from one forward-backward pass.

    Attributes:
        marginals: `(time, batch, tags)`, each tag's probability; zeros past a sentence's end.
    """

    def __init__(self, chain: Chain, emissions: np.ndarray, lengths: np.ndarray) -> None:
        steps, batch, _ = emissions.shape
        active = _active_counts(lengths, steps)
        shifted = emissions.astype(np.float64) - emissions.max(axis=-1, keepdims=True)
        weights = np.exp(np.maximum(shifted, _LOWEST_EMISSION))
        self._moves = np.exp(chain.transitions)

        forward = np.zeros_like(weights)
        reaching = np.exp(chain.start)[None]
        for time, count in enumerate(active):
            arrived = reaching[:count] * weights[time, :count]
            total = arrived.sum(axis=1, keepdims=True)
            weights[time, :count] /= total
            forward[time, :count] = arrived / total
            reaching = forward[time, :count] @ self._moves

        backward = np.zeros_like(weights)
        last, end = (lengths - 1, np.arange(batch)), np.exp(chain.end)
        backward[last] = end / (forward[last] @ end)[:, None]
        for time in range(steps - 1, 0, -1):
            count = active[time]
            backward[time - 1, :count] = (
                weights[time, :count] * backward[time, :count]
            ) @ self._moves.T

        self._forward, self._backward, self._onward = forward, backward, weights * backward
        self.marginals = forward * backward

    def along(self, paths: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns log probabilities along `(time, n)` paths through the sentences in `columns`.

        The first is of each tag alone, and the second is a running sum for each tag given the one
        before. So tags `s` to `e` have the log probability `alone[s] + running[e] - running[s]`.
        """
        at = (np.arange(len(paths))[:, None], columns, paths)
        given_previous = np.ones(paths.shape)
        before = self._backward[at][:-1]
        onward = self._moves[paths[:-1], paths[1:]] * self._onward[at][1:]
        np.divide(onward, before, out=given_previous[1:], where=before > 0)
        return _log(self.marginals[at]), _log(given_previous).cumsum(axis=0)

    def of_moves(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Returns `(time, batch)` chances of arriving in one set of tags from another.

        Both sets are `(time, batch, tags)` ones and zeros, given at the token arrived at.
        """
        chances = np.zeros(sources.shape[:2])
        reaching = (self._forward[:-1] * sources[1:]) @ self._moves
        chances[1:] = (reaching * self._onward[1:] * targets[1:]).sum(axis=-1)
        return chances


def _active_counts(lengths: np.ndarray, steps: int) -> list[int]:
    return (lengths > np.arange(steps)[:, None]).sum(axis=1).tolist()


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-300))
