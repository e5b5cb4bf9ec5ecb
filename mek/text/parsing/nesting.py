"""Entities that overlap. Tags hold the longest, and an example's `inner` has the others."""

import bisect
import dataclasses
from collections.abc import Iterable, Iterator

from mek.text.examples import Example
from mek.text.parsing.input_file import InputFile, quote
from mek.text.schemes import Span, spans_from_tags


def outer_and_inner(spans: Iterable[Span]) -> tuple[list[Span], list[Span]]:
    """Of spans that overlap, the longest is outer, or of equals the first given."""
    outer: list[Span] = []
    inner = []
    for span in sorted(dict.fromkeys(spans), key=lambda one: one.start - one.end):
        place = bisect.bisect(outer, span)
        if any(overlap(span, other) for other in outer[max(place - 1, 0) : place + 1]):
            inner.append(span)
        else:
            outer.insert(place, span)
    return outer, inner


def in_levels(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Yields the outer spans, then the outer ones of the rest, and so on."""
    rest = list(spans)
    while rest:
        level, rest = outer_and_inner(rest)
        yield level


def overlap(first: Span, second: Span) -> bool:
    return first.start < second.end and second.start < first.end


def entities_of(example: Example, scheme: str) -> list[Span]:
    return [*spans_from_tags(example.tags or [], scheme), *example.inner]


def unless_overlaps_are_lost(source: InputFile, examples: list[Example]) -> list[Example]:
    """Drops the inner entities, with a warning, if the task cannot learn them."""
    if source.keeps_overlaps or not (nested := [one for one in examples if one.inner]):
        return examples
    (start, end, _), tokens = nested[0].inner[0], nested[0].tokens or []
    lost = sum(len(one.inner) for one in nested)
    problem = describe_overlaps(lost, " ".join(tokens[start:end]))
    source.warn_of_lines([one.line for one in nested], problem)
    return [dataclasses.replace(one, inner=()) for one in examples]


def describe_overlaps(count: int, first: str) -> str:
    spans = f"{count:,} spans, such as" if count > 1 else "the span"
    return (
        f"skipped {spans} {quote(first)}, which overlaps one at least as long. To keep those, "
        "use `mek train spans`"
    )
