"""Scores entities that may overlap: all together, and the outer and the inner ones apart."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

from mek.tasks.tagger.entities import Compared, score_apart
from mek.text.corpus import Example
from mek.text.parsing.nesting import outer_and_inner
from mek.text.schemes import Span
from mek.text.scoring import score_extents


def score_spans(compared: Sequence[Compared]) -> dict[str, Any]:
    gold = [_by_extent(one.gold, one.predicted) for one in compared]
    predicted = [_by_extent(one.predicted, one.gold) for one in compared]
    return score_extents(gold, predicted) | score_apart(compared, _outer, "outer", "inner")


def _outer(example: Example, spans: Collection[Span]) -> set[Span]:
    """Of two with one extent, the data says which is inner."""
    inner = set(example.inner)
    return set(outer_and_inner(sorted(spans, key=lambda one: (one in inner, one)))[0])


def _by_extent(spans: Collection[Span], others: Collection[Span]) -> dict[Hashable, str]:
    """An extent may have several labels. The right ones pair off, and the wrong ones in order."""
    numbers: dict[Any, Iterator[int]] = defaultdict(itertools.count)
    return {
        one if one in others else (*one[:2], next(numbers[one[:2]])): one.label
        for one in sorted(spans)
    }
