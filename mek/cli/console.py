"""Results on standard output; progress, warnings and errors on standard error.

Everything is shown as plain text: a label such as `[red]` or an escape code in the data is
never taken for formatting.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from mek.reporting import Reporter
from mek.runtime.results import Piece, Result
from mek.text.rough_scores import describe_roughness
from mek.text.writers.json_records import json_line

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"-?[\d,.]*%?")
_UNLIMITED_WIDTH = 10_000

_results = Console(highlight=False, soft_wrap=True)
_messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def show_error(message: str) -> None:
    _messages.print(Text.assemble(("error: ", "bold red"), printable(message)))


def show_warning(message: str) -> None:
    _messages.print(Text.assemble(("warning: ", "yellow"), printable(message)))


def note_roughness(scores: Mapping[str, Any], which: str = "These") -> None:
    if roughness := describe_roughness(scores):
        _messages.print(f"{which} scores {roughness}.")


def print_json(value: Any) -> None:
    """Prints one JSON value on one line."""
    print(json_line(value))


def print_result(result: Result) -> None:
    """Prints a text with its labels marked: in colour in a terminal, and always in brackets."""
    _results.print(Text.assemble(*map(_in_brackets, result.pieces())))


def _in_brackets(piece: Piece) -> Text:
    if not piece.note:
        return Text(printable(piece.text))
    inside = list(map(_in_brackets, piece.parts)) or [Text(printable(piece.text))]
    note = printable(f"{' ' * bool(piece.text)}{piece.note}]")
    return Text.assemble("[", *inside, note, style=f"black on {piece.colour}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints rows under a header, with columns of numbers aligned to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, title in enumerate(header):
        numeric = all(_NUMBER.fullmatch(row[column]) for row in cells)
        table.add_column(
            Text(printable(title)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


class ConsoleReporter(Reporter):
    """Shows notes, and in a terminal progress bars, on standard error."""

    def note(self, message: str) -> None:
        _messages.print(printable(message))

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        _, *columns = Progress.get_default_columns()
        with Progress(
            "{task.description}",
            *columns,
            TimeElapsedColumn(),
            console=_messages,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not _messages.is_terminal,
        ) as progress:
            task = progress.add_task(Text(printable(description)).markup, total=total)
            yield lambda amount: progress.advance(task, amount)
