"""Cuts labelled documents into sentences, as prediction cuts a text."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

from mek.text.examples import Corpus, Example
from mek.text.parsing.nesting import entities_of, outer_and_inner
from mek.text.schemes import Span, tags_from_spans
from mek.text.sentences import sentence_starts

_LONGEST_PARAGRAPH = 150  # tokens; data that lies mostly in longer texts is of documents


def cut_if_documents(corpus: Corpus) -> Corpus:
    """Leaves shorter texts as they are, and those that came as tokens alone."""
    sizes = [len(one.tokens or ()) for one in corpus.examples]
    long = [len(one.offsets or ()) for one in corpus.examples]
    is_mostly_long = 2 * sum(size for size in long if size > _LONGEST_PARAGRAPH) > sum(sizes)
    if corpus.is_cut or not is_mostly_long:
        return corpus
    examples = [part for one in corpus.examples for part in _sentences(corpus, one)]
    return dataclasses.replace(corpus, examples=examples, is_cut=True)


def sentences_around(
    text: str, offsets: Sequence[tuple[int, int]], whole: Iterable[tuple[int, int]]
) -> list[range]:
    """Returns each sentence's tokens. None starts within one of the `whole` runs of tokens."""
    if not offsets:
        return []
    inside = {at for first, stop in whole for at in range(first + 1, stop)}
    firsts = [at for at in sentence_starts(text, *zip(*offsets, strict=True)) if at not in inside]
    return list(itertools.starmap(range, itertools.pairwise([*firsts, len(offsets)])))


def _sentences(corpus: Corpus, document: Example) -> Iterator[Example]:
    text, offsets, scheme = document.text, document.offsets, str(corpus.scheme)
    if not (text and offsets):
        yield document
        return
    entities, cuts = sorted(entities_of(document, scheme)), document.cuts
    whole = [*(one[:2] for one in entities), *((at - 1, at + 1) for at in cuts or ())]
    counts_lines = corpus.origin_of(document).format == "brat"
    line, counted, nested = document.line, 0, set(document.inner)
    for run in sentences_around(text, offsets, whole):
        first, own = run.start, slice(run.start, run.stop)
        start, end = offsets[first][0], offsets[run[-1]][1]
        line, counted = line + counts_lines * text.count("\n", counted, start), start
        within = entities[slice(*(bisect.bisect(entities, (at,)) for at in (first, run.stop)))]
        # So that an outer span stays ahead of an inner one of its extent.
        within.sort(key=lambda one: one in nested)
        outer, inner = outer_and_inner(Span(a - first, b - first, label) for a, b, label in within)
        tags = (document.tags or [])[own]
        yield dataclasses.replace(
            document,
            line=line,
            text=text[start:end],
            tokens=(document.tokens or [])[own],
            tags=tags if scheme == "plain" else tags_from_spans(outer, len(run), scheme),
            inner=tuple(inner),
            offsets=[(a - start, b - start) for a, b in offsets[own]],
            unknown=_moved(document.unknown, run),
            cuts=None if cuts is None else _moved(cuts, run),
            features=document.features and document.features[own],
            opens_document=not first,
        )


def _moved(places: frozenset[int], run: range) -> frozenset[int]:
    return frozenset(at - run.start for at in run if at in places)
