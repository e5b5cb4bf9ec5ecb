"""Reads a term list: a term a line, or a term, a tab and its type."""

import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mek.errors import MekWarning, VariableName, file_error
from mek.io import csv_rows
from mek.io.csv_rows import FileRow
from mek.io.delimiters import guess_delimiter, share_unlike_prose
from mek.text.examples import ReadOptions
from mek.text.parsing import fields
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile, quote
from mek.text.readers.delimited import EXCEL_HINT
from mek.text.readers.in_memory import InMemory, is_missing, is_table

MOST_TERMS, MOST_TYPES, LONGEST_TERM = 10_000_000, 200, 500  # the last in characters

_TERM_NAMES = {"term", "terms", "name", "text", "phrase", "entity", "word", "pattern"}
_TYPE_NAMES = {"type", "label", "tag", "class", "category", "entity_type"}
_FORM = "Give a term on each line, and perhaps a tab and its type"


class Term(NamedTuple):
    text: str
    type: str  # empty if it has none
    line: int


class TermList(NamedTuple):
    path: Path | str
    terms: list[Term]


def read_terms(given: Any, encoding: str | None = None) -> TermList:
    """Takes a file, or terms in memory: strings, `(term, type)` pairs, a dict or a data frame."""
    path: Path | str = VariableName("lexicon")
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        rows = _rows_of_file(InputFile(path, ReadOptions(encoding=encoding)))
    else:
        rows = _rows_in_memory(given, path)
    terms, types = list[Term](), dict[str, str]()
    for line, cells in _in_order(rows):
        text, name, *others = *map(str.strip, cells), ""
        if not text or any(others):
            problem = f"{quote(' | '.join(cells))} is not a term, or a term and its type"
            raise file_error(path, problem, _FORM, line)
        if len(text) > LONGEST_TERM or len(terms) == MOST_TERMS:
            problem = f"a list may have {MOST_TERMS:,} terms, of {LONGEST_TERM} characters each"
            raise file_error(path, problem, "Check that it is a term list, or shorten it", line)
        terms.append(Term(text, types.setdefault(name.casefold(), name), line))
        if len(types) > MOST_TYPES:
            problem = f"its second column has over {MOST_TYPES} values, so those are not types"
            raise file_error(path, problem, "Put the terms first, and drop any column of ids", line)
    if not terms:
        raise file_error(path, "there are no terms in it", _FORM)
    return TermList(path, terms)


def _rows_of_file(source: InputFile) -> Iterator[FileRow]:
    if source.grid is not None:
        yield from enumerate(source.grid, 1)
        return
    lines = source.stream()
    start = [
        "" if EXCEL_HINT.fullmatch(one) else one for one in itertools.islice(lines, SAMPLE_SIZE)
    ]
    sample = list(filter(str.strip, start))
    delimiter, fit = guess_delimiter(sample, ",;")
    # Many terms have a comma of their own, as `Paris, Texas` has.
    is_table = fit > 0.9 and (
        source.suffix == ".csv" or share_unlike_prose(sample, delimiter) > 0.9
    )
    if not is_table or any("\t" in line for line in sample):
        delimiter = "\t"
    yield from csv_rows.read_rows(
        source.path, itertools.chain(start, lines), delimiter, skip_spaces=True
    )
    for message in source.warnings:
        warnings.warn(message, MekWarning, stacklevel=2)


def _rows_in_memory(given: Any, name: Any) -> Iterator[FileRow]:
    if isinstance(given, Mapping):
        given = given.items()
    elif is_table(given):
        given = [list(row.values()) for row in InMemory.of(given, name).rows]
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise file_error(name, f"is of the type {type(given).__name__}", "Pass a file or a list")
    for line, row in enumerate(given, 1):
        cells = row if isinstance(row, list | tuple) else [row]
        cells = ["" if is_missing(cell) else cell for cell in cells]
        if not all(isinstance(cell, str) for cell in cells):
            problem = f"{quote(row)} is not a term, or a term and its type"
            raise file_error(name, problem, "Pass strings, pairs of them, or {term: type}", line)
        yield line, cells


def _in_order(rows: Iterable[FileRow]) -> Iterator[FileRow]:
    """Drops empty rows and any header, which may put the type before the term."""
    filled = filter(csv_rows.is_filled, rows)
    for line, cells in filled:
        names = [fields.fold(cell) for cell in cells if cell.strip()]
        if not ({*names} & _TERM_NAMES and {*names} <= _TERM_NAMES | _TYPE_NAMES):
            yield line, cells
        elif names[0] in _TYPE_NAMES:
            yield from ((at, [*row[1:2], row[0], *row[2:]]) for at, row in filled)
        yield from filled
