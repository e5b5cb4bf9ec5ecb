"""Reads records, of JSON or of a table, that have token tags, character spans or a class."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from mek.text.examples import OFFSET_UNITS, Example
from mek.text.parsing import fields
from mek.text.parsing.annotations import listed
from mek.text.parsing.character_spans import SpanTagger, read_span
from mek.text.parsing.classes import ClassColumns
from mek.text.parsing.conflicting_fields import check_conflicts, may_hold_labels
from mek.text.parsing.fields import SPAN_NAMES
from mek.text.parsing.input_file import (
    CLASSES,
    SAMPLE_SIZE,
    TAGS,
    InputFile,
    Record,
    listing,
    quote,
)
from mek.text.parsing.json_values import get
from mek.text.parsing.label_names import known_names
from mek.text.parsing.nesting import unless_overlaps_are_lost
from mek.text.parsing.records import is_json, is_table, load
from mek.text.parsing.unknown_tags import only_entities_known
from mek.text.readers.conllu import align
from mek.text.readers.in_memory import is_missing
from mek.text.readers.prodigy import PARTIAL
from mek.text.readers.spacy_docs import SPANS_KEY
from mek.text.schemes import OUTSIDE, Span, is_span_tag
from mek.text.tokenizer import words_between_spaces


def recognise(source: InputFile) -> str | None:
    return _likely_kind(source, load(source)) if is_json(source) else None


def recognise_table(source: InputFile) -> str | None:
    return _likely_kind(source, load(source, from_table=True)) if is_table(source) else None


def read(source: InputFile, kind: str) -> list[Example]:
    if not (found := load(source)):
        return []
    return _read_tagged(source, found) if kind == TAGS else _read_classes(source, found)


def read_table(source: InputFile, kind: str) -> list[Example]:
    load(source, from_table=True)
    return read(source, kind)


def _likely_kind(source: InputFile, records: list[Record]) -> str:
    if source.options.label_column or source.options.multi_label:
        return CLASSES
    sample = records if source.tool else records[:SAMPLE_SIZE]  # an export may start unlabelled
    is_tagged = source.options.tag_column or any(_has_tags(record) for _, record in sample)
    return TAGS if is_tagged else CLASSES


def _first_list(record: dict[str, Any], names: Iterable[str]) -> list[Any] | None:
    values = (get(record, name) for name in names)
    return next((value for value in values if isinstance(value, list)), None)


def _has_spans(record: dict[str, Any], name: str) -> bool:
    value = get(record, name)
    return isinstance(value, list) and any(isinstance(item, list | dict) for item in value)


def _has_tags(record: dict[str, Any]) -> bool:
    if any(_has_spans(record, name) for name in (*SPAN_NAMES, SPANS_KEY)):
        return True
    tags, tokens = _first_list(record, fields.TAG_NAMES), _first_list(record, fields.WORD_NAMES)
    if not tags:  # an empty list may as well be of classes
        return _first_list(record, ("spans", "entities")) is not None
    return tokens is not None or any(tag == OUTSIDE or is_span_tag(str(tag)) for tag in tags)


def _keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for _, record in records for key in record))


def _key(source: InputFile, records: list[Record], flag: str, usual: Iterable[str]) -> str | None:
    """Returns the key that a flag gives, or else the first usual one that holds a list."""
    keys = _keys(records)
    if given := getattr(source.options, flag):
        return keys[fields.find_given(source, flag, given, keys, len(keys))]
    named = fields.keys_named(keys, usual)
    lists = (key for key in named if any(isinstance(r.get(key), list) for _, r in records))
    return next(lists, None)


def _prefer_span_group(source: InputFile, records: list[Record]) -> None:
    """Chooses spaCy's spans, unless a tagger is to learn and the docs have entities too."""
    if source.options.tag_column or not any(_has_spans(one, SPANS_KEY) for _, one in records):
        return
    has_entities = any(
        map(is_span_tag, (str(t) for _, r in records for t in listed(r.get("ner_tags"))))
    )
    if has_entities and not source.keeps_overlaps:
        return
    if has_entities:
        source.warn(f"took the spans in {SPANS_KEY!r}. For the ents, set --tag_column=ner_tags")
    source.options = dataclasses.replace(source.options, tag_column=SPANS_KEY)
    for _, record in records:
        record.pop("tokens", None)
        record.pop("ner_tags", None)


