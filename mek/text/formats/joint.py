"""Finds the class of each tagged sentence, as in data for intents and slots."""

import dataclasses
import itertools
import re

from mek.errors import MekError
from mek.text.examples import Example
from mek.text.formats import aligned, conll, fields, jsonl
from mek.text.formats.classes import class_name
from mek.text.formats.source import Source, listing

_NAMES = ("intent", *fields.LABEL_NAMES)
_BEFORE_THE_WORDS = re.compile(r"#|1-\d+\t")  # or CoNLL-U's line for `du`, above `de` and `le`
_COMMENT = re.compile(r"#\s*([\w.-]+)\s*[=:]\s*(.*)")


def add_classes(source: Source, format: str, sentences: list[Example]) -> list[Example]:
    if format == "aligned":
        classes = {one.line: one.label or "" for one in aligned.read(source, "classifier")}
        return [dataclasses.replace(one, label=classes[one.line]) for one in sentences]
    if format == "jsonl":
        records = [record for _, record in jsonl.records(source)]
    else:
        records = [_comments_above(source, sentence.line) for sentence in sentences]
        if format == "conll" and not any(records):
            records = _from_column(source) or records
    key = _class_key(source, records, sentences[0].line)
    return [
        dataclasses.replace(one, label=class_name(source, one.line, jsonl.get(record, key)))
        for one, record in zip(sentences, records, strict=True)
    ]


def _comments_above(source: Source, line: int) -> dict[str, str]:
    upward = (source.lines[at] for at in range(line - 2, -1, -1))
    above = itertools.takewhile(_BEFORE_THE_WORDS.match, upward)
    return {match[1]: match[2] for match in map(_COMMENT.fullmatch, above) if match}


def _from_column(source: Source) -> list[dict[str, str]]:
    """Takes each sentence's class from a column, at its first token; none if there is no column."""
    name = source.options.label_column or "intent"
    try:
        options = dataclasses.replace(source.options, feature_columns=(name,))
        sentences = conll.read(Source(source.path, options), "tagger")
    except MekError:
        return []
    return [{name: (one.features or [("",)])[0][0]} for one in sentences]


def _class_key(source: Source, records: list[dict], line: int) -> str:
    single = (key for one in records for key, value in one.items() if isinstance(value, str | int))
    keys = list(dict.fromkeys(single))
    wanted = [fields.fold(given)] if (given := source.options.label_column) else _NAMES
    for index in fields.find_named(keys, wanted):
        return keys[index]
    raise source.error(
        f"found no class for the sentences{f' among {listing(keys)}' if keys else ''}",
        'Give each an "intent" key or column, or `# intent = NAME` above it; or set --label_column',
        line,
    )
