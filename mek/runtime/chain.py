"""A CRF's best paths and probabilities, for a batch whose texts lie end to end between `edges`."""

import numpy as np

from mek.runtime import native
from mek.runtime.batching import tokens_by_step

# A tag this far below its token's best is as good as impossible, and lower could underflow.
LOWEST_EMISSION = -100.0

_TINY = 1e-300


class Chain:
    """Scores of moves `[from, to]`, and of first and last tags. Forbidden ones are -inf."""

    def __init__(self, transitions: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        self._scores = np.vstack([transitions, start, end]).astype(np.float64)
        self._weights = np.exp(self._scores)
        self._native = native.kernels()

    def decode(self, emissions: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, "Posterior"]:
        """Takes float32 `(tokens, tags)`. Returns the best paths, and the distribution of paths."""
        path, passes = np.empty(len(emissions), np.int32), np.empty((3, *emissions.shape))
        if self._native:
            tags = emissions.shape[1]
            self._native.decode(emissions, edges, self._scores, self._weights, path, passes, tags)
        elif steps := tokens_by_step(edges):
            lasts = edges[1:][np.diff(edges) > 0] - 1
            self._viterbi(emissions, steps, lasts, path)
            self._forward_backward(emissions, steps, lasts, passes)
        return path, Posterior(self._weights[:-2], passes)

    def n_best(self, emissions: np.ndarray, n: int) -> list[list[int]]:
        """Returns up to `n` allowed paths through one sentence's `(time, tags)`, best first."""
        transitions, (start, end) = self._scores[:-2], self._scores[-2:]
        scores = (start + emissions[0])[None]  # (rank, tag)
        tags = len(start)
        pointers = []
        for emission in emissions[1:]:
            arrivals = (scores[:, :, None] + transitions).reshape(-1, tags)
            pointers.append(np.argsort(-arrivals, axis=0, kind="stable")[:n].astype(np.int32))
            scores = np.take_along_axis(arrivals, pointers[-1], axis=0) + emission

        totals = (scores + end).ravel()
        states = np.argsort(-totals, kind="stable")[:n]
        trail = [states[np.isfinite(totals[states])]]
        for pointer in reversed(pointers):
            trail.append(pointer.ravel()[trail[-1]])
        return (np.array(trail[::-1]).T % tags).tolist()

    def _viterbi(
        self, emissions: np.ndarray, steps: list[np.ndarray], lasts: np.ndarray, path: np.ndarray
    ) -> None:
        transitions, (start, end) = self._scores[:-2], self._scores[-2:]
        best = np.ascontiguousarray(emissions.T, np.float64)  # so NumPy's inner loops are long
        best[:, steps[0]] += start[:, None]
        for tokens in steps[1:]:
            before = best.take(tokens - 1, axis=1)
            best[:, tokens] += (before[:, None] + transitions[:, :, None]).max(axis=0)
        path[lasts] = (best[:, lasts] + end[:, None]).argmax(axis=0)
        for tokens in reversed(steps[1:]):
            path[tokens - 1] = (best[:, tokens - 1] + transitions[:, path[tokens]]).argmax(axis=0)

    def _forward_backward(
        self, emissions: np.ndarray, steps: list[np.ndarray], lasts: np.ndarray, passes: np.ndarray
    ) -> None:
        moves, (start, end) = self._weights[:-2], self._weights[-2:]
        forward, backward, weights = passes
        shifted = emissions.astype(np.float64) - emissions.max(axis=-1, keepdims=True)
        np.exp(np.maximum(shifted, LOWEST_EMISSION), out=weights)
        reaching = start[None]
        for tokens in steps:
            arrived = reaching[: len(tokens)] * weights[tokens]
            total = arrived.sum(axis=1, keepdims=True)
            weights[tokens] /= total
            forward[tokens] = arrived = arrived / total
            reaching = arrived @ moves
        backward[lasts] = end / (forward[lasts] @ end)[:, None]
        for tokens in reversed(steps[1:]):
            backward[tokens - 1] = (weights[tokens] * backward[tokens]) @ moves.T
        weights *= backward


class Posterior:
    """The distribution over a batch's paths, from one scaled forward-backward pass."""

    def __init__(self, moves: np.ndarray, passes: np.ndarray) -> None:
        self._moves, self._passes = moves, passes
        self._forward, self._backward, self._onward = passes

    def of_text(self, start: int, end: int) -> "Posterior":
        return Posterior(self._moves, self._passes[:, start:end])

    def of_tags(self, tags: np.ndarray) -> np.ndarray:
        """Takes `(tokens, n)` tags, and returns the chance of each at its token."""
        at = (np.arange(len(tags))[:, None], tags)
        return self._forward[at] * self._backward[at]

    def of_runs(self, path: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Returns the chance of each run of a path's tags. Runs are in order and within a text."""
        if not len(starts):
            return np.empty(0)
        at = (np.arange(len(path)), path)
        backward = self._backward[at]
        factors = np.ones(len(path) + 1)  # each tag's chance, given the one before
        onward = self._moves[path[:-1], path[1:]] * self._onward[at][1:]
        factors[1:-1] = np.minimum(onward, backward[:-1]) / np.maximum(backward[:-1], _TINY)
        factors[starts] = np.minimum(self._forward[starts, path[starts]] * backward[starts], 1)
        cuts = np.empty(2 * len(starts), np.intp)
        cuts[::2], cuts[1::2] = starts, stops
        return np.multiply.reduceat(factors, cuts)[::2]

    def of_moves(self, tokens: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Returns the chance of reaching each token in any of its `targets`, from its `sources`."""
        tokens, sources, targets = tokens[:, None, None], sources[:, :, None], targets[:, None]
        reaching = self._forward[tokens - 1, sources] * self._moves[sources, targets]
        return (reaching * self._onward[tokens, targets]).sum(axis=(1, 2))