def _read_tagged(source: InputFile, records: list[Record]) -> list[Example]:
    _prefer_span_group(source, records)
    keys = _keys(records)
    with_spans = [
        key
        for key in fields.keys_named(keys, SPAN_NAMES)
        if any(_has_spans(record, key) for _, record in records)
    ]
    tag_key = _key(source, records, "tag_column", (*fields.TAG_NAMES, *SPAN_NAMES))
    word_key = _key(source, records, "word_column", fields.WORD_NAMES)
    if tag_key is None:
        raise source.error(
            f"found no list of tags or spans among the keys {listing(keys)}",
            "Name it with --tag_column, or train a classifier",
            records[0][0],
        )
    has_tags = word_key and tag_key not in with_spans and any(r.get(tag_key) for _, r in records)
    if with_spans and not (source.options.tag_column or has_tags):
        tag_key = with_spans[0]
    text_keys = source.options.text_column or fields.keys_named(keys, fields.TEXT_NAMES)
    text_key = text_keys[0] if text_keys else None

    if not source.options.tag_column:
        _check_conflicts(source, records, tag_key, with_spans)
    values = [get(record, tag_key) for _, record in records]
    if any(_has_spans(record, tag_key) for _, record in records) or not any(values):
        text_key = text_key or _longest_text(source, records)
        texts = []
        for (number, record), spans in zip(records, values, strict=True):
            text = _field(source, number, record, text_key, str, "text_column")
            if spans is not None:
                _field(source, number, record, tag_key, list, "tag_column")
            texts.append((number, text, spans or []))
        missing = [line for (line, _), spans in zip(records, values, strict=True) if spans is None]
        source.warn_of_lines(missing, f"there is no {tag_key!r}, so the text has no entities")
        _take_stated_offsets(source, records)
        examples = SpanTagger(source).examples(texts)
        pairs = zip(examples, records, strict=True)
        examples = [
            only_entities_known(one) if row.get(PARTIAL) else one for one, (_, row) in pairs
        ]
        return _with_others(source, examples, records, {tag_key, text_key, "offsets", PARTIAL})
    source.label_column = tag_key
    has_ids = any(isinstance(tag, int) for tags in values if isinstance(tags, list) for tag in tags)
    takes_ids = has_ids and (source.options.scheme == "plain" or bool(known_names(source)))
    text_key = text_key or "text"
    examples = [_tagged(source, *one, word_key, tag_key, text_key, takes_ids) for one in records]
    examples = unless_overlaps_are_lost(source, examples)
    taken = {word_key, tag_key, text_key, "inner", "opens_document"}
    return _with_others(source, examples, records, taken)


def _with_others(
    source: InputFile, examples: list[Example], records: list[Record], taken: set[Any]
) -> list[Example]:
    if not source.keeps_others:
        return examples
    rest = (
        {key: one for key, one in row.items() if key not in taken and one not in ("", None, [])}
        for _, row in records
    )
    return [dataclasses.replace(e, others=own) for e, own in zip(examples, rest, strict=True)]


def _take_stated_offsets(source: InputFile, records: list[Record]) -> None:
    """mek's own pre-annotations say what their offsets count. A tool's export may differ."""
    stated = next(
        (one["offsets"] for _, one in records if one.get("offsets") in OFFSET_UNITS), None
    )
    if stated and not (source.tool or source.options.offsets):
        source.options = dataclasses.replace(source.options, offsets=stated)


def _check_conflicts(
    source: InputFile, records: list[Record], key: str, with_spans: list[str]
) -> None:
    """Refuses a guessed key if another has other spans, or other tags of the same types."""
    lines, keys = [line for line, _ in records], [one for one in _keys(records) if one != key]

    def lists(name: str) -> list[list[Any]]:
        return [listed(record.get(name)) for _, record in records]

    if key not in with_spans:
        tags = {
            name: [[tag for tag in one if isinstance(tag, str)] for one in lists(name)]
            for name in (key, *filter(may_hold_labels, keys))
        }
        check_conflicts(source, "tag_column", key, lines, tags.pop(key), list(tags.items()))
        for other in with_spans[:1]:
            source.warn(f"took the tags from {key!r}, not {other!r}. To choose, set --tag_column")
        return
    for other in (name for name in keys if name in with_spans or may_hold_labels(name)):
        theirs = [set(filter(None, map(read_span, one))) for one in lists(other)]
        for line, entries, spans in (
            zip(lines, lists(key), theirs, strict=True) if any(theirs) else ()
        ):
            if spans != set(map(read_span, entries)):
                raise fields.conflict_error(source, "tag_column", key, other, line)


def _longest_text(source: InputFile, records: list[Record]) -> str:
    """Guesses the key of the text, where none has a usual name."""
    sizes: Counter[str] = Counter()
    for _, record in records:
        sizes.update({key: len(value) for key, value in record.items() if isinstance(value, str)})
    key = max(sizes, key=sizes.__getitem__, default="text")
    if len(sizes) > 1:
        source.warn(f"took the text from {key!r}. To choose, set --text_column")
    return key


