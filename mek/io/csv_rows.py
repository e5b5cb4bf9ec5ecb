"""Splits the lines of a CSV or TSV file into rows of cells, as a stream."""

import functools
import importlib.util
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mek.errors import file_error

FileRow = tuple[int, list[str]]  # the line it starts on, and its cells

QUOTING_ADVICE = 'Put the whole cell in quotes, and write each quote inside it as ""'

_LONGEST_CELL = 2**31 - 1  # the csv module's own limit, 128 KiB, is short of a long document
_MOST_LINES_IN_A_CELL = 1000
_FORMULA = re.compile(r"'*\s*[-=+@]")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")++)"')
# The csv module would end a row at a stray carriage return. No decoded text holds a surrogate.
_HIDDEN_RETURN, _HIDDEN_TAB = "\ud800", "\ud801"


def read_rows(
    name: Path | str, lines: Iterable[str], delimiter: str, *, skip_spaces: bool
) -> Iterator[FileRow]:
    """Yields every row. `skip_spaces` drops those after a delimiter, other than a tab."""
    lines = (_hide_returns(line) if "\r" in line else line for line in lines)
    if delimiter == "\t":
        rows = _tabbed_rows(lines)
    else:
        rows = _quoted_rows(name, lines, delimiter, skip_spaces)
    return ((at, [cell.replace(_HIDDEN_RETURN, "\r") for cell in cells]) for at, cells in rows)


def read_one_column(lines: Iterable[str]) -> Iterator[FileRow]:
    """Yields the rows of a file with one column, where a comma may have quotes or none."""
    without_tabs = (line.replace("\t", _HIDDEN_TAB) for line in lines)
    rows = read_rows("", without_tabs, "\t", skip_spaces=False)
    return ((at, [cells[0].replace(_HIDDEN_TAB, "\t")]) for at, cells in rows)


def split_line(line: str, delimiter: str) -> list[str]:
    """Returns the cells of a row that has one line. A quote that is left open ends with it."""
    return next(_csv().reader([line.replace("\r", " ")], delimiter=delimiter))


def guard_formula(cell: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def is_filled(row: FileRow) -> bool:
    return any(cell.strip() for cell in row[1])


def is_quoted_tsv(lines: Iterable[str]) -> bool:
    """Tells a spreadsheet's TSV, which doubles its quotes, from one in which they are just text."""
    has_sign = False
    for cells in (line.split("\t") for line in lines if '"' in line):
        for cell in (cell for cell in cells if '"' in cell):
            if not (match := _QUOTED_CELL.fullmatch(cell)):
                return False
            has_sign = has_sign or '"' in match[1] or (len(cells) > 1 and cell == cells[-1])
    return has_sign


@functools.cache
def _csv() -> Any:
    """Returns mek's own instance of the csv module's parser.

    The limit on a cell's length belongs to the module, so raising it in `csv` would raise it for
    the caller too, and putting it back after each row would race with other threads.
    """
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_LONGEST_CELL)
    return module


def _hide_returns(line: str) -> str:
    text = line.rstrip("\r")
    return text.replace("\r", _HIDDEN_RETURN) + line[len(text) :]


def _quoted_rows(
    name: Path | str, lines: Iterable[str], delimiter: str, skip_spaces: bool
) -> Iterator[FileRow]:
    ended = (f"{line}\n" for line in lines)
    reader = _csv().reader(ended, delimiter=delimiter, skipinitialspace=skip_spaces, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except _csv().Error:
        raise file_error(
            name,
            "a quoted cell is not closed, or text follows its closing quote",
            QUOTING_ADVICE,
            start,
        ) from None


def _tabbed_rows(lines: Iterable[str]) -> Iterator[FileRow]:
    """Some TSV files quote as CSV does, and in others a quote is just text. Each row decides."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    width = 2
    while item := (ahead.popleft() if ahead else next(numbered, None)):
        number, line = item
        cells = line.rstrip("\r").split("\t")
        if any(cell.startswith('"') for cell in cells):
            quoted = _unquote(line)
            if quoted is None and line.count('"') % 2:
                quoted = _finish_row(line, width, ahead, numbered)
            # Two stray quotes can look like one cell that holds a tab.
            if quoted and (len(quoted) >= width or len(cells) < width):
                cells = quoted
        width = max(width, len(cells))
        yield number, cells


def _finish_row(
    line: str, width: int, ahead: deque[tuple[int, str]], numbered: Iterator[tuple[int, str]]
) -> list[str] | None:
    """Takes lines until an open quote closes, unless they would make the row too wide."""
    parts, tabs = [line], line.count("\t")
    for taken in range(_MOST_LINES_IN_A_CELL):
        if taken == len(ahead):
            ahead.extend(itertools.islice(numbered, 1))
        if taken == len(ahead) or (tabs := tabs + ahead[taken][1].count("\t")) >= width:
            break
        parts.append(ahead[taken][1])
        if parts[-1].count('"') % 2:
            if cells := _unquote("\n".join(parts)):
                for _ in parts[1:]:
                    ahead.popleft()
            return cells
    return None


def _unquote(row: str) -> list[str] | None:
    try:
        (cells,) = _csv().reader([row], delimiter="\t", strict=True)
    except (_csv().Error, ValueError):
        return None
    return cells
