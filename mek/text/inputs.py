"""Streams unlabelled texts, for prediction."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mek.errors import MekWarning
from mek.text.decoding import STANDARD_INPUT, read_lines
from mek.text.examples import ReadOptions
from mek.text.formats import fields, jsonl, table
from mek.text.formats.source import Source, extension, listing, quote

Input = tuple[str | list[str], dict[str, Any]]

_EXTENSIONS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}


def read_texts(
    path: str | os.PathLike[str] | None, options: ReadOptions | None = None
) -> Iterator[Input]:
    """Yields each text (or list of tokens) with its row's other fields. None is standard input.

    Each line is a text, blank ones too, unless `options.format` or else the file's extension says
    CSV, TSV or JSONL. Whatever had to be guessed is raised as a `MekWarning`.
    """
    options = options or ReadOptions()
    file = None if path is None or os.fspath(path) == "-" else Path(path).expanduser()
    source = Source(file or Path(STANDARD_INPUT), options)
    lines = read_lines(file, options.encoding, source.warnings.append)
    match options.format or _EXTENSIONS.get(extension(source.path)):
        case "csv" | "tsv":
            inputs = _from_table(source, lines)
        case "jsonl":
            inputs = (_from_json(source, *value) for value in jsonl.parse_values(source, lines))
        case _:
            inputs = ((line, {}) for line in lines)
    shown = 0
    for item in inputs:
        shown = _show_warnings(source, shown)
        yield item
    _show_warnings(source, shown)


def _show_warnings(source: Source, shown: int) -> int:
    for message in source.warnings[shown:]:
        warnings.warn(message, MekWarning, stacklevel=3)
    return len(source.warnings)


def _from_table(source: Source, lines: Iterator[str]) -> Iterator[Input]:
    opened = table.open_table(source, lines)
    if not any(opened.columns):
        return
    text = fields.find_text(source, opened.names, opened.columns)
    others: dict[str, int] = {}
    for index, name in enumerate(opened.names or [""] * len(opened.columns)):
        if index not in text:
            others[name if name and name not in others else f"column_{index + 1}"] = index
    for _, cells in opened.rows:
        joined = cells[text[0]] if len(text) == 1 else fields.join_text(cells[i] for i in text)
        yield joined, {name: cells[index] for name, index in others.items()}


def _from_json(source: Source, line: int, value: Any) -> Input:
    record = value if isinstance(value, dict) else {"text": value}
    keys = list(record)
    options = source.options
    if options.text_column:
        chosen = [
            fields.find_given(source, "text_column", name, keys, len(keys), line)
            for name in options.text_column
        ]
    elif words := fields.find_named(keys, [fields.fold(options.word_column or "")]):
        chosen = words
    elif fields.find_named(keys, fields.TEXT_NAMES):
        chosen = fields.find_text(source, keys, [])
    elif not (chosen := fields.find_named(keys, fields.WORD_NAMES)[:1]):
        problem = f"found no text among the keys {listing(keys)}"
        raise source.error(problem, "Name it with --text_column", line)

    parts = ["" if record[keys[index]] is None else record[keys[index]] for index in chosen]
    others = {key: record[key] for index, key in enumerate(keys) if index not in chosen}
    if len(parts) == 1 and isinstance(parts[0], list | str):
        if isinstance(parts[0], str) or all(isinstance(token, str) for token in parts[0]):
            return parts[0], others
    elif all(isinstance(part, str | int | float) for part in parts):
        return fields.join_text(map(str, parts)), others
    problem = f"expected a text or a list of tokens, but found {quote(parts[0])}"
    raise source.error(problem, "Mend the line, or set --text_column", line)
