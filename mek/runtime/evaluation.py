"""Checks a labelled file against a model's labels, and writes the model's mistakes."""

import itertools
import json
import warnings
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from mek.errors import MekWarning, VariableName, file_error
from mek.runtime.results import Result
from mek.runtime.tag_set import TagSet
from mek.text.audit import count_labels, line_of_token
from mek.text.corpus import Corpus, Example
from mek.text.parsing.cut_tokens import spread_spans
from mek.text.parsing.input_file import listing
from mek.text.schemes import Span, convert_tags

_MISTAKE_KEYS = {"line", "gold", "predicted"}


def pass_on_warnings(corpus: Corpus) -> None:
    for message in corpus.warnings:
        warnings.warn(message, MekWarning, stacklevel=3)


def gold_tags(corpus: Corpus, tags: TagSet) -> list[list[str | None]]:
    """Returns a corpus's tags in the scheme that the model answers in; None where unknown."""
    sentences = [example.tags or [] for example in corpus.examples]
    if corpus.scheme == "plain" and tags.scheme != "plain":
        raise file_error(
            corpus.path,
            f"its tags mark no spans, but the model finds {listing(tags.labels)}",
            "Check the file, or set --tag_column",
        )
    check_labels(corpus, tags.labels)
    if tags.scheme not in ("plain", corpus.scheme):
        sentences = [convert_tags(one, str(corpus.scheme), tags.scheme) for one in sentences]
    return [
        [None if at in example.unknown else tag for at, tag in enumerate(sentence)]
        for example, sentence in zip(corpus.examples, sentences, strict=True)
    ]


def check_labels(corpus: Corpus, known: Collection[str]) -> None:
    found = count_labels(corpus)
    unknown = [label for label in found if label not in known]
    if unknown and len(unknown) == len(found):
        raise file_error(
            corpus.path,
            f"its labels ({listing(unknown)}) are none of the model's ({listing(list(known))})",
            "Label it as the training data is labelled, or name the column that holds the labels",
        )
    if unknown:
        warnings.warn(
            f"{corpus.path}: labels that are not in the training data, and so count as mistakes: "
            f"{listing(unknown)}.",
            MekWarning,
            stacklevel=4,
        )


def token_confidences(example: Example, result: Result) -> list[float]:
    """Returns one for each of the example's own tokens, of which some may be parts of one."""
    owners = itertools.accumulate(
        at not in (example.cuts or ()) for at in range(len(example.tokens or ()))
    )
    return [result["tokens"][owner - 1]["confidence"] for owner in owners]


def found_entities(result: Result, example: Example | None = None) -> dict[Span, float]:
    """Returns each entity's confidence, by its span of the result's tokens or the example's."""
    firsts = {token["start"]: at for at, token in enumerate(result["tokens"])}
    stops = {token["end"]: at for at, token in enumerate(result["tokens"], 1)}
    entities = result["entities"]
    spans = [Span(firsts[one["start"]], stops[one["end"]], one["label"]) for one in entities]
    spans = spread_spans(example, spans) if example else spans
    return {span: one["confidence"] for span, one in zip(spans, entities, strict=True)}


def with_places(mistakes: Iterable[dict[str, Any]], corpus: Corpus) -> Iterator[dict[str, Any]]:
    """Replaces the position under `line` by the example's place."""
    for mistake in mistakes:
        place = place_of(corpus, corpus.examples[mistake["line"]])
        yield place | mistake | place


def place_of(corpus: Corpus, example: Example, token: int = 0) -> dict[str, Any]:
    """Returns its `line`, with its `file` if there are several, and its `row` if in memory."""
    path, line = corpus.origin_of(example).path, line_of_token(corpus, example, token)
    file = {"file": str(path)} if example.origin else {}
    row = {"row": path.row(line)} if isinstance(path, VariableName) else {}
    return file | {"line": line} | row


def check_errors_file(path: Path) -> None:
    """Refuses to overwrite anything but an earlier file of mistakes."""
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        first_line = file.readline(2**24)
    try:
        is_ours = set(json.loads(first_line)) >= _MISTAKE_KEYS
    except (ValueError, TypeError):
        is_ours = False
    if not is_ours:
        raise file_error(path, "holds something else", "Choose a new file for --errors")


def write_errors(path: Path, mistakes: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(mistake, ensure_ascii=False) + "\n" for mistake in mistakes)
