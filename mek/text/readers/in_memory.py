"""Turns a program's own data into lines of JSON, which are then read as a file's would be."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mek.errors import MekError, VariableName, file_error
from mek.text.readers import spacy_docs

FORMS = (
    "Pass a file's path, a data frame, a Dataset, or a list of dicts, of spaCy docs or of pairs: "
    "(text, label), (tokens, tags) or (text, [(start, end, label), ...])"
)


@dataclass(frozen=True)
class InMemory:
    """Rows, each a dict, a tuple or a spaCy doc. `features` is a Dataset's JSON of its columns."""

    name: VariableName
    rows: Sequence[Any]
    features: str | None = None

    @classmethod
    def of(cls, data: Any, name: str) -> Self:
        """Copies the rows, so that a generator can be read again."""
        name = VariableName(name)
        if isinstance(data, Mapping):
            return cls(name, _from_columns(name, data))
        if _is_dataset(data):
            features = data.features and json.dumps({"features": data.features.to_dict()})
            return cls(name, list(data.with_format(None)), features)
        if hasattr(data, "to_pylist") and is_table(data):  # Arrow
            return cls(name, data.to_pylist())
        if hasattr(data, "iter_rows"):  # Polars
            return cls(name, _named(name, data.columns, data.iter_rows()))
        if hasattr(data, "itertuples"):  # pandas
            return cls(name, _named(name, data.columns, data.itertuples(index=False, name=None)))
        if hasattr(data, "collect"):
            raise file_error(name, "is a lazy frame", f"Pass `{name}.collect()`")
        if isinstance(data, bytes | Set) or not isinstance(data, Iterable):
            raise file_error(name, f"is of the type {type(data).__name__}", FORMS)
        return cls(name, list(data))

    @property
    def has_no_names(self) -> bool:
        return all(
            _is_sequence(row)
            and not hasattr(row, "_asdict")
            and not any(isinstance(value, Mapping) for value in row)
            for row in self.rows
        )

    def grid(self) -> list[list[str]] | None:
        """Returns the header and the cells as a CSV file has them, if each is a single value."""
        if not all(isinstance(row, Mapping) for row in self.rows):
            return None
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        rows = [names, *([row.get(name) for name in names] for row in self.rows)]
        if not all(np.isscalar(cell) or is_missing(cell) for row in rows for cell in row):
            return None
        return [["" if is_missing(cell) else str(cell) for cell in row] for row in rows]

    def json_lines(self, task: Any) -> list[str]:
        """`task` is the class that the rows are for, if that is known."""
        lines = []
        for line, row in enumerate(self.rows, 1):
            try:
                record = {str(key): _cell(value) for key, value in _record(row, task).items()}
                lines.append(json.dumps(record, default=_plain))
            except MekError as error:
                raise file_error(self.name, str(error), FORMS, line) from None
            except (TypeError, ValueError, RecursionError) as error:
                remedy = "Use strings, numbers, lists and dicts"
                raise file_error(self.name, f"cannot be read ({error})", remedy, line) from None
        return lines


def is_table(data: Any) -> bool:
    """Tells a frame or a Dataset by its attributes, so that none of their libraries is imported."""
    return any(hasattr(type(data), name) for name in ("columns", "column_names"))


def is_missing(value: Any) -> bool:
    """True for None, NaN and pandas' own marks."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _is_dataset(data: Any) -> bool:
    return hasattr(type(data), "with_format")


def _from_columns(name: VariableName, columns: Mapping[Any, Any]) -> list[dict[Any, Any]]:
    if splits := [key for key, value in columns.items() if is_table(value)]:
        raise file_error(name, "holds several splits", f"Pass one, as in `data[{splits[0]!r}]`")
    sizes = {
        len(one) if hasattr(one, "__len__") and not isinstance(one, str | Mapping) else None
        for one in columns.values()
    }
    if len(sizes) != 1 or None in sizes:
        raise file_error(name, "is a dict, but not of columns of one length", FORMS)
    return _named(name, columns, zip(*columns.values(), strict=True))


def _named(name: VariableName, columns: Any, rows: Iterable[Any]) -> list[dict[Any, Any]]:
    names = list(map(str, columns))
    if twice := [one for at, one in enumerate(names) if one in names[:at]]:
        raise file_error(name, f"has two columns named {twice[0]!r}", "Rename or drop one")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _record(row: Any, task: Any) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict") and len(row) > 2:
        return row._asdict()
    if spacy := sys.modules.get("spacy"):
        doc = row.reference if isinstance(row, spacy.training.Example) else row
        if isinstance(doc, spacy.tokens.Doc):
            return spacy_docs.as_record(doc)
    if not _is_sequence(row):
        has_no_label = "is a text with no label" if isinstance(row, str) else None
        raise MekError(has_no_label or f"is of the type {type(row).__name__}")
    names = _names(row, task)
    if len(row) != len(names):
        hint = "; for two lists, pass `zip(texts, labels)`" * (len(row) > 3)
        raise MekError(f"has {len(row)} values, and not ({', '.join(names)}){hint}")
    if isinstance(row[-1], Mapping):  # as in spaCy's training examples
        labels = dict(row[-1])
        if isinstance(labels.get("cats"), Mapping):
            labels["label"] = spacy_docs.chosen_classes(labels.pop("cats"))
        return dict(zip(names[:-1], row, strict=False)) | labels
    return dict(zip(names, row, strict=True))


def _names(row: Any, task: Any) -> list[str]:
    """Names the values of a tuple."""
    if task and not task.has_tags:
        return [*task.input_names, "label"]
    has_tokens = len(row) > 0 and _is_sequence(row[0])
    if not task and not (len(row) > 1 and _is_sequence(row[1])):
        return ["text", "label"]
    has_class = bool(task) and task.has_classes and not (len(row) and isinstance(row[-1], Mapping))
    return ["tokens" if has_tokens else "text", "labels", *["intent"] * has_class]


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _cell(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return str(value)  # as a frame's CSV has it
    return None if is_missing(value) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value, key=str)
    if isinstance(value, bytes):
        return value.decode()
    return None if is_missing(value) else str(value)
