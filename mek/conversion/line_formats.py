"""Writes labelled data as plain lines: mek's own JSON, and the formats of published corpora."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mek.conversion.as_results import as_result
from mek.text.corpus import Corpus, Example
from mek.text.parsing.nesting import in_levels
from mek.text.readers import brat
from mek.text.readers.tagged_words import BEFORE_THE_INTENT
from mek.text.schemes import UNKNOWN_MARK, tags_from_spans
from mek.text.writers.json_records import json_line
from mek.text.writers.layout import with_fields

_FILE_NAME = re.compile(r"\w[\w .-]{0,100}")
_LINE = re.compile(r"[^\r\n]+")


def write_jsonl(corpus: Corpus, path: Path) -> None:
    """Entities are written as offsets if all came so, since the tokens are then mek's own."""
    by_offsets = all(one.cuts is not None and not one.unknown for one in corpus.examples)

    def record(example: Example) -> dict[str, Any]:
        own: dict[str, Any] = {} if example.text is None else {"text": example.text}
        if by_offsets:
            own["entities"] = as_result(example, corpus.scheme)["entities"]
        elif corpus.has_tags:
            own |= {"tokens": example.tokens, "tags": _tags(example)}
            optional = {"inner": example.inner, "opens_document": example.opens_document}
            own |= {key: value for key, value in optional.items() if value}
        if example.labels is not None:
            own["labels"] = example.labels
        elif example.label is not None:
            own["intent" if corpus.has_tags else "label"] = example.label
        return with_fields(own, example.others or {})

    _write(path, (json_line(record(one)) for one in corpus.examples))


def write_conll(corpus: Corpus, path: Path) -> None:
    """Other fields that have a value for each token go between the words and the tags."""
    examples = corpus.examples
    names = [name for name in examples[0].others or () if all(_fits(e, name) for e in examples)]
    depth = max(len(list(in_levels(one.inner))) for one in examples)

    def lines(example: Example) -> Iterator[str]:
        if example.opens_document:
            yield "-DOCSTART-\n"
        yield from (f"# intent = {_on_one_line(label)}" for label in example.classes)
        tokens, levels = example.tokens or [], [*in_levels(example.inner), *[[]] * depth][:depth]
        others = [map(str, (example.others or {})[name]) for name in names]
        inner = [tags_from_spans(one, len(tokens), str(corpus.scheme)) for one in levels]
        for cells in zip(tokens, *others, _tags(example), *inner, strict=True):
            yield "\t".join(_on_one_line(cell) or "_" for cell in cells)
        yield ""

    _write(path, itertools.chain.from_iterable(map(lines, examples)))


def write_tagged_words(corpus: Corpus, path: Path) -> None:
    has_colons = any(":" in tag for one in corpus.examples for tag in one.tags or ())

    def line(example: Example) -> str:
        pairs = zip(example.tokens or [], _tags(example), strict=True)
        words = (
            f"{_as_one_word(word)}{':/'[has_colons]}{_as_one_word(tag)}" for word, tag in pairs
        )
        intent = [BEFORE_THE_INTENT, _on_one_line(example.label)] if example.label else []
        return " ".join([*words, *intent])

    _write(path, map(line, corpus.examples))


def write_aligned(corpus: Corpus, folder: Path) -> None:
    examples = corpus.examples
    folder.mkdir()
    words = (one.tokens or (one.text or "").split() for one in examples)
    _write(folder / "seq.in", (" ".join(map(_as_one_word, one)) for one in words))
    if corpus.has_tags:
        _write(folder / "seq.out", (" ".join(map(_as_one_word, _tags(one))) for one in examples))
    if any(one.classes for one in examples):
        _write(folder / "label", (_on_one_line(";".join(one.classes)) for one in examples))


def write_fasttext(corpus: Corpus, path: Path) -> None:
    def line(example: Example) -> str:
        labels = (f"__label__{_as_one_word(label)}" for label in example.classes)
        return " ".join([*labels, _on_one_line(example.text or example.texts[0])])

    _write(path, map(line, corpus.examples))


def write_brat(corpus: Corpus, folder: Path) -> None:
    """Each example is a document. brat takes an entity over several lines in fragments."""
    folder.mkdir()
    names = [str((one.others or {}).get("file", "")) for one in corpus.examples]
    files = [Path(f"{name}{brat.ANNOTATIONS}") for name in names]
    keeps_order = files == sorted(files) and len({*map(str.casefold, names)}) == len(names)
    if not (keeps_order and all(map(_FILE_NAME.fullmatch, names))):
        digits = len(str(len(names)))
        names = [f"{brat.UNNAMED}{at:0{digits}}" for at in range(1, len(names) + 1)]
    for name, example in zip(names, corpus.examples, strict=True):
        result, lines = as_result(example, corpus.scheme), []
        for at, one in enumerate(result["entities"], 1):
            parts = list(_LINE.finditer(result["text"], one["start"], one["end"]))
            places = ";".join(f"{part.start()} {part.end()}" for part in parts)
            words = " ".join(part[0] for part in parts)
            lines.append(f"T{at}\t{_as_one_word(one['label'])} {places}\t{words}")
        (folder / f"{name}{brat.TEXT}").write_bytes(result["text"].encode(errors="replace"))
        _write(folder / f"{name}{brat.ANNOTATIONS}", lines)


def _fits(example: Example, name: str) -> bool:
    values = (example.others or {}).get(name)
    return isinstance(values, list) and len(values) == len(example.tokens or ())


def _tags(example: Example) -> list[str]:
    tags = enumerate(example.tags or ())
    return [UNKNOWN_MARK if at in example.unknown else tag for at, tag in tags]


def _on_one_line(text: str) -> str:
    return re.sub(r"[\t\r\n]+", " ", text).strip()


def _as_one_word(text: str) -> str:
    return "_".join(text.split()) or "_"


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)
