"""Finds and reads a text's class, or its several labels, in a row of a table or a JSON object."""

import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from mek.text.examples import Example
from mek.text.parsing import fields
from mek.text.parsing.conflicting_fields import check_conflicts, may_hold_labels
from mek.text.parsing.input_file import InputFile, listing, quote, share
from mek.text.spellings import label_key

SEPARATORS = re.compile(r"[;|,]")

_TRUTH_VALUES = dict.fromkeys(("1", "1.0", "true", "yes", "x"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "", "none"), False
)
_LIST_NAMES = (*fields.LABEL_NAMES, "tags", "classes", "categories", "topics", "genres")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.){0,500}+'|"(?:[^"\\]|\\.){0,500}+\"""")


@dataclass(frozen=True)
class ClassColumns:
    """The positions of the text and the labels. `indicators` are 0/1 columns, one per label."""

    source: InputFile
    names: Sequence[str]
    text: list[int]
    label: int = 0
    indicators: Sequence[int] = ()

    @classmethod
    def find(
        cls, source: InputFile, names: Sequence[str], columns: Sequence[Sequence[str]]
    ) -> Self:
        """Finds them from the header and sample values; `multi_label` needs all the values."""
        is_named = source.options.multi_label and names
        indicators = [
            at for at, values in enumerate(columns) if is_named and _are_indicators(values)
        ]
        if is_named and (given := source.options.label_column):
            listed = [given] if given in names else given.split(",")
            found = [
                fields.find_given(source, "label_column", n, names, len(names)) for n in listed
            ]
            indicators = found if found[1:] or found[0] in indicators else []
        elif is_named and source.class_fields:
            indicators = []
        elif is_named:
            for at in fields.find_named(names, _LIST_NAMES):
                if at not in indicators:
                    return cls(source, names, fields.find_text(source, names, columns, at), at)
        if not indicators:
            return cls(source, names, *fields.find_text_and_label(source, names, columns))

        others = [() if at in indicators else values for at, values in enumerate(columns)]
        text = fields.find_text(source, names, others, indicators[0])
        if not source.options.label_column and len(text) + len(indicators) < len(names):
            taken = listing((names[at] for at in indicators), 20)
            source.warn(f"took {taken} for the labels. To choose, set --label_column")
        return cls(source, names, text, indicators=indicators)

    def __post_init__(self) -> None:
        if self.names and not self.indicators:
            self.source.label_column = self.names[self.label]

    def check_conflicts(self, rows: Sequence[tuple[int, Sequence[Any]]]) -> None:
        """Refuses a guessed class column that another one contradicts in some row."""
        if not self.indicators:
            check_class_fields(self.source, self.names, self.label, rows)

    def example(self, line: int, text: str, cells: Sequence[Any]) -> Example:
        example = self._labelled(line, text, cells)
        if not self.source.keeps_others:
            return example
        taken = {*self.text, *(self.indicators or [self.label])}
        rest = (
            at for at in range(len(cells)) if at not in taken and cells[at] not in ("", None, [])
        )
        others = {fields.column_name(self.names, at): cells[at] for at in rest}
        return dataclasses.replace(example, others=others)

    def _labelled(self, line: int, text: str, cells: Sequence[Any]) -> Example:
        if self.indicators:
            found = (index for index in self.indicators if self._is_set(line, index, cells[index]))
            return Example(line, text=text, labels=tuple(self.names[index] for index in found))
        value = cells[self.label]
        if self.source.options.multi_label and isinstance(value, list):
            labels = tuple(class_name(self.source, line, one) for one in value)
            return Example(line, text=text, labels=labels)
        return Example(line, text=text, label=class_name(self.source, line, value))

    def _is_set(self, line: int, index: int, value: Any) -> bool:
        if (found := _TRUTH_VALUES.get(str(value).strip().lower())) is None:
            raise self.source.error(
                f"expected 0 or 1 under {self.names[index]!r}, but found {quote(value)}",
                "Correct it, or list the labels' columns in --label_column",
                line,
            )
        return found


def check_class_fields(
    source: InputFile, names: Sequence[str], chosen: int, rows: Sequence[tuple[int, Sequence[Any]]]
) -> None:
    """Refuses a guessed column if another, such as `corrected_label`, disagrees with it."""
    if source.options.label_column or source.tool or not names or "gold" in names[chosen].lower():
        return

    def labels(column: int) -> list[list[str]]:
        values = (cells[column] for _, cells in rows)
        listed = (value if isinstance(value, list) else [value] for value in values)
        texts = ([str(one) for one in value if one not in (None, "")] for value in listed)
        return [
            sorted(label_key(part) for one in value for part in _split(one, SEPARATORS))
            for value in texts
        ]

    others = [(n, labels(at)) for at, n in enumerate(names) if at != chosen and may_hold_labels(n)]
    if others:
        lines = [line for line, _ in rows]
        check_conflicts(source, "label_column", names[chosen], lines, labels(chosen), others)


def class_name(source: InputFile, line: int, value: Any) -> str:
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


def split_labels(source: InputFile, examples: list[Example]) -> list[Example]:
    """Gives every example `labels`, from cells such as `a;b` or `['a', 'b']`."""
    cells = "".join(example.label or "" for example in examples)
    marks = source.options.label_separator or (";|" if ";" in cells or "|" in cells else ",")
    separator = re.compile(f"[{re.escape(marks)}]")
    split = [
        dataclasses.replace(one, label=None, labels=one.labels or _split(one.label, separator))
        for one in examples
    ]
    if all({*one.classes} <= {"0", "1", "0.0", "1.0", "0.", "1."} for one in split):
        for example in split:
            if len(example.classes) > len({*example.classes}):
                raise source.error(
                    "the labels are a row of 0 and 1, which has no names",
                    "List the names of each text's labels, or give each label a column",
                    example.line,
                )
    return split


def _split(cell: str | None, separator: re.Pattern[str]) -> tuple[str, ...]:
    cell = (cell or "").strip()
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        parts = separator.split(cell)
    elif quoted := _QUOTED.findall(cell):  # as pandas writes a list
        parts = [re.sub(r"\\(.)", r"\1", part[1:-1]) for part in quoted]
    else:
        parts = SEPARATORS.split(cell[1:-1]) if SEPARATORS.search(cell) else cell[1:-1].split()
    return tuple(filter(None, map(str.strip, parts)))


def _are_indicators(values: Sequence[str]) -> bool:
    # A majority is enough, so that a typo is reported and the column is not silently dropped.
    return share(value.lower() in _TRUTH_VALUES for value in values if value) > 0.6
