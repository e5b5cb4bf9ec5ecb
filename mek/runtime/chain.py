"""A CRF's best paths and probabilities, for a batch whose texts lie end to end between `edges`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mek import native
from mek.runtime.batching import tokens_by_step

# A tag this far below its token's best is as good as impossible, and lower could underflow.
LOWEST_EMISSION = -100.0

_TINY = 1e-300
_MOST_SUMS = 1 << 22  # that NumPy's Viterbi holds at once


class Chain:
    """Scores of moves `[from, to]`, and of first and last tags. Forbidden ones are -inf."""

    def __init__(self, transitions: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        self._scores = np.vstack([transitions, start, end]).astype(np.float64)
        self._weights = np.exp(self._scores)
        self._native = native.kernels()

    def to_lists(self) -> list[Any]:
        """Returns the arguments that make this chain."""
        return [self._scores[:-2].tolist(), *self._scores[-2:].tolist()]

    def decode(self, emissions: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, "Posterior"]:
        """Takes float32 `(tokens, tags)`. Returns the best paths, and the distribution of paths."""
        path, passes = self._run(emissions, edges, planes=3)
        return path, Posterior(self._weights[:-2], passes)

    def posterior(self, emissions: np.ndarray, edges: np.ndarray) -> "Posterior":
        """Quicker than `decode`, since it finds no best path."""
        _, passes = self._run(emissions, edges, planes=3, finds_path=False)
        return Posterior(self._weights[:-2], passes)

    def n_best(
        self, emissions: np.ndarray, edges: np.ndarray, n: int
    ) -> tuple[np.ndarray, np.ndarray, "Posterior"]:
        """Returns `(ranks, tokens)` paths, how many of the ranks each text has, and the posterior.

        Viterbi's scores tell just how well any ending can be completed. So a search from the end
        that keeps the `n` best endings is exact, and takes `n * tags` sums a token.
        """
        path, passes = self._run(emissions, edges, planes=4)
        best, tags = passes[3], emissions.shape[1]
        into = np.vstack([self._scores[:-2].T, self._scores[-1]])  # the last row is into the end
        steps = tokens_by_step(edges, backwards=True)
        following = np.full((len(edges) - 1, 1), tags)
        gaps = np.zeros(following.shape)  # how far each ending's best path is behind the best
        kept = []
        for tokens in steps:
            arrivals = best[tokens, None] + into[following[: len(tokens)]]
            with np.errstate(invalid="ignore"):  # NaN marks a forbidden path too
                behind = arrivals.max(axis=2, keepdims=True) - arrivals
            behind = (behind + gaps[: len(tokens), :, None]).reshape(len(tokens), -1)
            chosen, gaps = _smallest(behind, n, first=path[tokens])
            parents, following = np.divmod(chosen, tags)
            kept.append((parents, following, np.isfinite(gaps).sum(axis=1)))
        paths, counts = _trace(path, steps, kept)
        by_text = np.ones(len(edges) - 1, int)
        by_text[np.argsort(-np.diff(edges), kind="stable")[: len(counts)]] = counts
        return paths, by_text, Posterior(self._weights[:-2], passes[:3])

    def _run(
        self, emissions: np.ndarray, edges: np.ndarray, planes: int, finds_path: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the best paths, and the posterior's three arrays. A fourth has Viterbi scores."""
        path = np.empty(len(emissions) if finds_path else 0, np.int32)
        passes = np.empty((planes, *emissions.shape))
        if self._native:
            tags = emissions.shape[1]
            self._native.decode(emissions, edges, self._scores, self._weights, path, passes, tags)
        elif steps := tokens_by_step(edges):
            lasts = edges[1:][np.diff(edges) > 0] - 1
            if finds_path:
                passes[3:] = self._viterbi(emissions, steps, lasts, path)
            self._forward_backward(emissions, steps, lasts, passes[:3])
        return path, passes

    def _viterbi(
        self, emissions: np.ndarray, steps: list[np.ndarray], lasts: np.ndarray, path: np.ndarray
    ) -> np.ndarray:
        transitions, (start, end) = self._scores[:-2], self._scores[-2:]
        best = np.ascontiguousarray(emissions.T, np.float64)  # so NumPy's inner loops are long
        best[:, steps[0]] += start[:, None]
        at_once = max(1, _MOST_SUMS // transitions.size)
        for step in steps[1:]:
            for first in range(0, len(step), at_once):
                tokens = step[first : first + at_once]
                before = best.take(tokens - 1, axis=1)
                best[:, tokens] += (before[:, None] + transitions[:, :, None]).max(axis=0)
        path[lasts] = (best[:, lasts] + end[:, None]).argmax(axis=0)
        for tokens in reversed(steps[1:]):
            path[tokens - 1] = (best[:, tokens - 1] + transitions[:, path[tokens]]).argmax(axis=0)
        return best.T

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


def _smallest(values: np.ndarray, n: int, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the places and values of each row's `n` least, in order. `first` wins any tie."""
    rows = np.arange(len(values))[:, None]
    values[rows[:, 0], first] = -1
    n = min(n, np.isfinite(values).sum(axis=1).max())
    places = values.argpartition(n - 1, axis=1)[:, :n]
    places = places[rows, values[rows, places].argsort(axis=1)]
    return places, np.maximum(values[rows, places], 0)


def _trace(
    path: np.ndarray, steps: list[np.ndarray], kept: Sequence[tuple[np.ndarray, ...]]
) -> tuple[np.ndarray, np.ndarray]:
    """Backtracks the n best paths. Texts are sorted longest first."""
    width = max((parents.shape[1] for parents, *_ in kept), default=1)
    paths = np.tile(path, (width, 1))
    counts = np.zeros(len(steps[0]) if steps else 0, int)
    at, begun = np.zeros((len(counts), width), int), 0
    for tokens, (parents, tags, found) in zip(reversed(steps), reversed(kept), strict=True):
        if begun < len(tokens):
            counts[begun : len(tokens)] = found[begun:]
            # A rank that a text lacks repeats its last path.
            at[begun : len(tokens)] = np.minimum(np.arange(width), found[begun:, None] - 1)
            begun = len(tokens)
        places = np.arange(begun)[:, None], at[:begun]
        paths[:, tokens] = tags[places].T
        at[:begun] = parents[places]
    return paths, counts


class Posterior:
    """The distribution over a batch's paths, from one scaled forward-backward pass."""

    def __init__(self, moves: np.ndarray, passes: np.ndarray) -> None:
        self._moves = moves
        self._forward, self._backward, self._onward = passes

    def of_every_tag(self) -> np.ndarray:
        return self._forward * self._backward

    def of_tags(self, tags: np.ndarray) -> np.ndarray:
        """Takes `(tokens, n)` tags, and returns the chance of each at its token."""
        at = (np.arange(len(tags))[:, None], tags)
        return self._forward[at] * self._backward[at]

    def of_next(self, places: np.ndarray, tags: np.ndarray, following: np.ndarray) -> np.ndarray:
        """Returns the chance of each `following` tag, given the tag at the place before it."""
        onward = self._moves[tags, following] * self._onward[places + 1, following]
        return onward / np.maximum(self._backward[places, tags], _TINY)

    def of_runs(self, path: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Returns the chance of each run of a path's tags. Runs are in order and within a text."""
        if not len(starts):
            return np.empty(0)
        cuts = np.empty(2 * len(starts), np.intp)
        cuts[::2], cuts[1::2] = starts, stops
        return np.multiply.reduceat(self.of_steps(path, starts), cuts)[::2]

    def of_steps(self, path: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Returns each tag's chance given the one before, or at `starts` alone; and then a 1."""
        at = (np.arange(len(path)), path)
        backward = self._backward[at]
        factors = np.ones(len(path) + 1)
        onward = self._moves[path[:-1], path[1:]] * self._onward[at][1:]
        factors[1:-1] = np.minimum(onward, backward[:-1]) / np.maximum(backward[:-1], _TINY)
        factors[starts] = np.minimum(self._forward[starts, path[starts]] * backward[starts], 1)
        return factors

    def count_moves(self, first: int, stop: int) -> np.ndarray:
        """Returns how often a text is expected to make each move."""
        return self._forward[first : stop - 1].T @ self._onward[first + 1 : stop] * self._moves

    def of_moves(self, tokens: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Returns the chance of reaching each token in any of its `targets`, from its `sources`."""
        tokens, sources, targets = tokens[:, None, None], sources[:, :, None], targets[:, None]
        reaching = self._forward[tokens - 1, sources] * self._moves[sources, targets]
        return (reaching * self._onward[tokens, targets]).sum(axis=(1, 2))
