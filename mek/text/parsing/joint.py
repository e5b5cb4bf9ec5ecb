"""Finds the class of each tagged sentence, as in data for intents and slots."""

import dataclasses
import itertools
import re
from collections.abc import Mapping
from typing import Any

from mek.errors import MekError
from mek.text.examples import Example
from mek.text.parsing import fields
from mek.text.parsing.classes import check_class_fields, class_name
from mek.text.parsing.input_file import CLASSES, TAGS, InputFile, listing
from mek.text.parsing.json_values import get
from mek.text.parsing.label_names import hugging_face_names
from mek.text.readers import aligned, conll, jsonl

_NAMES = ("intent", "cats", *fields.LABEL_NAMES)
_BEFORE_THE_WORDS = re.compile(r"#|1-\d+\t")  # or CoNLL-U's line for `du`, above `de` and `le`
_COMMENT = re.compile(r"#\s*([\w.-]+)\s*[=:]\s*(.*)")


class NoClassesError(MekError):
    """No sentence has a class, as against some."""


def add_classes(source: InputFile, format: str, sentences: list[Example]) -> list[Example]:
    """Gives each sentence its class, from a file, a key, a comment above it or a column."""
    lacks_a_file = format == "aligned" and not aligned.has_classes(source)
    if lacks_a_file or (format == "tagged_words" and not any(one.label for one in sentences)):
        remedy = "Add a file `label` beside seq.in" if lacks_a_file else "End each with `<=> NAME`"
        raise NoClassesError(source.error("found no class for the sentences", remedy))
    if format == "aligned":
        by_line = {one.line: one.label or "" for one in aligned.read(source, CLASSES)}
        return [dataclasses.replace(one, label=by_line[one.line]) for one in sentences]
    if format == "tagged_words":
        return sentences
    if source.records is not None:
        records = [record for _, record in source.records]
    else:
        records = [_comments_above(source, sentence.line) for sentence in sentences]
        if format == "conll" and not any(records):
            records = _from_column(source) or records
    key = _class_key(source, records, sentences[0].line)
    keys = list(
        dict.fromkeys(name for one in records for name in one if name != source.label_column)
    )
    rows = [
        (one.line, [*map(record.get, keys)]) for one, record in zip(sentences, records, strict=True)
    ]
    check_class_fields(source, keys, keys.index(key), rows)
    classes = [
        class_name(source, one.line, get(record, key))
        for one, record in zip(sentences, records, strict=True)
    ]
    names = hugging_face_names(source, key) if any(map(str.isdigit, classes)) else []
    by_id = {str(id): name for id, name in enumerate(names)} | ({"-1": ""} if names else {})
    examples = [
        dataclasses.replace(one, label=by_id.get(label, label), others=_without(one.others, key))
        for one, label in zip(sentences, classes, strict=True)
    ]
    return jsonl.without_unlabelled(source, examples)


def without_class(sentence: Example) -> Example:
    """Moves an intent that came with the tags to the other fields."""
    return dataclasses.replace(sentence, label=None, others={"intent": sentence.label})


def _without(others: Mapping[str, Any] | None, key: str) -> Mapping[str, Any] | None:
    return others and {name: value for name, value in others.items() if name != key}


def _comments_above(source: InputFile, line: int) -> dict[str, str]:
    upward = (source.lines[at] for at in range(line - 2, -1, -1))
    above = itertools.takewhile(_BEFORE_THE_WORDS.match, upward)
    return {match[1]: match[2] for match in map(_COMMENT.fullmatch, above) if match}


def _from_column(source: InputFile) -> list[dict[str, str]]:
    """Takes each sentence's class from a column, at its first token; none if there is no column."""
    name = source.options.label_column or "intent"
    try:
        options = dataclasses.replace(source.options, feature_columns=(name,))
        sentences = conll.read(InputFile(source.path, options), TAGS)
    except MekError:
        return []
    return [{name: (one.features or [("",)])[0][0]} for one in sentences]


def _is_one_class(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list) and len(value) == 1 else value, str | int)


def _class_key(source: InputFile, records: list[dict], line: int) -> str:
    single = (key for one in records for key, value in one.items() if _is_one_class(value))
    keys = [key for key in dict.fromkeys(single) if key != source.label_column]
    if source.class_fields and not source.options.label_column:
        texts = fields.keys_named(keys, fields.TEXT_NAMES)[:1]
        return fields.annotated_class(source, [*texts, *(source.options.text_column or ())], keys)
    wanted = [fields.fold(given)] if (given := source.options.label_column) else _NAMES
    if found := fields.keys_named(keys, wanted):
        return found[0]
    error = source.error(
        f"found no class for the sentences{f' among {listing(keys)}' if keys else ''}",
        'Give each an "intent" key or column, or `# intent = NAME` above it; or set --label_column',
        line,
    )
    raise NoClassesError(error)
