"""Fits a table of pretrained vectors to a model's vocabulary."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mek.errors import MekError, MekWarning
from mek.vectors.casing import CASES, table_keys
from mek.vectors.table import Table

PADDING_ROW = 0
UNKNOWN_ROW = 1
RESERVED_ROWS = 2
MISSING = ("random", "zeros", "predicted")
_KEYS_AT_ONCE = 20_000  # a lookup makes several copies of its rows


@dataclass(frozen=True)
class Lookup:
    """A table, with the case rule and the scale that a model applies to it.

    Words seen in training and words met later both go through here, so they get rows alike.
    """

    table: Table
    case: str = "auto"
    scale: float = 1.0
    equal_rows: bool = False  # whether each row is first brought to the table's usual length

    def __post_init__(self) -> None:
        if self.case not in CASES:
            raise MekError(f"`case` must be one of {CASES}. Received: case={self.case!r}")

    @classmethod
    def scaled(cls, table: Table, case: str, std: float | None, equal_rows: bool = False) -> Self:
        """Makes a lookup whose values have about this standard deviation, if one is given."""
        return cls(table, case, std / table.std if std and table.std else 1.0, equal_rows)

    def keys(self, words: Sequence[str]) -> list[str]:
        return table_keys(self.table, words, self.case)

    def rows(self, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Returns each key's scaled row (zeros if it has none), and whether it has one."""
        rows, found = self.table.lookup_with_mask(keys)
        if not self.equal_rows:
            return rows * np.float32(self.scale), found
        lengths = np.sqrt(np.vecdot(rows, rows))
        lengths[lengths == 0] = 1
        usual = np.float32(self.scale * self.table.std * self.table.dim**0.5)
        return rows * (usual / lengths)[:, None], found

    def has_rows(self, keys: Sequence[str]) -> np.ndarray:
        return self.table.contains(keys)


@dataclass(frozen=True)
class Alignment:
    """A table cut down to a vocabulary."""

    rows: np.ndarray  # (rows, dim): padding, unknown, and then one for each key
    row_ids: np.ndarray  # (vocabulary,): the row of each id
    keys: list[str]


def align(
    lookup: Lookup,
    words: Sequence[str],
    *,
    padded: bool,
    reserved: int,
    missing: str,
    random: np.random.Generator,
    random_range: float = 0.1,
    trained: int | None = None,
) -> Alignment:
    """Gives each word of a vocabulary its row. Words that share a key share a row.

    Args:
        words: The entry at each id.
        padded: Whether id 0 is padding.
        reserved: How many leading ids are padding or stand for unknown words.
        missing: How the rows of words that the table lacks start. Predicted rows come from a
            lookup that `Filling` gave.
        random_range: Random rows are uniform between minus and plus this.
        trained: How many leading ids training will see. A later word that the table lacks counts
            as unknown, as it would in prediction.
    """
    if missing not in MISSING:
        raise MekError(f"`missing` must be one of {MISSING}. Received: missing={missing!r}")
    reserved = max(reserved, padded)
    word_keys = lookup.keys(words[reserved:])
    found = lookup.table.contains(word_keys)
    seen = slice(None if trained is None else trained - reserved)
    if word_keys[seen] and not found[seen].any():
        warnings.warn(
            f"{lookup.table.name} has a vector for none of the words, so it adds nothing. "
            "Check that it is for this language, and how it treats case.",
            MekWarning,
            stacklevel=3,
        )

    gets_row = lookup.has_rows(word_keys)
    gets_row[seen] = True
    keys = list(dict.fromkeys(k for k, own in zip(word_keys, gets_row, strict=True) if own))
    row_of = {key: row for row, key in enumerate(keys, RESERVED_ROWS)}
    row_ids = [UNKNOWN_ROW] * reserved + [row_of.get(key, UNKNOWN_ROW) for key in word_keys]
    if padded:
        row_ids[0] = PADDING_ROW

    rows = np.zeros((RESERVED_ROWS + len(keys), lookup.table.dim), np.float32)
    has_row = np.empty(len(keys), bool)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        part = slice(start, start + _KEYS_AT_ONCE)
        rows[RESERVED_ROWS:][part], has_row[part] = lookup.rows(keys[part])
    if missing == "random":
        unknown = np.r_[UNKNOWN_ROW, RESERVED_ROWS + np.flatnonzero(~has_row)]
        rows[unknown] = random.uniform(-random_range, random_range, rows[unknown].shape)
    return Alignment(rows, np.array(row_ids, np.int32), keys)


def align_matrix(
    matrix: np.ndarray, vocabulary_size: int, padded: bool, std: float | None
) -> Alignment:
    """Takes a matrix that already has a row for each id."""
    if matrix.ndim != 2 or len(matrix) != vocabulary_size:
        raise MekError(
            f"An array in `sources` must have shape ({vocabulary_size}, width), a row for each id. "
            f"Received: shape={matrix.shape}"
        )
    rows = np.zeros((RESERVED_ROWS + vocabulary_size, matrix.shape[1]), np.float32)
    rows[RESERVED_ROWS:] = matrix * (std / matrix.std()) if std and matrix.std() else matrix
    row_ids = np.arange(RESERVED_ROWS, len(rows), dtype=np.int32)
    if padded:
        row_ids[0] = PADDING_ROW
    return Alignment(rows, row_ids, [])


def one_for_each(name: str, value: Any, tables: int) -> list[Any]:
    """Returns a setting's value for each table, repeating it if it is given once."""
    values = list(value) if isinstance(value, (list, tuple)) else [value]
    if len(values) not in (1, tables):
        raise MekError(
            f"`{name}` takes one value, or one for each of the {tables} tables. "
            f"Received: {name}={value!r}"
        )
    return values * tables if len(values) == 1 else values
