"""Compares a corpus with its written copy, to tell what the format could not hold."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

from mek.text.corpus import Corpus, Example
from mek.text.parsing.input_file import listing
from mek.text.parsing.nesting import entities_of
from mek.text.places import locate_examples


def describe_losses(corpus: Corpus, copy: Corpus, format: str) -> Iterator[str]:
    """Yields a message for each part of an example that some examples did not get back."""
    pairs = list(zip(corpus.examples, copy.examples, strict=True))

    def describe(what: str, is_lost: Callable[[Example, Example], object]) -> Iterator[str]:
        if lost := [own for own, other in pairs if is_lost(own, other)]:
            count = f"{len(lost):,} of the {len(pairs):,} examples"
            yield f"{locate_examples(corpus, lost)}: {format} cannot hold the {what} of {count}."

    def have_other_entities(own: Example, other: Example) -> bool:
        return _entities(own, corpus) != _entities(other, copy)

    yield from describe("exact text", lambda a, b: a.text and _text(a) != _text(b))
    yield from describe("tokens", lambda a, b: a.cuts is None and a.tokens not in (None, b.tokens))
    if corpus.scheme == "plain":
        yield from describe("tags", lambda a, b: a.tags != b.tags)
    else:
        yield from describe(
            "overlapping entities", lambda a, b: a.inner and have_other_entities(a, b)
        )
        yield from describe("entities", lambda a, b: not a.inner and have_other_entities(a, b))
    yield from describe("unknown tags", lambda a, b: len(a.unknown) > len(b.unknown))
    yield from describe("classes", lambda a, b: {*a.classes} != {*b.classes})
    if not all(one.opens_document for one in corpus.examples):
        yield from describe("document marks", lambda a, b: a.opens_document > b.opens_document)
    if names := dict.fromkeys(name for pair in pairs for name in _lost_fields(*pair)):
        yield from describe(f"fields {listing(names)}", _lost_fields)


def _text(example: Example) -> str:
    return (example.text or example.texts[0]).strip()


def _entities(example: Example, corpus: Corpus) -> set[tuple[int, int, str]]:
    """Counts characters but for spaces, so that the tokens do not matter."""
    sizes = (len("".join(token.replace("_", "").split())) for token in example.tokens or ())
    edges = [0, *itertools.accumulate(sizes)]
    spans = entities_of(example, corpus.scheme) if corpus.scheme else ()
    return {(edges[start], edges[end], label) for start, end, label in spans}


def _lost_fields(own: Example, other: Example) -> list[str]:
    """A value may come back as text, or under another name."""
    kept = {form for value in (other.others or {}).values() for form in _forms(value)}
    given = (own.others or {}).items()
    return [
        name for name, one in given if one not in (None, "", []) and kept.isdisjoint(_forms(one))
    ]


def _forms(value: Any) -> tuple[str, str]:
    return str(value), json.dumps(value, ensure_ascii=False)
