"""Finds and reads a text's class, or its several labels, in a row of a table or a JSON object."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from mek.text.examples import Example
from mek.text.formats import fields
from mek.text.formats.source import Source, quote

SEPARATORS = re.compile(r"[;|,]")

_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "x"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "", "none"), False
)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@dataclass(frozen=True)
class ClassColumns:
    """Where the text and the labels are. `flags` are columns of 0 and 1, one for each label."""

    source: Source
    names: Sequence[str]
    text: list[int]
    label: int = 0
    flags: Sequence[int] = ()

    @classmethod
    def find(cls, source: Source, names: Sequence[str], columns: Sequence[Sequence[str]]) -> Self:
        """Takes the columns' names, if they have any, and their first values."""
        if flags := _flag_columns(source, names, columns):
            others = [() if index in flags else values for index, values in enumerate(columns)]
            return cls(source, names, fields.find_text(source, names, others, flags[0]), 0, flags)
        return cls(source, names, *fields.find_text_and_label(source, names, columns))

    def example(self, line: int, text: str, cells: Sequence[Any]) -> Example:
        if self.flags:
            raised = (index for index in self.flags if self._is_raised(line, index, cells[index]))
            return Example(line, text=text, labels=tuple(self.names[index] for index in raised))
        value = cells[self.label]
        if self.source.options.multi_label and isinstance(value, list):
            labels = tuple(class_name(self.source, line, one) for one in value)
            return Example(line, text=text, labels=labels)
        return Example(line, text=text, label=class_name(self.source, line, value))

    def _is_raised(self, line: int, index: int, value: Any) -> bool:
        if (raised := _FLAGS.get(str(value).strip().lower())) is None:
            raise self.source.error(
                f"expected 0 or 1 under {self.names[index]!r}, but found {quote(value)}",
                "Correct it, or list the labels' columns in --label_column",
                line,
            )
        return raised


def class_name(source: Source, line: int, value: Any) -> str:
    """Turns a cell or a JSON value into the name of one class; a missing one is empty."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise source.error(
            f"expected one class, but found {quote(value)}",
            "Give each text one class, or set --label_column or --multi_label",
            line,
        )
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def split_labels(source: Source, cell: str) -> list[str]:
    """Splits `a;b`, or `['a', 'b']` as pandas and NumPy write a list."""
    cell = cell.strip()
    if separator := source.options.label_separator:
        return cell.split(separator)
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return SEPARATORS.split(cell)
    try:
        return list(map(ast.literal_eval, _QUOTED.findall(cell))) or SEPARATORS.split(cell[1:-1])
    except (SyntaxError, ValueError):
        return SEPARATORS.split(cell[1:-1])


def _flag_columns(
    source: Source, names: Sequence[str], columns: Sequence[Sequence[str]]
) -> list[int]:
    if not (source.options.multi_label and names):
        return []
    if given := source.options.label_column:
        listed = given.split(",") if "," in given and given not in names else []
        return [fields.find_given(source, "label_column", one, names, len(names)) for one in listed]
    flags = [
        index
        for index, values in enumerate(columns)
        if any(values) and all(value.lower() in _FLAGS for value in values)
    ]
    has_list = any(index not in flags for index in fields.find_named(names, fields.LABEL_NAMES))
    return flags if len(flags) > 1 and not has_list else []
