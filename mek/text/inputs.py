"""Streams unlabelled texts, for prediction."""

import dataclasses
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import MekWarning, VariableName, file_error
from mek.io.decoding import STANDARD_INPUT
from mek.text.examples import ReadOptions
from mek.text.parsing import fields, list_cells, records
from mek.text.parsing.input_file import (
    SAMPLE_SIZE,
    InputFile,
    InputRows,
    listing,
    locate_all,
    quote,
)
from mek.text.parsing.json_values import get, parse_values
from mek.text.readers import conll, conllu, delimited, jsonl, label_studio
from mek.text.readers.in_memory import InMemory, is_missing

Input = tuple[str | list[str] | list[tuple[str, ...]], dict[str, Any]]
InputSource = str | os.PathLike[str] | InMemory | None  # None is standard input

_EXTENSIONS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}


def read_texts(
    path: InputSource,
    options: ReadOptions | None = None,
    trained: ReadOptions | None = None,
) -> Iterator[Input]:
    """Yields each text (or list of tokens) with its row's other fields. None is standard input.

    Each line is a text, blank ones too, unless `options.format` or else the file's extension says
    CSV, TSV or JSONL, or it is a workbook, Parquet or Arrow. Guesses are raised as a `MekWarning`.

    Args:
        trained: How the model's training data was read. Its text columns are the default. If it had
            feature columns, the input is columns or JSONL, and each token is `(word, *features)`.
    """
    options, trained = options or ReadOptions(), trained or ReadOptions()
    source, format = open_inputs(path, options)
    learnt = trained.text_column or tuple(filter(None, [trained.word_column]))
    if isinstance(path, InMemory) and path.rows and not trained.feature_columns:
        _find_text_column(source, path, learnt)
    lines = source.stream(keep_returns=format == "csv")
    match format:
        case _ if options.feature_columns or trained.feature_columns:
            inputs = _with_features(source, lines, format == "jsonl", trained)
        case "csv" | "tsv":
            inputs = _from_table(source, lines, learnt)
        case "jsonl":
            values = parse_values(source, lines)
            inputs = (_from_json(source, line, value, learnt) for line, value in values)
        case "lines" if not (options.text_column or options.word_column):
            inputs = ((line, {}) for line in lines)
        case "lines":
            raise source.error("lines of text have no columns", "Set --format to csv, tsv or jsonl")
        case _:
            raise source.error(
                f"{format} is a format for labelled data",
                "Give one text a line, or CSV, TSV or JSONL; or use `mek evaluate`",
            )
    yield from with_warnings(source, inputs)


def column_of_texts(texts: Any) -> Iterable[Any]:
    """Returns the texts of a series or an array, in which a missing one is empty, as in a file."""
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        remedy = "Pass a list of strings, a column or a data frame"
        raise file_error("texts", f"is of the type {type(texts).__name__}", remedy)
    if hasattr(texts, "to_pylist"):  # Arrow
        texts = np.fromiter(texts.to_pylist(), object)
    if not hasattr(texts, "shape"):
        return texts
    column: Any = texts
    if not column.shape:
        return column.item()
    values = list(column[:, 0] if column.shape[1:] == (1,) else column)
    if missing := [line for line, value in enumerate(values, 1) if is_missing(value)]:
        place = locate_all(VariableName("texts"), missing)
        warnings.warn(f"{place}: the text is missing, so its result means nothing.", MekWarning, 4)
    return ["" if is_missing(value) else value for value in values]


def open_inputs(path: InputSource, options: ReadOptions) -> tuple[InputFile, str]:
    """Returns a file or standard input, and the format that it is taken to have."""
    if isinstance(path, InMemory):
        return InputRows(path, None, options), "jsonl"
    file = None if path is None or os.fspath(path) == "-" else Path(path).expanduser()
    source = InputFile(file or Path(STANDARD_INPUT), options, is_standard_input=file is None)
    return source, options.format or _EXTENSIONS.get(source.suffix, "lines")


def with_warnings(source: InputFile, items: Iterable[Any]) -> Iterator[Any]:
    """Yields the items, and issues each new warning of the source as a `MekWarning`."""
    shown = 0
    for item in items:
        shown = _show_warnings(source, shown)
        yield item
    _show_warnings(source, shown)


def _show_warnings(source: InputFile, shown: int) -> int:
    for message in source.warnings[shown:]:
        warnings.warn(message, MekWarning, stacklevel=3)
    return len(source.warnings)


def _training_columns(source: InputFile, names: list[str], learnt: Sequence[str]) -> list[int]:
    """Finds the training data's text columns by name; their numbers may differ in this file."""
    if not learnt or source.options.text_column or source.options.word_column:
        return []
    found = fields.find_named(names, map(fields.fold, learnt))
    if len(found) == len(learnt):
        return found
    message = (
        f"the model learnt from {listing(learnt)}, but no columns here are named so, and the "
        "text's was guessed. To choose, set --text_column"
    )
    if len(names) > 1 and not any(message in warning for warning in source.warnings):
        source.warn(message)
    return []


