"""Writes labelled data through the writers of predictions."""

from pathlib import Path
from typing import Any

from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.text.parsing.nesting import entities_of
from mek.text.tokenizer.unspaced import join_tokens
from mek.text.writers import WRITERS
from mek.text.writers.layout import Layout


def write(format: str, corpus: Corpus, path: Path) -> None:
    first, is_plain = corpus.examples[0], corpus.scheme == "plain"
    layout = Layout(
        has_spans=corpus.has_tags and not is_plain,
        has_plain_tags=is_plain,
        has_classes=not corpus.has_tags or bool(first.classes),
        multi_label=first.labels is not None,
        inner_levels=any(one.inner for one in corpus.examples),
        is_gold=True,
    )
    classes = count_labels(corpus.classes_only() if corpus.has_tags else corpus)
    scores = {"scores": dict.fromkeys(sorted(classes), 0)} if layout.has_classes else {}
    rows = ((as_result(one, corpus.scheme) | scores, one.others or {}) for one in corpus.examples)
    with path.open("wb") as file:
        WRITERS[format](rows, layout, file)


def as_result(example: Example, scheme: str | None) -> dict[str, Any]:
    """Returns what a model that was right would give, without confidences."""
    result: dict[str, Any] = {"text": example.text, "label": next(iter(example.classes), None)}
    if example.labels is not None:
        result["labels"] = list(example.labels)
    if scheme is None:
        return result
    words, text, offsets = example.tokens or [], example.text or "", example.offsets
    if not offsets:
        text, *edges = join_tokens(words)
        offsets = list(zip(*edges, strict=True))
    tags = (None if at in example.unknown else tag for at, tag in enumerate(example.tags or ()))
    tokens = [
        {"text": word, "start": start, "end": end, "tag": tag}
        for word, (start, end), tag in zip(words, offsets, tags, strict=True)
    ]
    spans = sorted(entities_of(example, scheme), key=lambda span: (span.start, -span.end))
    located = ((offsets[first][0], offsets[stop - 1][1], label) for first, stop, label in spans)
    entities = [
        {"text": text[a:b], "label": label, "start": a, "end": b} for a, b, label in located
    ]
    return result | {"text": text, "tokens": tokens, "entities": entities}
