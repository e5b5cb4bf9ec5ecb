"""Tokens that an entity's edge cuts, as `Rome` cuts `Rome-based`, in data with character spans.

Training sees the pieces. Prediction cannot know of the cut, so it is scored on the whole tokens.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

from mek.text.examples import Example
from mek.text.schemes import Span, spans_from_tags, tags_from_spans
from mek.text.tokenizer import Tokenizer


def whole_tokens(example: Example) -> list[str]:
    """Returns the tokens that prediction would make of an example's text."""
    return (
        ["".join(pieces) for pieces in _pieces(example)] if example.cuts else example.tokens or []
    )


def spread_tags(example: Example, tags: Sequence[str], scheme: str) -> list[str]:
    """Turns the tags of `whole_tokens` into tags of the example's own tokens."""
    if not example.cuts:
        return list(tags)
    sizes = [len(pieces) for pieces in _pieces(example)]
    if scheme == "plain":
        return [tag for tag, size in zip(tags, sizes, strict=True) for _ in range(size)]
    return tags_from_spans(spread_spans(example, spans_from_tags(tags, scheme)), sum(sizes), scheme)


def spread_spans(example: Example, spans: Iterable[Span]) -> list[Span]:
    """Turns spans of `whole_tokens` into spans of the example's own tokens."""
    edges = [at for at in range(len(example.tokens or ()) + 1) if at not in (example.cuts or ())]
    return [Span(edges[start], edges[end], label) for start, end, label in spans]


def fit_to_cuts(examples: Sequence[Example]) -> Tokenizer:
    """Returns the default tokeniser, with each further kind of split that reaches some cut."""
    cut = {tuple(p) for example in examples if example.cuts for p in _pieces(example) if len(p) > 1}

    def reaches_a_cut(tokenizer: Tokenizer, pieces: tuple[str, ...]) -> bool:
        edges = {edge for span in tokenizer.spans("".join(pieces)) for edge in span}
        return not edges.isdisjoint(itertools.accumulate(map(len, pieces[:-1])))

    tokenizer = Tokenizer()
    for field in dataclasses.fields(Tokenizer):
        if field.default is False and field.name != "split_characters":  # which reaches any cut
            cut = {pieces for pieces in cut if not reaches_a_cut(tokenizer, pieces)}
            finer = Tokenizer.from_config(tokenizer.to_config() | {field.name: True})
            if any(reaches_a_cut(finer, pieces) for pieces in cut):
                tokenizer = finer
    return tokenizer


def _pieces(example: Example) -> Iterator[list[str]]:
    tokens = example.tokens or []
    starts = [at for at in range(len(tokens) + 1) if at not in (example.cuts or ())]
    return (tokens[start:end] for start, end in itertools.pairwise(starts))
