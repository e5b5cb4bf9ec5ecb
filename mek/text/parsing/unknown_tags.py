"""Partly labelled data, in which some tokens carry a mark in place of a tag."""

import dataclasses
from collections.abc import Iterator

from mek.text.examples import Example, ReadOptions
from mek.text.schemes import OUTSIDE, UNKNOWN_MARK, is_span_tag


def mark_unknown(examples: list[Example], options: ReadOptions) -> list[Example]:
    """Moves marked tokens to `unknown`. Among plain tags, `?` is a mark only if a flag says so."""
    mark = options.unknown_tag or UNKNOWN_MARK
    tags = {tag for example in examples for tag in example.tags or ()}
    others = tags - {mark, OUTSIDE}
    among_spans = options.scheme != "plain" and 2 * sum(map(is_span_tag, others)) >= len(others)
    if mark not in tags or not (options.unknown_tag or among_spans):
        return examples
    return [
        dataclasses.replace(
            example,
            tags=[OUTSIDE if tag == mark else tag for tag in example.tags or ()],
            unknown=example.unknown.union(
                at for at, tag in enumerate(example.tags or ()) if tag == mark
            ),
        )
        for example in examples
    ]


def only_entities_known(example: Example) -> Example:
    """Marks every token outside an entity as unknown."""
    unknown = frozenset(at for at, tag in enumerate(example.tags or ()) if tag == OUTSIDE)
    return dataclasses.replace(example, unknown=unknown)


def known_tags(example: Example) -> list[str]:
    return [tag for at, tag in enumerate(example.tags or ()) if at not in example.unknown]


def tags_for_scheme(example: Example) -> Iterator[str]:
    """Yields tags to tell the scheme by. `I-PER` after a gap need not start a span, as in IOB1."""
    after_gap = False
    for position, tag in enumerate(example.tags or ()):
        after_gap = position in example.unknown or (after_gap and tag.startswith("I-"))
        yield OUTSIDE if after_gap else tag
