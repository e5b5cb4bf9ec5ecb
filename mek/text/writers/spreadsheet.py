"""CSV with a row for each text, in which no cell can run as a formula."""

import bisect
import codecs
import csv
import json
import re
import tempfile
from collections.abc import Mapping
from typing import Any, BinaryIO

from mek.io.csv_rows import guard_formula
from mek.text.schemes import UNKNOWN_MARK
from mek.text.writers.layout import Layout, Rows, confidence_field, with_fields

_NEEDS_QUOTES = re.compile(r"[;|,]|^[\[({]")
_RETURN = re.compile(r"\r(?=\r*\n)")
_MOST_GUESSES = 5


def write_csv(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    """The rows wait in a file, since the last one may bring a new column."""
    names: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for result, fields in rows:
            record = with_fields(_record(result, layout), fields)
            names |= dict.fromkeys(record)
            if layout.is_gold and any(map(_is_guarded, [*record, *record.values()])):
                names["confidence"] = None  # by which the reader knows to take apostrophes off
            waiting.write(f"{json.dumps(record)}\n")
        waiting.seek(0)
        # Excel reads UTF-8 only after a byte-order mark.
        table = csv.writer(codecs.getwriter("utf-8-sig")(file, "replace"), quoting=csv.QUOTE_ALL)
        table.writerow(map(_cell, names or ["text"]))
        for record in map(json.loads, waiting):
            table.writerow(_cell(record.get(name)) for name in names)


def _record(result: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    record = {"text": result["text"]}
    if layout.has_spans:
        record["text"], record["entities"] = _with_plain_breaks(result)
    elif layout.has_plain_tags:
        record["tokens"] = [token["text"] for token in result["tokens"]]
        record["tags"] = [token["tag"] or UNKNOWN_MARK for token in result["tokens"]]
    if layout.multi_label:
        labels = result["labels"]
        record["labels"] = labels if any(map(_NEEDS_QUOTES.search, labels)) else ";".join(labels)
    elif layout.has_classes:
        record["label"] = result["label"]
    if layout.is_gold:
        return record
    record |= confidence_field(result, layout)
    scores = result.get("scores", {})
    if 1 < len(scores) <= _MOST_GUESSES or result.get("label", "") is None:
        ranked = sorted(scores, key=scores.get, reverse=True)[:_MOST_GUESSES]
        record["guesses"] = "; ".join(f"{label} {scores[label]:.0%}" for label in ranked)
    return record


def _with_plain_breaks(result: Mapping[str, Any]) -> tuple[Any, Any]:
    """A spreadsheet keeps a line break as one character, so offsets must count it as one."""
    dropped = [match.start() for match in _RETURN.finditer(result["text"])]
    text, entities = _RETURN.sub("", result["text"]), []
    for one in result["entities"]:
        start, end = (
            one[edge] - bisect.bisect_left(dropped, one[edge]) for edge in ("start", "end")
        )
        entities.append(
            {"text": text[start:end], "label": one["label"], "start": start, "end": end}
        )
    return text, entities


def _is_guarded(value: Any) -> bool:
    return _cell(value).startswith("'")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return guard_formula(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
