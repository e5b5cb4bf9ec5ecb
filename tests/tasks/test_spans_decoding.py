import itertools
from collections import Counter

import numpy as np
import pytest

from mek.crf.constraints import build_constraints
from mek.runtime.chain import Chain
from mek.runtime.tag_set import TagSet
from mek.tasks.spans.calibration import shared_scale
from mek.tasks.spans.decoding import choose_entities
from mek.text.corpus import Example
from mek.text.schemes import Span, spans_from_tags

TAGS = TagSet(["A", "_"], "bio")
ALLOWED = build_constraints(TAGS.names, "iobes")


def test_the_chance_of_each_span_is_that_of_enumeration():
    chance, edges = np.random.default_rng(0), np.array([0, 4, 4, 5, 8])
    moves, start, end = (np.where(one, chance.normal(size=one.shape), -np.inf) for one in ALLOWED)
    emissions = chance.normal(size=(8, len(TAGS.names))).astype(np.float32)
    wanted = Counter()
    for first, stop in [(0, 4), (4, 5), (5, 8)]:
        paths = np.array([*itertools.product(range(len(TAGS.names)), repeat=stop - first)])
        scores = emissions[range(first, stop), paths].sum(axis=1) + start[paths[:, 0]]
        weights = np.exp(
            scores + moves[paths[:, :-1], paths[:, 1:]].sum(axis=1) + end[paths[:, -1]]
        )
        for path, weight in zip(paths[weights > 0], weights[weights > 0], strict=True):
            for a, b, label in spans_from_tags([TAGS.names[at] for at in path], "iobes"):
                wanted[Span(first + a, first + b, label)] += weight / weights.sum()

    _, posterior = Chain(moves, start, end).decode(emissions, edges)
    for least in (0, 0.1):
        above = {span: one for span, one in wanted.items() if one > least}
        assert TAGS.likely_spans(posterior, least) == pytest.approx(above, rel=1e-4)


def chosen(monkeypatch, *levels):
    monkeypatch.setattr(TAGS, "likely_spans", lambda level, _: level)
    return choose_entities(TAGS, levels)


SHORT, LONG, OTHER = Span(1, 2, "A"), Span(0, 2, "A"), Span(1, 2, "_")


def test_an_entity_that_no_level_is_sure_of_is_found(monkeypatch):
    found, outer = chosen(monkeypatch, {LONG: 0.25, SHORT: 0.25}, {SHORT: 0.25})
    assert (found, outer) == ({SHORT: 0.5}, [SHORT])


def test_of_rival_guesses_only_the_likelier_is_given(monkeypatch):
    assert list(chosen(monkeypatch, {LONG: 0.4, SHORT: 0.5}, {})[0]) == [SHORT]
    assert list(chosen(monkeypatch, {LONG: 0.4, SHORT: 0.5}, {SHORT: 0.4})[0]) == [LONG, SHORT]


def test_of_two_with_one_extent_the_first_levels_is_outer(monkeypatch):
    assert chosen(monkeypatch, {SHORT: 0.1, OTHER: 0.8}, {SHORT: 0.8})[1] == [OTHER]


@pytest.mark.parametrize("excess", [1, 2])
def test_calibration_finds_the_true_chance_of_an_entity_at_any_level(excess):
    """Each level gives a one-word entity 0.4, and it is there 8 times in 10, always outermost."""
    names, parts = ("crf", "crf1"), ("transitions", "start", "end")
    chain = {part: np.where(one, 0.0, -np.inf) for part, one in zip(parts, ALLOWED, strict=True)}
    chances = [{"O": 0.6, "S-A": 0.4}.get(name, 1e-30) for name in TAGS.names]
    emissions = [dict.fromkeys(names, excess * np.log([chances]))] * 4000
    gold = [["B-A"]] * 3200 + [["O"]] * 800
    found = shared_scale(TAGS, dict.fromkeys(names, chain), [Example(1)] * 4000, gold, emissions)
    assert found == pytest.approx(1 / excess, rel=0.15)
