"""The NumPy CRF against enumeration of every path."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mek.runtime.chain import Chain, Posterior
from mek.runtime.tag_set import TagSet
from mek.text.schemes import allowed_moves

LENGTHS = np.array([4, 3, 3, 1])


def random_case(tags, seed):
    random = np.random.default_rng(seed)
    allowed = allowed_moves(tags.names, tags.learnt_scheme)
    chain = Chain(*(np.where(ok, random.normal(size=ok.shape), -np.inf) for ok in allowed))
    return chain, random.normal(0, 2, (4, 4, len(tags.names))).astype("float32")


def every_path(chain, emissions):
    """Returns the probability of each allowed path, the likeliest first."""
    weights = {}
    for path in itertools.product(range(emissions.shape[1]), repeat=len(emissions)):
        score = chain.start[path[0]] + chain.end[path[-1]]
        score += sum(chain.transitions[move] for move in itertools.pairwise(path))
        if score > -np.inf:
            weights[path] = np.exp(score + sum(map(float, emissions[range(len(path)), path])))
    total = sum(weights.values())
    return {path: weights[path] / total for path in sorted(weights, key=weights.get, reverse=True)}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scheme", ["iob1", "bio", "iobes", "bilou", "plain"])
def test_paths_and_confidences_in_the_users_scheme(scheme, seed):
    tags = TagSet(["X", "Y"], scheme)
    chain, emissions = random_case(tags, seed)
    paths = chain.best_paths(emissions, LENGTHS)
    posterior = Posterior(chain, emissions, LENGTHS)
    confidences = tags.confidences(posterior, paths)
    alone, running = posterior.along(paths, np.arange(4))

    for row, length in enumerate(LENGTHS):
        probabilities = every_path(chain, emissions[:length, row])
        ranked = [list(path) for path in probabilities]
        assert paths[:length, row].tolist() == ranked[0]
        assert chain.n_best(emissions[:length, row], 7) == ranked[:7]

        chance = defaultdict(float)
        for path, probability in probabilities.items():
            names, spans = tags.decode(path)
            for event in (*enumerate(names), *spans):
                chance[event] += probability
        names, spans = tags.decode(ranked[0])
        assert_allclose(confidences[:length, row], [chance[at] for at in enumerate(names)])
        for span in spans:
            log = alone[span.start, row] + running[span.end - 1, row] - running[span.start, row]
            assert np.exp(log) == pytest.approx(chance[span])


def test_long_sentences_with_large_scores_stay_finite():
    tags = TagSet(["X", "Y"], "bio")
    chain, _ = random_case(tags, 0)
    emissions = np.random.default_rng(0).normal(0, 1000, (5000, 1, 9)).astype("float32")
    marginals = Posterior(chain, emissions, np.array([5000])).marginals
    assert_allclose(marginals.sum(axis=-1), 1, atol=1e-6)
