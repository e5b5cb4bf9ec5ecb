"""The formats that labelled data can be written in."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mek.conversion import as_results, line_formats
from mek.text.corpus import Corpus

_ENTITIES, _TAGS, _CLASSES = (frozenset([kind]) for kind in ("entities", "tags", "classes"))
_ANY = _ENTITIES | _TAGS | _CLASSES


class Format(NamedTuple):
    holds: frozenset[str]  # of `kinds_of`
    suffix: str
    write: Callable[[Corpus, Path], None]
    is_by_sentence: bool = False


def _of_predictions(name: str) -> Callable[[Corpus, Path], None]:
    return functools.partial(as_results.write, name)


FORMATS = {
    "jsonl": Format(_ANY, ".jsonl", line_formats.write_jsonl),
    "csv": Format(_ANY, ".csv", _of_predictions("csv")),
    "conll": Format(_ANY, ".conll", line_formats.write_conll, True),
    "doccano": Format(_ENTITIES | _CLASSES, ".jsonl", _of_predictions("doccano")),
    "label_studio": Format(_ENTITIES | _CLASSES, ".json", _of_predictions("label_studio")),
    "spacy": Format(_ANY, ".spacy", _of_predictions("spacy")),
    "brat": Format(_ENTITIES, "", line_formats.write_brat),
    "tagged_words": Format(_ANY, ".txt", line_formats.write_tagged_words, True),
    "aligned": Format(_ANY, "", line_formats.write_aligned, True),
    "fasttext": Format(_CLASSES, ".txt", line_formats.write_fasttext),
}
_NEED_TAGS = ("conll", "tagged_words")


def kinds_of(corpus: Corpus) -> frozenset[str]:
    """Names the kinds of label that a corpus has: entities or plain tags, and classes."""
    if not corpus.has_tags:
        return _CLASSES
    of_tokens = _TAGS if corpus.scheme == "plain" else _ENTITIES
    return of_tokens | _CLASSES if corpus.examples[0].classes else of_tokens


def held_by(name: str, corpus: Corpus) -> frozenset[str]:
    """Returns those of `kinds_of` that a format can hold."""
    if name in _NEED_TAGS and not corpus.has_tags:
        return frozenset()
    return FORMATS[name].holds & kinds_of(corpus)
