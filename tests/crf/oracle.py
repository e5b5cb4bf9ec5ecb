"""Slow and obvious answers in float64, which share no code with `mek.crf`."""

import itertools
from typing import NamedTuple

import keras
import numpy as np
import pytest

BACKEND = keras.config.backend()
EVERY_MASK = np.array(list(itertools.product([True, False], repeat=4)))

if BACKEND == "jax":
    import jax

    jax.config.update("jax_disable_most_optimizations", True)  # compiling is what takes the time

tensorflow_only = pytest.mark.skipif(BACKEND != "tensorflow", reason="tests TensorFlow's own path")
not_on_jax = pytest.mark.skipif(BACKEND == "jax", reason="compiles for long, to repeat other tests")
logsumexp = np.logaddexp.reduce


class Problem(NamedTuple):
    """The arguments of `mek.crf.pack`."""

    emissions: np.ndarray
    transitions: np.ndarray
    start: np.ndarray
    end: np.ndarray
    mask: np.ndarray


def random_problem(seed, scale=1.0, mask=EVERY_MASK, tags=3, constrained=False):
    random = np.random.default_rng(seed)
    shapes = [(*mask.shape, tags), (tags, tags), (tags,), (tags,)]
    parts = [random.uniform(-scale, scale, shape).astype("float32") for shape in shapes]
    if constrained:
        parts[1][0, 2] = parts[1][1, 1] = parts[2][2] = parts[3][1] = -np.inf
    return Problem(*parts, mask)


def path_score(problem, row, path):
    """Scores a path over the unmasked tokens of one sentence."""
    if len(path) == 0:
        return 0.0
    emissions = problem.emissions[row][problem.mask[row]]
    terms = [problem.start[path[0]], problem.end[path[-1]]]
    terms += [emissions[token, tag] for token, tag in enumerate(path)]
    terms += [problem.transitions[move] for move in itertools.pairwise(path)]
    return sum(map(float, terms))


class Enumeration(NamedTuple):
    paths: np.ndarray  # (paths, time), -1 where masked; the allowed ones, best first
    log_probabilities: np.ndarray
    log_partition: float

    def log_probability(self, bitmap):
        fits = [all(tag < 0 or bitmap[at, tag] for at, tag in enumerate(p)) for p in self.paths]
        return logsumexp(self.log_probabilities[fits])

    def marginals(self, tags):
        one_hot = self.paths[:, :, None] == np.arange(tags)
        return np.einsum("p,ptk->tk", np.exp(self.log_probabilities), one_hot)

    def entropy(self):
        return -np.exp(self.log_probabilities) @ self.log_probabilities


def enumerate_paths(problem):
    """Scores every path of every sentence."""
    found = []
    for row, mask in enumerate(problem.mask):
        choices = list(itertools.product(range(len(problem.start)), repeat=mask.sum()))
        scores = np.array([path_score(problem, row, path) for path in choices])
        paths = np.full((len(choices), len(mask)), -1)
        paths[:, mask] = choices
        order = np.argsort(-scores)[: np.isfinite(scores).sum()]
        found.append(
            Enumeration(paths[order], scores[order] - logsumexp(scores), logsumexp(scores))
        )
    return found


def recurse(problem, row, reduce=logsumexp):
    """The textbook recursion, for sentences too long to enumerate. Returns the total."""
    return reduce(forward_scores(problem, row, reduce)[-1] + problem.end)


def forward_scores(problem, row, reduce=logsumexp):
    emissions = problem.emissions[row][problem.mask[row]].astype(float)
    scores = [problem.start + emissions[0]]
    for emission in emissions[1:]:
        scores.append(reduce(scores[-1][:, None] + problem.transitions, axis=0) + emission)
    return np.array(scores)


def long_marginals(problem, row):
    emissions, transitions, start, end, mask = problem
    mirrored = Problem(emissions[:, ::-1], transitions.T, end, start, mask[:, ::-1])
    both = forward_scores(problem, row) + forward_scores(mirrored, row)[::-1]
    return np.exp(both - emissions[row][mask[row]] - recurse(problem, row))


def numerical_gradients(function, problem, step=1e-4):
    """Central differences of `function(problem)` for each of the four kinds of score."""
    parts = [part.astype(float) for part in problem[:4]]
    gradients = [np.zeros(part.shape) for part in parts]
    for part, gradient in zip(parts, gradients, strict=True):
        for index in zip(*np.nonzero(np.isfinite(part)), strict=True):
            middle = part[index]
            for sign in (1, -1):
                part[index] = middle + sign * step
                gradient[index] += sign * function(Problem(*parts, problem.mask)) / (2 * step)
            part[index] = middle
    return gradients


def gradients(function, *arrays):
    """Differentiates the sum of `function(*tensors)` the backend's own way."""
    tensors = [keras.ops.convert_to_tensor(array, "float32") for array in arrays]
    if BACKEND == "jax":
        found = jax.grad(lambda parts: function(*parts).sum())(tensors)
    elif BACKEND == "torch":
        import torch

        tensors = [tensor.clone().requires_grad_() for tensor in tensors]
        found = torch.autograd.grad(function(*tensors).sum(), tensors, materialize_grads=True)
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(tensors)
            value = function(*tensors)
        found = map(
            tf.convert_to_tensor, tape.gradient(value, tensors, unconnected_gradients="zero")
        )
    return [numpy(gradient) for gradient in found]


def numpy(tensor):
    return keras.ops.convert_to_numpy(tensor)


def run_as_graph(function, *arrays):
    """Calls a function that returns tensors. Eager TensorFlow is slow over thousands of steps."""
    if BACKEND == "tensorflow":
        import tensorflow as tf

        function = tf.function(function, autograph=False)
    return [numpy(part) for part in function(*map(keras.ops.convert_to_tensor, arrays))]
