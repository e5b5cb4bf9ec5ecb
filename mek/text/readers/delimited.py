"""CSV and TSV files with a text and its class in each row, with or without a header."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mek.errors import MekError
from mek.io import csv_rows
from mek.io.csv_rows import FileRow, is_filled
from mek.io.delimiters import (
    DELIMITERS,
    EXCEL_HINT,
    MOST_TITLE_ROWS,
    find_header,
    guess_delimiter,
    share_unlike_prose,
)
from mek.text.examples import Example
from mek.text.parsing import fields
from mek.text.parsing.classes import ClassColumns
from mek.text.parsing.input_file import CLASSES, SAMPLE_SIZE, InputFile, listing, quote, share
from mek.text.parsing.rows import refuse_merged_rows

_CANDIDATES = "\t;,|"  # in a tie, commas come about by chance far more often than semicolons
_LONGEST_NAME = 40
_LIST_NAMES = (
    "tokens", "words", "tags", "ner_tags", "spans", "entities", "annotation_id", "annotator",
)  # fmt: skip


@dataclass
class Sheet:
    """A table's header (empty if it has none), its first values by column, and all its rows."""

    names: list[str]
    columns: list[list[str]]
    rows: Iterator[FileRow]


def recognise_tsv(source: InputFile) -> str | None:
    return CLASSES if _recognised_delimiter(source) == "\t" else None


def recognise_csv(source: InputFile) -> str | None:
    return CLASSES if _recognised_delimiter(source) not in (None, "\t") else None


def read(source: InputFile, kind: str) -> list[Example]:
    table = open_table(source, source.lines)
    if not any(table.columns):
        return []
    if len(table.columns) < 2:
        raise source.error(
            "expected a text and a class, but found one column", "Add the class, or set --delimiter"
        )
    rows, columns = list(table.rows), table.columns
    if source.options.multi_label:  # a rare label's column may start out empty
        columns = [[cells[at].strip() for _, cells in rows] for at in range(len(columns))]
    found = ClassColumns.find(source, table.names, columns)
    found.check_conflicts(rows)
    return [
        found.example(number, fields.join_text(cells[index] for index in found.text), cells)
        for number, cells in rows
    ]


def open_table(source: InputFile, lines: Iterable[str], *, exact: bool = False) -> Sheet:
    """Works out the delimiter and the header from the first lines, and streams the rows.

    Args:
        exact: Whether to keep rows of empty cells, and spaces at the start of a cell.
    """
    rows, ahead = itertools.tee(_rows(source, lines, exact))
    first_rows = list(itertools.islice(filter(is_filled, ahead), SAMPLE_SIZE))
    sample = first_rows.copy()
    names = _take_header(source, sample)
    if fields.are_predictions(names):
        fields.forget_absent_columns(source, names)
        names = list(map(csv_rows.unguard_formula, names))
        rows = ((line, list(map(csv_rows.unguard_formula, cells))) for line, cells in rows)
    header_line = first_rows[len(first_rows) - len(sample) - 1][0] if names else 0
    width = len(names) or _usual_width(sample)
    columns = [
        [cells[index].strip() for _, cells in sample if index < len(cells)]
        for index in range(width)
    ]
    # A blank line is an empty cell only where there is one column.
    body = (
        (number, cells if is_filled((number, cells)) else [*cells, *[""] * width])
        for number, cells in rows
        if number > header_line
        and (is_filled((number, cells)) or (exact and (len(cells) > 1 or width == 1)))
    )
    return Sheet(names, columns, _check_rows(source, body, names, width))


def _rows(source: InputFile, lines: Iterable[str], exact: bool) -> Iterator[FileRow]:
    if source.grid is not None:
        return enumerate(source.grid, 1)
    lines = iter(lines)
    start = list(itertools.islice(lines, SAMPLE_SIZE))
    if start and EXCEL_HINT.fullmatch(start[0]):
        start[0] = ""
    delimiter, fit = guess_delimiter(start, source.options.delimiter or _CANDIDATES)
    lines, first = itertools.chain(start, lines), next(filter(str.strip, start), "")
    names_one_column = bool(_known_names(source, [first.strip(' "\r')]))
    is_prose = fit < 0.5 or (delimiter == "," and share_unlike_prose(start, ",") < 0.4)
    is_single = names_one_column or (exact and is_prose and not set(DELIMITERS) & set(first))
    if source.options.delimiter is None and (fit < 0.5 or is_single):
        if not (named := _header_delimiter(source, start)) and is_single:
            return csv_rows.read_one_column(lines)
        is_tsv = (source.options.format or source.suffix[1:]) == "tsv"
        delimiter = named or ("\t" if is_tsv else ",")
    skip_spaces = not exact or f"{delimiter} " in first
    rows = csv_rows.read_rows(source.path, lines, delimiter, skip_spaces=skip_spaces)
    is_spaced = share_unlike_prose([line for line in start if delimiter in line], delimiter) <= 0.5
    return refuse_merged_rows(source, rows, delimiter, is_spaced)


