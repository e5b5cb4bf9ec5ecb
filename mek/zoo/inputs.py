"""Streams a file of inputs for a model of the zoo."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from mek.errors import MekError, locate
from mek.text.corpus import ReadOptions
from mek.text.formats.json_values import parse_line
from mek.text.formats.source import Record, Source
from mek.text.inputs import open_inputs, with_warnings
from mek.text.zoo.named_rows import as_object, find_key, read_rows, text_keys
from mek.text.zoo.questions import flatten_articles
from mek.zoo.codec import Codec


def read_inputs(
    codec: Codec,
    path: str | os.PathLike[str] | None,
    options: ReadOptions,
    trained: ReadOptions,
    tokenized: bool,
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yields each input, checked, with its row's other fields. None is standard input.

    Unless the file is a table or JSON, each line is a JSON object, or the texts between tabs.
    """
    source, format = open_inputs(path, options)
    lines = source.stream(keep_returns=format == "csv")
    if format == "lines":
        rows = _from_lines(codec, source, lines)
    elif format in ("csv", "tsv", "jsonl"):
        usual = {"as in training": trained.text_column or ()}
        _, rows = read_rows(source, lines, {**codec.names, **usual})
    else:
        problem = f"{format} is a format for labelled data"
        raise source.error(problem, "Give JSON lines or a table, or use `mek evaluate`")
    if "question" in codec.names:
        rows = flatten_articles(source, rows)
    for line, record in with_warnings(source, rows):
        given = {key: record.pop(key) for key in codec.further_keys if key in record}
        if "sentences" not in given:
            given |= _take_texts(codec, source, line, record, trained)
        try:
            codec.parse(given, tokenized)
        except MekError as error:
            raise MekError(f"{locate(source.path, line)}: {error}") from None
        yield given, record


def _from_lines(codec: Codec, source: Source, lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith('{"'):
            yield number, as_object(source, number, parse_line(source, number, line))
        elif line.strip() or len(codec.names) == 1:
            texts = line.split("\t") if len(codec.names) > 1 else [line]
            if len(texts) != len(codec.names):
                raise source.error(
                    f"expected the {', a tab and the '.join(codec.names)}",
                    f"Write that, or {codec.form}",
                    number,
                )
            yield number, dict(zip(codec.names, texts, strict=True))


def _take_texts(
    codec: Codec, source: Source, line: int, record: dict[str, Any], trained: ReadOptions
) -> dict[str, Any]:
    """Takes them out of the record. A number in training may mean another column here."""
    named = [name for name in trained.text_column or () if not name.lstrip("-").isdigit()]
    keys = list(filter(None, (find_key(record, [name]) for name in named)))
    if source.options.text_column or len(keys) != len(codec.names):
        keys = text_keys(source, line, record, codec.names)
    texts = {name: record[key] for name, key in zip(codec.names, keys, strict=True)}
    for key in set(keys):
        del record[key]
    return texts
