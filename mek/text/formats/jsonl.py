"""JSON objects, one a line or in one array, with token tags, character spans or a class."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mek.errors import MekError
from mek.text.examples import Example
from mek.text.formats import fields
from mek.text.formats.character_spans import SpanTagger
from mek.text.formats.classes import ClassColumns
from mek.text.formats.conllu import align
from mek.text.formats.source import SAMPLE_SIZE, Source, listing, quote, share
from mek.text.schemes import OUTSIDE, is_span_tag
from mek.text.tokenizer import words_between_spaces

Record = tuple[int, dict[str, Any]]

_SPAN_NAMES = ("spans", "entities", "label", "labels", "annotations")
_START = re.compile(r'\s*(?:\[\s*)?\{\s*["\'}]|\s*\[\s*\]\s*$')
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def recognise(source: Source) -> str | None:
    starts_well = _START.match("\n".join(source.sample[:3]))
    if not starts_well and share(map(_START.match, source.sample)) < 0.5:
        return None
    if source.options.label_column or source.options.multi_label:
        return "classifier"
    sample = [record for _, record in itertools.islice(records(source), SAMPLE_SIZE)]
    is_tagged = source.options.tag_column or any(map(_has_tags, sample))
    return "tagger" if is_tagged else "classifier"


def read(source: Source, task: str) -> list[Example]:
    if not (found := list(records(source))):
        return []
    return _read_tagged(source, found) if task == "tagger" else _read_classes(source, found)


def parse_values(source: Source, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value with its line. Only values that span lines are not streamed."""
    numbered = enumerate(lines, 1)
    is_first = True
    for number, line in numbered:
        if not line.strip():
            continue
        if is_first and (line.strip() in ("[", "[]", "{") or re.match(r"\s*\[\s*\{", line)):
            text = "\n".join([line, *(rest for _, rest in numbered)])
            yield from _parse_document(source, text, number)
            return
        is_first = False
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise _invalid(source, error, number) from None
        yield number, _whole_characters(source, value, line, number)


def get(record: dict[str, Any], name: str) -> Any:
    """Returns the value of a key, in whatever case it is written; None if there is none."""
    if name in record:
        return record[name]
    folded = fields.fold(name)
    return next((value for key, value in record.items() if fields.fold(key) == folded), None)


def _parse_document(source: Source, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    text = text.rstrip()
    is_array = text.lstrip().startswith("[")
    position = text.index("[") + 1 if is_array else 0
    end = len(text) - (is_array and text.endswith("]"))
    decoder = json.JSONDecoder(strict=False)
    line, counted = first_line, 0
    while gap := _BETWEEN_VALUES.match(text, position):
        if (start := gap.end()) >= end:
            break
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            at = first_line + error.lineno - 1 if isinstance(error, json.JSONDecodeError) else line
            raise _invalid(source, error, at) from None
        yield line, _whole_characters(source, value, text[start:position], line)
    if is_array and (end == len(text) or position > end):
        raise source.error("the JSON array is not closed", "Get a whole copy of the file", line)


def _invalid(source: Source, error: Exception, line: int) -> MekError:
    reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, json.JSONDecodeError):
        reason = f"{error.msg.removesuffix(' at')} at character {error.colno}"
    return source.error(f"this is not valid JSON ({reason})", "Write one object a line", line)


def _whole_characters(source: Source, value: Any, written: str, line: int) -> Any:
    """Replaces half an emoji, which JSON can spell but UTF-8 cannot, keeping the offsets."""
    if not _SURROGATE_ESCAPE.search(written):
        return value
    mended, count = re.subn("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    if count and not any("half a character" in warning for warning in source.warnings):
        source.warn("read half a character (a lone surrogate) as U+FFFD, here and after", line)
    return json.loads(mended)


def records(source: Source) -> Iterator[Record]:
    for number, value in parse_values(source, source.lines):
        if not isinstance(value, dict):
            raise source.error(
                f"expected a JSON object, but found {quote(value)}",
                'Write one a line, such as {"text": "...", "label": "..."}',
                number,
            )
        yield number, value


def _first_list(record: dict[str, Any], names: Iterable[str]) -> list[Any] | None:
    values = (get(record, name) for name in names)
    return next((value for value in values if isinstance(value, list)), None)


def _has_spans(record: dict[str, Any], name: str) -> bool:
    value = get(record, name)
    return isinstance(value, list) and any(isinstance(item, list | dict) for item in value)


def _has_tags(record: dict[str, Any]) -> bool:
    if any(_has_spans(record, name) for name in _SPAN_NAMES):
        return True
    tags, tokens = _first_list(record, fields.TAG_NAMES), _first_list(record, fields.WORD_NAMES)
    if tags is None:
        return _first_list(record, ("spans", "entities")) is not None
    return tokens is not None or any(tag == OUTSIDE or is_span_tag(str(tag)) for tag in tags)


def _keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for _, record in records for key in record))