def _recognised_delimiter(source: InputFile) -> str | None:
    if source.grid is not None:
        return "\t"
    lines = source.lines[:SAMPLE_SIZE]
    if certain := source.options.delimiter or _header_delimiter(source, lines):
        return certain
    delimiter, fit = guess_delimiter(lines, _CANDIDATES)
    is_tight = delimiter == "\t" or share_unlike_prose(source.sample, delimiter) >= 0.6
    return delimiter if source.suffix == ".csv" or (fit >= 0.5 and is_tight) else None


def _header_delimiter(source: InputFile, lines: list[str]) -> str | None:
    """Returns the delimiter that makes one of the first lines a header of usual names."""
    header = find_header(lines, DELIMITERS, lambda cells: len(_known_names(source, cells)) > 1)
    return header[1] if header else None


def _known_names(source: InputFile, cells: list[str]) -> list[int]:
    options = source.options
    given = [*(options.text_column or ()), *(options.label_column or "").split(",")]
    names = fields.given_names(*given, options.word_column, options.tag_column)
    return fields.find_named(cells, {*names, *fields.TEXT_NAMES, *fields.LABEL_NAMES, *_LIST_NAMES})


def _take_header(source: InputFile, rows: list[FileRow]) -> list[str]:
    """Removes any titles and the header from the start of `rows`, and returns the header."""
    if source.options.header is False or not rows:
        return []
    width = _usual_width(rows)
    for position, (number, cells) in enumerate(rows[:MOST_TITLE_ROWS]):
        body = [row for _, row in rows[position + 1 :] if row != cells]
        filled = sum(bool(cell.strip()) for cell in cells)
        recurring = _recurring_cells(cells, body)
        known = [index for index in _known_names(source, cells) if index not in recurring]
        later = (row for _, row in rows[position + 1 : MOST_TITLE_ROWS])
        above_header = len(known) < 2 and any(len(_known_names(source, r)) > 1 for r in later)
        if (filled < min(width, 2) and not (known and position == 0)) or (
            above_header and (filled < width or not recurring)
        ):
            continue  # a title, if a header follows
        is_short = all(len(cell) <= _LONGEST_NAME for cell in cells)
        if not (source.options.header or len(known) > 1 or (known and is_short)):
            if recurring or not (is_short and _is_unlike_data(cells, body)):
                return []
            source.warn(
                f"took {listing(cells)} for a header. If it is data, set --noheader", number
            )
        source.warn_of_lines([line for line, _ in rows[:position]], "skipped above the header")
        del rows[: position + 1]
        names = [cell.strip() for cell in cells]
        while not names[-1] and len(names) > 1:
            names.pop()
        return names
    return []


def _recurring_cells(cells: list[str], body: list[list[str]]) -> set[int]:
    """Finds the cells that come again in their column, as a class does. A text may, by chance."""
    columns = [{fields.fold(row[at]) for row in body if at < len(row)} for at in range(len(cells))]
    found = {at for at, cell in enumerate(cells) if cell and fields.fold(cell) in columns[at]}
    text = max(range(len(cells)), key=lambda at: sum(map(len, columns[at])))
    return set() if found == {text} else found


def _is_unlike_data(cells: list[str], body: list[list[str]]) -> bool:
    """Tells whether a row has a value of its own in a column where all others repeat."""
    if any(len(cell.split()) > 3 for cell in cells):
        return False
    filled = [index for index, cell in enumerate(cells) if cell.strip()]
    for index in filled:
        counts = Counter(row[index].strip() for row in body if index < len(row))
        if counts and share(count == 1 for count in counts.values()) < 0.4:
            return True
    return False


def _usual_width(rows: list[FileRow]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: widths[width], default=0)


def _check_rows(
    source: InputFile, rows: Iterable[FileRow], names: list[str], width: int
) -> Iterator[FileRow]:
    repeats = []
    for number, cells in rows:
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise _width_error(source, number, cells, width)
        if len(names) > 1 and _are_same(cells, names):
            repeats.append(number)
        else:
            yield number, cells[:width]
    source.warn_of_lines(repeats, "skipped a repeat of the header")


def _are_same(cells: list[str], names: list[str]) -> bool:
    return all(fields.fold(cell) == fields.fold(n) for cell, n in zip(cells, names, strict=False))


def _width_error(source: InputFile, number: int, cells: list[str], width: int) -> MekError:
    remedy = "Put quotes round a cell that holds the delimiter"
    if source.grid is not None:
        remedy = "Give every column that holds anything a name in the header"
    return source.error(
        f"expected {width} columns, but found {len(cells)} in {quote(cells, 60)}",
        remedy if len(cells) > width else "Fill in the row, or remove it",
        number,
    )
