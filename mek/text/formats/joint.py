"""Finds the class of each tagged sentence, as in data for intents and slots."""

import dataclasses
import itertools
import re

from mek.text.examples import Example
from mek.text.formats import aligned, fields, jsonl
from mek.text.formats.classes import class_name
from mek.text.formats.source import Source, listing

_NAMES = ("intent", *fields.LABEL_NAMES)
_COMMENT = re.compile(r"#\s*([\w.-]+)\s*[=:]\s*(.*)")


def add_classes(source: Source, format: str, sentences: list[Example]) -> list[Example]:
    if format == "aligned":
        classes = {one.line: one.label or "" for one in aligned.read(source, "classifier")}
        return [dataclasses.replace(one, label=classes[one.line]) for one in sentences]
    if format == "jsonl":
        records = [record for _, record in jsonl.records(source)]
    else:
        records = [_comments_above(source, sentence.line) for sentence in sentences]
    key = _class_key(source, records, sentences[0].line)
    return [
        dataclasses.replace(one, label=class_name(source, one.line, jsonl.get(record, key)))
        for one, record in zip(sentences, records, strict=True)
    ]


def _comments_above(source: Source, line: int) -> dict[str, str]:
    above = itertools.takewhile(str.strip, (source.lines[at] for at in range(line - 2, -1, -1)))
    return {match[1]: match[2] for match in map(_COMMENT.fullmatch, above) if match}


def _class_key(source: Source, records: list[dict], line: int) -> str:
    single = (key for one in records for key, value in one.items() if isinstance(value, str | int))
    keys = list(dict.fromkeys(single))
    wanted = [fields.fold(given)] if (given := source.options.label_column) else _NAMES
    for index in fields.find_named(keys, wanted):
        return keys[index]
    raise source.error(
        f"found no class for the sentences{f' among {listing(keys)}' if keys else ''}",
        'Give each an "intent" key, or a line `# intent = NAME` above it; or set --label_column',
        line,
    )
