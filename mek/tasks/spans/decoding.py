"""Chooses entities by their probability over all levels.

An entity's level depends on whether a longer one is around it. When the model is unsure of that, no
level's best path has the entity, though the levels together are sure of it.
"""

from collections import defaultdict
from collections.abc import Sequence

from mek.runtime.chain import Posterior
from mek.runtime.tag_set import TagSet
from mek.text.parsing.nesting import outer_and_inner
from mek.text.schemes import Span

# A guess raises F1 if its chance is over half of F1 (Lipton et al., 2014).
_LEAST_CHANCE = 0.3
_LEAST_IN_A_LEVEL = 0.02


def summed_chances(
    tag_set: TagSet, levels: Sequence[Posterior]
) -> tuple[dict[Span, float], dict[Span, float]]:
    """Returns each span's chance over all levels, which is 0 by default; and in the first."""
    by_level = [tag_set.likely_spans(one, _LEAST_IN_A_LEVEL) for one in levels]
    totals: dict[Span, float] = defaultdict(float)
    for level in by_level:
        for span, chance in level.items():
            totals[span] += chance
    return totals, by_level[0]


def choose_entities(
    tag_set: TagSet, levels: Sequence[Posterior]
) -> tuple[dict[Span, float], list[Span]]:
    """Returns each entity's chance, with the longer first at each start; and the outer ones."""
    totals, outermost = summed_chances(tag_set, levels)
    likely = [span for span, chance in totals.items() if chance > _LEAST_CHANCE]
    likely.sort(key=lambda span: (span.start, -span.end, -outermost.get(span, 0)))
    beaten = _beaten(likely, totals)
    chosen = {span: min(totals[span], 1.0) for span in likely if span not in beaten}
    return chosen, outer_and_inner(chosen)[0]


def _beaten(spans: list[Span], chances: dict[Span, float]) -> set[Span]:
    """Two that overlap may be rival guesses, unless their chances add up to more than 1."""
    beaten, open_spans = set(), list[Span]()
    for span in spans:
        open_spans = [other for other in open_spans if other.end > span.start]
        rivals = (other for other in open_spans if chances[span] + chances[other] <= 1)
        beaten |= {min(span, other, key=chances.__getitem__) for other in rivals}
        open_spans.append(span)
    return beaten
