"""Parses JSON values, one a line or in one array, and names the line of each."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mek.errors import MekError
from mek.io import archives
from mek.io.limits import MOST_JSON_DEPTH, is_nested_too_deep
from mek.text.parsing import fields
from mek.text.parsing.input_file import InputFile, listing
from mek.text.readers import json_splits

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_DOCUMENT_START = re.compile(r'\s*(?:(?:\[\]?|\{|\{.*(?:\[|[^}],))\s*$|\[\s*(?:\{|\[\s*"))')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_values(source: InputFile, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value with its line. Only values that span lines are not streamed."""
    numbered: Iterator[tuple[int, str]] = enumerate(lines, 1)
    is_first = True
    while found := next(numbered, None):
        number, line = found
        if not line.strip():
            continue
        if is_first and _DOCUMENT_START.match(line):
            text = "\n".join([line, *(rest for _, rest in numbered)])
            yield from _parse_document(source, text, number)
            return
        value = parse_line(source, number, line)
        if is_first and json_splits.split_names(value):
            if not (second := next((one for one in numbered if one[1].strip()), None)):
                yield from _parse_split(source, value, line, number)
                return
            numbered = itertools.chain([second], numbered)
        is_first = False
        yield number, _whole(source, value)


def parse_line(source: InputFile, number: int, line: str) -> Any:
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        raise _invalid(source, error, number) from None
    return validate(source, value, line, number)


def get(record: dict[str, Any], name: str) -> Any:
    """Returns the value of a key, in whatever case it is written; None if there is none."""
    if name in record:
        return record[name]
    folded = fields.fold(name)
    return next((value for key, value in record.items() if fields.fold(key) == folded), None)


def _parse_document(source: InputFile, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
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
        if (
            position == end
            and not is_array
            and line == first_line
            and json_splits.split_names(value)
        ):
            yield from _parse_split(source, value, text[start:position], line)
        else:
            yield line, _whole(source, validate(source, value, text[start:position], line))
    if is_array and (end == len(text) or position > end):
        raise source.error("the JSON array is not closed", "Get a whole copy of the file", line)


def _whole(source: InputFile, value: Any) -> Any:
    """Or `all.json/test` would give the training data too."""
    if source.needs_splits and not source.split:
        raise source.error("it has no splits", "Give the file alone")
    return value


def _parse_split(source: InputFile, value: Any, text: str, line: int) -> Iterator[tuple[int, Any]]:
    """Yields the values of the split that the user named, or else of the one for the file's use."""
    names, given = json_splits.split_names(value), source.options.sheet
    given = None if archives.is_zip(source.path) else given  # where it names the file
    name = given or (source.role and json_splits.named_for(source.role, names))
    if name not in names:
        lacks = f", and none is {given!r}" if given else ""
        remedy = f"Name one, as in {source.path.name}/{names[0]}"
        raise source.error(f"it holds the splits {listing(names)}{lacks}", remedy)
    place, source.split = json_splits.find_split(text, str(name)), name
    yield from _parse_document(source, text[place], line + text.count("\n", 0, place.start))


def _invalid(source: InputFile, error: Exception, line: int) -> MekError:
    if isinstance(error, RecursionError):
        return too_deep(source, line)
    reason = str(error)
    if isinstance(error, json.JSONDecodeError):
        reason = f"{error.msg.removesuffix(' at')} at character {error.colno}"
    return source.error(f"this is not valid JSON ({reason})", "Write one object a line", line)


def too_deep(source: InputFile, line: int) -> MekError:
    problem = f"lists or objects are nested over {MOST_JSON_DEPTH} deep, which is the limit"
    return source.error(problem, "Flatten or remove them", line)


def validate(source: InputFile, value: Any, written: str, line: int) -> Any:
    """Returns a value that is safe to pass on: within the limit on nesting, and valid Unicode."""
    has_many_brackets = written.count("[") + written.count("{") > MOST_JSON_DEPTH
    if has_many_brackets and is_nested_too_deep(written.encode(errors="replace")):
        raise too_deep(source, line)
    return _replace_lone_surrogates(source, value, written, line)


def _replace_lone_surrogates(source: InputFile, value: Any, written: str, line: int) -> Any:
    """Replaces half an emoji, which JSON can spell but UTF-8 cannot, keeping the offsets."""
    if not _SURROGATE_ESCAPE.search(written):
        return value
    mended, count = re.subn("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    if count and not any("half a character" in warning for warning in source.warnings):
        source.warn("read half a character (a lone surrogate) as U+FFFD, here and after", line)
    return json.loads(mended)
