"""Prediction's CRF, compiled and in NumPy, against enumeration of every path."""

import itertools
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mek.runtime.chain import Chain
from mek.runtime.tag_set import TagSet
from mek.text.schemes import allowed_moves, convert_tags, spans_from_tags

EDGES = np.cumsum([0, 3, 4, 0, 1, 3])

pytestmark = pytest.mark.usefixtures("each_kind_of_kernels")


def random_case(tags, seed):
    random = np.random.default_rng(seed)
    allowed = allowed_moves(tags.names, tags.learnt_scheme)
    scores = (np.where(ok, random.normal(size=ok.shape), -np.inf) for ok in allowed)
    chain = SimpleNamespace(**dict(zip(("transitions", "start", "end"), scores, strict=True)))
    return chain, random.normal(0, 2, (EDGES[-1], len(tags.names))).astype("float32")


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


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("labels", [["X", "Y"], ["_", "Y"]])
@pytest.mark.parametrize("scheme", ["iob1", "bio", "iobes", "bilou", "plain"])
def test_paths_and_confidences_in_the_users_scheme(scheme, labels, seed):
    tags = TagSet(labels, scheme)
    scores, emissions = random_case(tags, seed)
    chain = Chain(**vars(scores))
    path, posterior = chain.decode(emissions, EDGES)
    paths, counts, _ = chain.n_best(emissions, EDGES, 7)
    names, confidences = tags.user_tags(path, EDGES), tags.confidences(posterior, path, EDGES)
    starts, stops, found = tags.spans(path)
    chances = posterior.of_runs(path, starts, stops)
    spans = dict(zip(zip(starts, stops, found, strict=True), chances, strict=True))

    def events(path, start):
        user = convert_tags([tags.names[tag] for tag in path], tags.learnt_scheme, scheme)
        marked = [(start + s.start, start + s.end, s.label) for s in spans_from_tags(user, scheme)]
        return list(enumerate(user, start)), marked

    for start, end in itertools.pairwise(np.unique(EDGES)):
        probabilities = every_path(scores, emissions[start:end])
        ranked = [list(path) for path in probabilities]
        assert path[start:end].tolist() == ranked[0]
        count = counts[EDGES.searchsorted(start, "right") - 1]
        assert paths[:count, start:end].tolist() == ranked[:7]

        chance = defaultdict(float)
        for other, probability in probabilities.items():
            for event in itertools.chain(*events(other, start)):
                chance[event] += probability
        tagged, marked = events(ranked[0], start)
        assert list(enumerate(names))[start:end] == tagged
        assert_allclose(confidences[start:end], [chance[event] for event in tagged])
        assert_allclose([spans.pop(span) for span in marked], [chance[span] for span in marked])
    assert not spans


def test_the_posterior_alone_gives_each_tags_chance():
    scores, emissions = random_case(TagSet(["X", "Y"], "bio"), 0)
    chances = np.zeros(emissions.shape)
    for start, end in itertools.pairwise(np.unique(EDGES)):
        for path, probability in every_path(scores, emissions[start:end]).items():
            chances[range(start, end), path] += probability
    assert_allclose(Chain(**vars(scores)).posterior(emissions, EDGES).of_every_tag(), chances)


def test_the_first_of_n_best_is_the_best_path_though_all_paths_tie():
    chain = Chain(np.zeros((3, 3)), np.zeros(3), np.zeros(3))
    emissions = np.zeros((EDGES[-1], 3), "float32")
    paths, counts, _ = chain.n_best(emissions, EDGES, 10**9)
    assert paths[0].tolist() == chain.decode(emissions, EDGES)[0].tolist()
    assert counts.tolist() == [27, 81, 1, 3, 27]
    assert len(np.unique(paths[:, 3:7], axis=0)) == 81


def test_long_sentences_with_large_scores_stay_finite():
    scores, _ = random_case(TagSet(["X", "Y"], "bio"), 0)
    emissions = np.random.default_rng(0).normal(0, 1000, (5000, 9)).astype("float32")
    _, posterior = Chain(**vars(scores)).decode(emissions, np.array([0, 5000]))
    assert_allclose(posterior.of_tags(np.arange(9)[None].repeat(5000, 0)).sum(axis=1), 1, atol=1e-6)
