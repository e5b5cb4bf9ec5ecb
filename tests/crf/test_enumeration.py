"""Every quantity against all paths of small problems, under every mask of four tokens."""

import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

from mek import crf
from tests.crf import oracle
from tests.crf.oracle import EVERY_MASK, enumerate_paths, numpy, random_problem

# The size of scores, on both sides of where scaled probabilities give out, and whether moves are
# forbidden.
CASES = [(2, False), (2, True), (15, True), (40, False), (1000, False), (1000, True)]


@pytest.fixture(scope="module", params=CASES, ids=str)
def case(request):
    scale, constrained = request.param
    problem = random_problem(scale + constrained, scale, constrained=constrained)
    emissions = np.where(problem.mask[..., None], problem.emissions, np.nan)
    output = numpy(crf.pack(emissions, *problem[1:]))
    return output, enumerate_paths(problem), 1e-5 + 1e-6 * scale


def random_labels(kind):
    random = np.random.default_rng(0)
    ids = random.integers(-1 if kind == "some unknown" else 0, 3, EVERY_MASK.shape)
    bitmap = (ids[..., None] == np.arange(3)) | (ids[..., None] < 0)
    if kind == "bitmap":
        bitmap |= random.random(bitmap.shape) < 0.4
        return bitmap & EVERY_MASK[..., None], bitmap
    return np.where(EVERY_MASK, ids, random.choice([-1, 0, 99], ids.shape)), bitmap


def test_log_partition(case):
    output, truth, tolerance = case
    assert_allclose(crf.log_partition(output), [row.log_partition for row in truth], atol=tolerance)


@pytest.mark.parametrize("kind", ["known", "some unknown", "bitmap"])
def test_log_likelihood(case, kind):
    output, truth, tolerance = case
    labels, bitmap = random_labels(kind)
    expected = [row.log_probability(allowed) for row, allowed in zip(truth, bitmap, strict=True)]
    found = crf.log_likelihood(output, labels)
    assert_allclose(found, expected, atol=tolerance, rtol=1e-6)
    assert (found <= 0).all()


def test_decode(case):
    output, truth, _ = case
    assert_array_equal(crf.decode(output), [row.paths[0] for row in truth])


def test_n_best(case):
    output, truth, tolerance = case
    tags, log_probabilities = crf.n_best(output, 5)
    for index, row in enumerate(truth):
        count = min(5, len(row.paths))
        assert_array_equal(tags[index, :count], row.paths[:count])
        assert_allclose(
            log_probabilities[index, :count], row.log_probabilities[:count], atol=tolerance
        )
        assert (tags[index, count:] == -1).all()
        assert (log_probabilities[index, count:] == -np.inf).all()


def test_marginals(case):
    output, truth, tolerance = case
    assert_allclose(crf.marginals(output), [row.marginals(3) for row in truth], atol=tolerance)


def test_entropy(case):
    output, truth, tolerance = case
    assert_allclose(crf.entropy(output), [row.entropy() for row in truth], atol=tolerance)


def test_samples_follow_the_distribution(case):
    output, truth, _ = case
    for row, drawn in zip(truth, crf.sample(output, 4000, seed=0), strict=True):
        counts = (drawn[:, None] == row.paths).all(axis=-1).sum(axis=0)
        assert counts.sum() == 4000, "a forbidden path was drawn"
        assert_allclose(counts / 4000, np.exp(row.log_probabilities), atol=0.035)


def test_a_seed_fixes_the_samples():
    output = numpy(crf.pack(*random_problem(0)))
    first, again, other = (crf.sample(output, 4000, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize("kind", ["some unknown", "bitmap"])
def test_restricting_tokens_leaves_the_paths_that_fit(kind):
    problem = random_problem(0)
    labels, bitmap = random_labels(kind)
    truth = enumerate_paths(
        problem._replace(emissions=np.where(bitmap, problem.emissions, -np.inf))
    )
    output = crf.restrict(numpy(crf.pack(*problem)), labels)
    assert_array_equal(crf.decode(output), [row.paths[0] for row in truth])
    assert_allclose(crf.marginals(output), [row.marginals(3) for row in truth], atol=1e-5)


GRADIENT_MASK = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 0], [0, 0, 0]], bool)
KNOWN = np.array([[1, 2, 0], [0, 2, 0], [2, 0, 1], [1, 1, 1]])
PARTIAL = np.array([[1, -1, 0], [-1, 2, 0], [2, 0, 1], [1, 1, 1]])
WEIGHTS = np.array([1.0, -2.0, 0.5, 3.0], "float32")


def bitmap_of(ids):
    return (ids[..., None] == np.arange(3)) | (ids[..., None] < 0)


QUANTITIES = {
    "log_partition": (crf.log_partition, lambda row, _: row.log_partition),
    "known": (
        lambda output: crf.log_likelihood(output, KNOWN),
        lambda row, index: row.log_probability(bitmap_of(KNOWN[index])),
    ),
    "partial": (
        lambda output: crf.log_likelihood(output, PARTIAL),
        lambda row, index: row.log_probability(bitmap_of(PARTIAL[index])),
    ),
    "entropy": (crf.entropy, lambda row, _: row.entropy()),
    "marginals": (
        lambda output: crf.marginals(output)[:, 2, 0],
        lambda row, _: row.marginals(3)[2, 0],
    ),
}


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("shift", [0, 300], ids=["scaled", "log space"])
def test_gradients_match_numerical_ones(quantity, shift):
    ours, theirs = QUANTITIES[quantity]
    problem = random_problem(1, 2, GRADIENT_MASK, constrained=True)
    problem.emissions[:, 0, 2] += shift  # a tag that cannot come first: its rivals underflow

    found = oracle.gradients(
        lambda *parts: ours(crf.pack(*parts, problem.mask)) * ops.convert_to_tensor(WEIGHTS),
        *problem[:4],
    )
    expected = oracle.numerical_gradients(
        lambda nearby: (
            WEIGHTS @ [theirs(row, at) for at, row in enumerate(enumerate_paths(nearby))]
        ),
        problem,
    )
    for ours_part, their_part in zip(found, expected, strict=True):
        assert_allclose(ours_part, their_part, atol=2e-4)