def _key(source: Source, records: list[Record], flag: str, usual: Iterable[str]) -> str | None:
    """Returns the key that a flag gives, or else the first usual one that holds a list."""
    keys = _keys(records)
    if given := getattr(source.options, flag):
        return keys[fields.find_given(source, flag, given, keys, len(keys))]
    named = [keys[index] for index in fields.find_named(keys, usual)]
    lists = (key for key in named if any(isinstance(r.get(key), list) for _, r in records))
    return next(lists, None)


def _read_tagged(source: Source, records: list[Record]) -> list[Example]:
    keys = _keys(records)
    with_spans = [
        key
        for key in (keys[index] for index in fields.find_named(keys, _SPAN_NAMES))
        if any(_has_spans(record, key) for _, record in records)
    ]
    tag_key = _key(source, records, "tag_column", (*fields.TAG_NAMES, *_SPAN_NAMES))
    word_key = _key(source, records, "word_column", fields.WORD_NAMES)
    if tag_key is None:
        raise source.error(
            f"found no list of tags or spans among the keys {listing(keys)}",
            "Name it with --tag_column, or train a classifier",
            records[0][0],
        )
    if with_spans and not (source.options.tag_column or (word_key and tag_key not in with_spans)):
        tag_key = with_spans[0]
    text_key = (source.options.text_column or [None])[0] or next(
        (keys[index] for index in fields.find_named(keys, fields.TEXT_NAMES)), "text"
    )

    values = [get(record, tag_key) for _, record in records]
    if any(_has_spans(record, tag_key) for _, record in records) or not any(values):
        tagger = SpanTagger(source)
        examples = []
        for (number, record), spans in zip(records, values, strict=True):
            text = _field(source, number, record, text_key, str, "text_column")
            if spans is not None:
                _field(source, number, record, tag_key, list, "tag_column")
            examples.append(tagger.example(number, text, spans or []))
        missing = [line for (line, _), spans in zip(records, values, strict=True) if spans is None]
        source.warn_of_lines(missing, f"there is no {tag_key!r}, so the text has no entities")
        tagger.report()
        return examples
    return [_tagged(source, *record, word_key, tag_key, text_key) for record in records]


def _tagged(
    source: Source, line: int, record: dict[str, Any], words: str | None, tags: str, text: str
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
        is_allowed_number = isinstance(name, int) and source.options.scheme == "plain"
        if not (is_allowed_number or (isinstance(name, str) and name.strip())):
            raise source.error(
                f"the tag {quote(name)} is not a name",
                "Write names such as B-PER; to learn numbers as they are, set --scheme=plain",
                line,
            )
    raw = get(record, text)
    offsets = align(raw, [(token, [token]) for token in tokens]) if isinstance(raw, str) else None
    stripped = [str(name).strip() for name in names]
    if fields.fold(tags) in map(fields.fold, source.options.feature_columns or ()):
        raise fields.tags_as_features(source)
    features = token_features(source, line, record, len(tokens))
    text_of_tokens = raw if offsets else None
    return Example(line, tokens, stripped, text_of_tokens, offsets=offsets, features=features)


def token_features(
    source: Source, line: int, record: dict[str, Any], tokens: int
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
    source: Source, line: int, record: dict[str, Any], key: str, kind: type, flag: str
) -> Any:
    if isinstance(value := get(record, key), kind):
        return value
    wanted = "a list" if kind is list else "a string"
    found = f"the keys {listing(record)}" if value is None and key not in record else quote(value)
    raise source.error(
        f"expected {wanted} under {key!r}, but found {found}", f"Add it, or set --{flag}", line
    )


def _read_classes(source: Source, records: list[Record]) -> list[Example]:
    sample = records if source.options.multi_label else records[:SAMPLE_SIZE]
    keys = _keys(sample)
    columns = [[str(record.get(key, "")) for _, record in sample] for key in keys]
    found = ClassColumns.find(source, keys, columns)
    return [
        found.example(
            number,
            fields.join_text(_text(source, number, record, keys[at]) for at in found.text),
            [get(record, key) for key in keys],
        )
        for number, record in records
    ]


def _text(source: Source, line: int, record: dict[str, Any], key: str) -> str:
    value = get(record, key)
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return " ".join(value)
    if isinstance(value, int | float) or (value is None and key in record):
        return "" if value is None else str(value)
    return _field(source, line, record, key, str, "text_column")