def _find_text_column(source: InputFile, table: InMemory, learnt: Sequence[str]) -> None:
    """Where no column has a known name, takes the only one of prose, or says what to pass."""
    names, sample = list(table.rows[0]), table.rows[:SAMPLE_SIZE]
    has_learnt = learnt and len(fields.find_named(names, map(fields.fold, learnt))) == len(learnt)
    if has_learnt or _has_text_key(source, table.rows[0]):
        return
    strings = {name: [one[name] for one in sample if isinstance(one[name], str)] for name in names}
    found = [name for name in names if fields.is_prose(strings[name])] if names[1:] else names
    if len(found) != 1:
        example = f"frame[{(found or names or ['text'])[0]!r}]"
        problem = f"cannot tell which of the columns {listing(names)} has the text"
        raise source.error(problem, f"Pass that column alone, as in `{example}`")
    source.options = dataclasses.replace(source.options, text_column=(found[0],))


def _with_features(
    source: InputFile, lines: Iterator[str], is_json: bool, trained: ReadOptions
) -> Iterator[Input]:
    if not trained.feature_columns:
        raise source.error("the model was trained on words alone", "Leave --feature_columns out")
    source.options = dataclasses.replace(
        source.options,
        word_column=source.options.word_column or trained.word_column,
        feature_columns=source.options.feature_columns or trained.feature_columns,
    )
    start = list(itertools.islice(lines, 1))
    lines = itertools.chain(start, lines)
    if is_json or "".join(start).startswith('{"'):
        for line, value in parse_values(source, lines):
            yield _from_json_with_features(source, line, value)
        return
    source.lines = [line.rstrip("\r") for line in lines]
    if records.is_table(source):
        for line, value in list_cells.records(source):
            yield _from_json_with_features(source, line, value)
        return
    for example in (conllu if conllu.recognise(source) else conll).read(source, None):
        yield example.with_features(example.tokens or []), {}


def _from_json_with_features(source: InputFile, line: int, value: Any) -> Input:
    record = value if isinstance(value, dict) else {}
    names = fields.word_names(source)
    key = next((name for name in names if isinstance(get(record, name), list)), None)
    if key is None or not all(isinstance(word, str) for word in get(record, key)):
        raise source.error(
            f"the model reads feature columns, so it needs tokens, but found {quote(value)}",
            'Give a list of "tokens", and a list for each column',
            line,
        )
    words = get(record, key)
    features = jsonl.token_features(source, line, record, len(words)) or []
    others = {name: one for name, one in record.items() if one is not words}
    return [(word, *values) for word, values in zip(words, features, strict=True)], others


def _from_table(source: InputFile, lines: Iterator[str], learnt: Sequence[str]) -> Iterator[Input]:
    opened = delimited.open_table(source, lines, exact=True)
    if not opened.columns:
        return
    text = _training_columns(source, opened.names, learnt)
    words = fields.find_named(opened.names, fields.word_names(source))
    lists = [index for index in words if list_cells.holds_lists(opened.columns[index])]
    if not (
        text or source.options.text_column or fields.find_named(opened.names, fields.TEXT_NAMES)
    ):
        text = lists[:1]
    if not text:
        is_single = len(opened.columns) == 1 and not source.options.text_column
        text = [0] if is_single else fields.find_text(source, opened.names, opened.columns)
    if not opened.names and source.options.header is None:
        source.warn(
            f"found no header, so every row has a text, in column {listing(i + 1 for i in text)}. "
            "To choose, set --header or --noheader, and --text_column"
        )
    has_tokens = len(text) == 1 and text[0] in lists
    places = (at for at in range(len(opened.names or opened.columns)) if at not in text)
    others = {fields.column_name(opened.names, at): at for at in places}
    failed = []
    for line, cells in opened.rows:
        if any(fields.is_sheet_error(cells[index]) for index in text):
            failed.append(line)
        kept = {name: cells[index] for name, index in others.items()}
        if has_tokens:
            tokens = list_cells.parse(source, line, cells[text[0]])
            yield _from_json(source, line, {opened.names[text[0]]: tokens}, ())[0], kept
        elif len(text) == 1:
            yield cells[text[0]], kept
        else:
            yield fields.join_text(cells[index] for index in text), kept
    source.warn_of_lines(failed, "the text is a spreadsheet's error, so its result means nothing")


def _has_text_key(source: InputFile, record: dict[str, Any]) -> bool:
    wanted = map(
        fields.fold, source.options.text_column or (*fields.TEXT_NAMES, *fields.WORD_NAMES)
    )
    return bool(fields.find_named(list(record), wanted))


def _from_json(source: InputFile, line: int, value: Any, learnt: Sequence[str]) -> Input:
    record = value if isinstance(value, dict) else {"text": value}
    if label_studio.is_task(record) and not _has_text_key(source, record):
        record = {key: one for key, one in record.items() if key != "data"} | record["data"]
    keys = list(record)
    options = source.options
    if options.text_column:
        chosen = [
            fields.find_given(source, "text_column", name, keys, len(keys), line)
            for name in options.text_column
        ]
    elif found := _training_columns(source, keys, learnt):
        chosen = found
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