def _tagged(
    source: InputFile,
    line: int,
    record: dict[str, Any],
    words: str | None,
    tags: str,
    text: str,
    takes_ids: bool,
) -> Example:
    if words and not isinstance(get(record, words), str):
        tokens = _field(source, line, record, words, list, "word_column")
    else:
        tokens = words_between_spaces(
            _field(source, line, record, words or text, str, "word_column")
        )
    names = _field(source, line, record, tags, list, "tag_column")
    if len(tokens) != len(names):
        problem = f"there are {len(names)} tags for {len(tokens)} tokens"
        raise source.error(problem, "Give each token one tag", line)
    for token, name in zip(tokens, names, strict=True):
        if not isinstance(token, str) or not token:
            problem = f"a token must be a string with something in it, but one is {quote(token)}"
            raise source.error(problem, "Mend or remove it", line)
        if not ((takes_ids and isinstance(name, int)) or (isinstance(name, str) and name.strip())):
            raise source.error(
                f"the tag {quote(name)} is not a name",
                "Name the ids with --label_names, as in O,B-PER,I-PER; or to learn numbers as "
                "they are, set --scheme=plain",
                line,
            )
    raw = get(record, text)
    offsets = align(raw, [(token, [token]) for token in tokens]) if isinstance(raw, str) else None
    stripped = [str(name).strip() for name in names]
    if fields.fold(tags) in map(fields.fold, source.options.feature_columns or ()):
        raise fields.tags_as_features(source)
    features = token_features(source, line, record, len(tokens))
    return Example(
        line,
        tokens,
        stripped,
        raw if offsets else None,
        offsets=offsets,
        features=features,
        opens_document=record.get("opens_document") is True,
        inner=_inner(source, line, record, len(tokens)),
    )


def _inner(source: InputFile, line: int, record: dict[str, Any], tokens: int) -> tuple[Span, ...]:
    """Reads the entities that overlap those of the tags, whose offsets count tokens."""
    entries = [one for one in listed(record.get("inner")) if isinstance(one, list)]
    spans = [Span(*found[:3]) for found in map(read_span, entries) if found]
    if len(spans) < len(entries) or not all(0 <= a < b <= tokens for a, b, _ in spans):
        remedy = 'Write each as [first, stop, "LABEL"], counting tokens from 0'
        raise source.error(f"a span under 'inner' is not within the {tokens} tokens", remedy, line)
    return tuple(spans)


def token_features(
    source: InputFile, line: int, record: dict[str, Any], tokens: int
) -> list[tuple[str, ...]] | None:
    """Returns each token's values under the keys of `feature_columns`."""
    columns = []
    for key in source.options.feature_columns or ():
        values = _field(source, line, record, key, list, "feature_columns")
        if len(values) != tokens:
            problem = f"there are {len(values)} values under {key!r} for {tokens} tokens"
            raise source.error(problem, "Give each token one", line)
        columns.append([one if isinstance(one, str) else json.dumps(one) for one in values])
    return list(zip(*columns, strict=True)) if columns else None


def _field(
    source: InputFile, line: int, record: dict[str, Any], key: str, kind: type, flag: str
) -> Any:
    if isinstance(value := get(record, key), kind):
        return value
    wanted = "a list" if kind is list else "a string"
    found = f"the keys {listing(record)}" if value is None and key not in record else quote(value)
    raise source.error(
        f"expected {wanted} under {key!r}, but found {found}", f"Add it, or set --{flag}", line
    )


def _read_classes(source: InputFile, records: list[Record]) -> list[Example]:
    # An export may start unlabelled, and only a late record may have a correction.
    needs_all = source.options.multi_label or source.tool or source.keeps_others
    sample = records if needs_all else records[:SAMPLE_SIZE]
    keys = list(dict.fromkeys([*_keys(sample), *filter(may_hold_labels, _keys(records))]))
    columns = [[_cell(record.get(key)) for _, record in sample] for key in keys]
    found = ClassColumns.find(source, keys, columns)
    rows = [(number, [get(record, key) for key in keys]) for number, record in records]
    found.check_conflicts(rows)
    examples = [
        found.example(
            number,
            fields.join_text(_text(source, number, record, keys[at]) for at in found.text),
            cells,
        )
        for (number, record), (_, cells) in zip(records, rows, strict=True)
    ]
    return without_unlabelled(source, examples)


def without_unlabelled(source: InputFile, examples: list[Example]) -> list[Example]:
    """Drops the texts of a labelling tool's export that nobody has annotated yet."""
    if not source.tool or source.options.multi_label:
        return examples
    if not (labelled := [one for one in examples if one.label]):
        raise source.error("no text has a class", "Label some, or set --label_column")
    skipped = [one.line for one in examples if not one.label]
    source.warn_of_lines(skipped, "skipped a text with no class")
    return labelled


def _cell(value: Any) -> str:
    return "" if value is None or value == [] else str(value)


def _text(source: InputFile, line: int, record: dict[str, Any], key: str) -> str:
    value = get(record, key)
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return " ".join(value)
    if isinstance(value, int | float) or (value is None and key in record):
        return "" if is_missing(value) else str(value)
    return _field(source, line, record, key, str, "text_column")
