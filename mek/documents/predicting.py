"""Gives one result for each document, while few tokens are in memory at once."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mek.documents.cutting import sentences_around
from mek.documents.reading import Document
from mek.text.writers.layout import Layout

Predict = Callable[[list[str]], list[Any]]

_CHARACTERS_AT_ONCE = 25_000  # more is no faster, and leaves more freed memory with the allocator
# Where to end a part of a long document, from the best place to the worst.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"\n\s*\n", r"[.!?]\s|.*[。！？]", r"\s", "")]


def predict_documents(
    documents: Iterable[Document], predict: Predict, layout: Layout, keeps_tokens: bool
) -> Iterator[Any]:
    """Each result has its `file`. A tagger's also has `sentences`."""
    has_tags = layout.has_spans or layout.has_plain_tags
    keeps_tokens |= layout.has_plain_tags
    for group in _groups(documents):
        texts = [one.text for one in group]
        if has_tags and not layout.has_classes and len(texts[0]) > _CHARACTERS_AT_ONCE:
            results = [_in_parts(texts[0], predict, keeps_tokens)]
        else:
            results = [_described(one, keeps_tokens) if has_tags else one for one in predict(texts)]
        for document, result in zip(group, results, strict=True):
            yield type(result)(file=document.file, **result)


def _groups(documents: Iterable[Document]) -> Iterator[list[Document]]:
    group, size = list[Document](), 0
    for document in documents:
        own = len(document.text) + len(document.file)
        if group and size + own > _CHARACTERS_AT_ONCE:
            yield group
            group, size = [], 0
        group.append(document)
        size += own
    if group:
        yield group


def _described(result: Any, keeps_tokens: bool) -> Any:
    tokens = result["tokens"] if keeps_tokens else result.pop("tokens")
    offsets = [(one["start"], one["end"]) for one in tokens]
    whole = (
        (bisect.bisect(offsets, (one["start"],)), bisect.bisect(offsets, (one["end"],)))
        for one in result["entities"]
    )
    result["sentences"] = [
        type(result)(start=offsets[run[0]][0], end=offsets[run[-1]][1])
        for run in sentences_around(result["text"], offsets, whole)
    ]
    return result


def _in_parts(text: str, predict: Predict, keeps_tokens: bool) -> Any:
    joined, start = _described(predict([""])[0], keeps_tokens), 0
    while start < len(text):
        end = start + _CHARACTERS_AT_ONCE
        if end < len(text):
            middle = end - _CHARACTERS_AT_ONCE // 2
            end = next(filter(None, (one.match(text, middle, end) for one in _BREAKS))).end()
        part = _described(predict([text[start:end]])[0], keeps_tokens)
        for name in part.keys() - {"text"}:
            for one in part[name]:
                one.update(start=one["start"] + start, end=one["end"] + start)
            joined[name] += part[name]
        start = end
    joined["text"] = text
    return joined
