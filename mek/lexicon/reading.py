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
from mek.text.plain import plain_word
from mek.text.readers.delimited import EXCEL_HINT
from mek.text.readers.in_memory import InMemory, is_missing, is_table

MOST_TERMS, MOST_TYPES, LONGEST_TERM = 10_000_000, 200, 500  # the last in characters

_TERM_NAMES = ("term", "terms", "phrase", "pattern", "name", "entity", "word", "text")
_TYPE_NAMES = ("type", "entity_type", "label", "tag", "class", "category")
_MOST_TITLES = 5
_MOST = 0.9  # of the lines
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
        name = plain_word(name)
        terms.append(Term(text, types.setdefault(name.casefold(), name), line))
        if len(types) > MOST_TYPES:
            problem = f"its second column has over {MOST_TYPES} values, so those are not types"
            raise file_error(path, problem, "Put the terms first, and drop any column of ids", line)
    if not terms:
        raise file_error(path, "there are no terms in it", _FORM)
    if len(types) > 2 * len({term.text for term in terms}):
        raise file_error(path, "its first column seems to hold the types", "Put the terms first")
    return TermList(path, terms)


def _rows_of_file(source: InputFile) -> Iterator[FileRow]:
    if source.grid is not None:
        yield from enumerate(source.grid, 1)
        return
    if source.suffix in (".json", ".jsonl"):
        raise source.error("a term list cannot be JSON", _FORM)
    lines = source.stream()
    start = list(itertools.islice(lines, SAMPLE_SIZE))
    start[:1] = ["" if EXCEL_HINT.fullmatch(first) else first for first in start[:1]]
    lines = itertools.chain(start, lines)
    if delimiter := _csv_delimiter(source, list(filter(str.strip, start))):
        yield from csv_rows.read_rows(source.path, lines, delimiter, skip_spaces=True)
    else:
        yield from enumerate((list(map(_unquoted, line.split("\t"))) for line in lines), 1)
    for message in source.warnings:
        warnings.warn(message, MekWarning, stacklevel=2)


def _csv_delimiter(source: InputFile, sample: list[str]) -> str | None:
    """Many terms have a comma of their own, as `Paris, Texas` has."""
    with_tabs = sum("\t" in line for line in sample)
    if with_tabs > (len(sample) / 2 if source.suffix == ".csv" else 0):
        return None
    delimiter, fit = guess_delimiter(sample, ",;")
    if source.suffix == ".csv" or (fit > _MOST and share_unlike_prose(sample, delimiter) > _MOST):
        return delimiter
    if fit > _MOST and 2 * len({line.rpartition(delimiter)[2] for line in sample}) <= len(sample):
        source.warn(f"each line is one term. If a type follows {delimiter!r}, put a tab there")
    return None


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes a cell that has a comma or a quote."""
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _rows_in_memory(given: Any, name: Any) -> Iterator[FileRow]:
    if isinstance(given, Mapping):
        given = given.items()
    elif is_table(given):
        rows = InMemory.of(given, name).rows
        given = [[row[column] for column in sorted(row, key=_names_types)] for row in rows]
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
    """Drops empty rows, and any header with the titles above it. A header picks the columns."""
    filled = filter(csv_rows.is_filled, rows)
    start = list(itertools.islice(filled, _MOST_TITLES + 1))
    for at, (_, cells) in enumerate(start):
        names = list(map(fields.fold, cells))
        terms, types = (
            [names.index(one) for one in known if one in names]
            for known in (_TERM_NAMES, _TYPE_NAMES)
        )
        if terms and (types or (at == 0 and not any(names[1:]))):
            columns = terms[:1] + types[:1]
            for line, row in itertools.chain(start[at + 1 :], filled):
                if row[len(names) :] or not types:  # so that a cell under no name is refused
                    yield line, row
                else:
                    yield line, [row[column] for column in columns if column < len(row)]
            return
    yield from itertools.chain(start, filled)


def _names_types(column: object) -> bool:
    return fields.fold(str(column)) in _TYPE_NAMES
