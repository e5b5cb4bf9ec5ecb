"""The file object that every reader takes, and helpers for readers' messages."""

import copy
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mek.errors import MekError, file_error, locate, name_line
from mek.io import archives, compression
from mek.io.decoding import read_lines
from mek.text.examples import ReadOptions
from mek.text.readers import columnar, spacy_docs, workbook
from mek.text.readers.in_memory import InMemory
from mek.text.tokenizer import Tokenizer

SAMPLE_SIZE = 300  # how many lines are examined to guess a file's layout

# The kinds of label that a reader can read. Each is named after the task that needs only that kind.
TAGS, CLASSES = "tagger", "classifier"

Record = tuple[int, dict[str, Any]]  # the line it starts on, and its values by name

COLUMN_FLAGS = ("text_column", "label_column", "word_column", "tag_column")

_BREAKS = re.compile(r"[\t\r\n]")


@dataclass
class InputFile:
    """A file's lines, the user's options, and the warnings so far.

    A sheet's lines are its rows, with tabs between the cells. Those of Parquet, Arrow and spaCy's
    files are JSON.
    """

    path: Path
    options: ReadOptions
    tokenizer: Tokenizer = Tokenizer()
    warnings: list[str] = field(default_factory=list)
    records: list[Record] | None = None  # once parsed, in a format that has them
    tool: str | None = None  # the labelling tool that wrote the records
    class_fields: list[str] | None = None  # the fields that may hold its annotators' classes
    label_column: str | None = None  # the name of the column that the labels were read from
    is_standard_input: bool = False
    role: str | None = None  # "train", "dev" or "test", which picks one of a JSON file's splits
    needs_splits: bool = False  # whether its path names one
    split: str | None = None  # the one that was read
    keeps_overlaps: bool = False  # in each example's `inner`
    keeps_others: bool = False  # a row's other fields

    def __post_init__(self) -> None:
        """Splits a path such as `book.xlsx/dev` or `all.json/dev` into the file and its part."""
        parent = self.path.parent
        if archives.is_zip(parent) or (extension(parent) == ".json" and parent.is_file()):
            self.options = replace(self.options, sheet=self.path.name)
            self.path = self.path.parent
            self.needs_splits = not archives.is_zip(parent)

    @functools.cached_property
    def grid(self) -> workbook.Grid | None:
        """The cells, if the file is a workbook."""
        if self.is_standard_input or not workbook.is_workbook(self.path):
            return None
        return workbook.read_sheet(self.path, self.options.sheet, self.warnings.append)

    @functools.cached_property
    def shards(self) -> list[Path]:
        """The files that hold the rows, if they are Parquet or Arrow."""
        return [] if self.is_standard_input else columnar.shards(self.path)

    @property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @property
    def _is_binary(self) -> bool:
        return bool(self.shards) or self.path.suffix == spacy_docs.SUFFIX

    @functools.cached_property
    def suffix(self) -> str:
        """The extension that tells how the lines are laid out, whatever they are packed in."""
        if self.grid is not None or self._is_binary:
            return ".jsonl" if self._is_binary else ".tsv"
        if self.is_standard_input or not archives.is_zip(self.path):
            return extension(self.path)
        with archives.open_zip(self.path) as archive:
            member = archives.choose_text_file(self.path, archive, self.options.sheet)
        return extension(Path(member.filename))

    def stream(self, *, keep_returns: bool = False) -> Iterator[str]:
        """Yields the lines as they arrive."""
        if self.grid is not None:
            return ("\t".join(_BREAKS.sub(" ", cell) for cell in row) for row in self.grid)
        if self.shards:
            return columnar.json_lines(self.shards, streamed=True)
        if self._is_binary:
            return spacy_docs.json_lines(self.path)
        return read_lines(
            None if self.is_standard_input else self.path,
            self.options.encoding,
            self.warnings.append,
            keep_returns=keep_returns,
            part=self.options.sheet,
        )

    @functools.cached_property
    def lines(self) -> list[str]:
        if self.shards:
            return list(columnar.json_lines(self.shards, streamed=False))
        compression.check_fits_in_memory(self.path)
        lines = list(self.stream())
        if lines:
            lines[-1] = lines[-1].removesuffix("\x1a")  # the end mark that DOS tools add
        return lines

    @functools.cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank."""
        return list(itertools.islice(filter(str.strip, self.lines), SAMPLE_SIZE))

    def error(self, problem: str, remedy: str, line: int | None = None) -> MekError:
        return file_error(self.path, problem, remedy, line)

    def warn(self, message: str, line: int | None = None) -> None:
        self.warnings.append(f"{locate(self.path, line)}: {message}.")

    def warn_of_lines(self, lines: Sequence[int], message: str) -> None:
        """Adds one warning that names all the lines, or none if there are no lines."""
        if lines:
            self.warnings.append(f"{locate_all(self.path, lines)}: {message}.")

    def forget_columns(self, flags: Iterable[str] = COLUMN_FLAGS) -> None:
        """For data that mek has named the columns of, so flags meant for other files do not fit."""
        self.options = replace(self.options, **dict.fromkeys(flags, None))


class InputRows(InputFile):
    """Data in memory, as if it were a file of JSON lines, or for a tagger perhaps a sheet."""

    grid: workbook.Grid | None = None
    shards, suffix, is_folder = [], ".jsonl", False

    def __init__(
        self, data: InMemory, task: Any, options: ReadOptions, tokenizer: Tokenizer | None = None
    ) -> None:
        name: Any = data.name
        super().__init__(name, options, tokenizer or Tokenizer())
        self.features, self.lines = data.features, data.json_lines(task)
        self.options = replace(self.options, format="jsonl")
        if data.has_no_names:
            self.forget_columns()
        elif task and task.has_tags and not task.reader and (grid := data.grid()):
            self.path = name = copy.copy(name)
            name.first_line = 2  # after the header
            self.grid, self.suffix = grid, ".tsv"
            self.lines = list(super().stream())
            self.options = replace(self.options, header=True, format=None)

    def __post_init__(self) -> None:
        pass

    def stream(self, *, keep_returns: bool = False) -> Iterator[str]:
        return iter(self.lines)


def locate_all(path: Path | str, lines: Sequence[int]) -> str:
    """Names the first few of some lines, and counts the rest."""
    first, *others = dict.fromkeys(lines)
    rest = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
    numbers = (name_line(path, line).split()[1] for line in others[:3])
    also = f" (also {', '.join(numbers)}{rest})" if others else ""
    return locate(path, first) + also


def extension(path: Path) -> str:
    """Returns ".csv" for `a.CSV` and for `a.csv.gz`."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in compression.COMPRESSED_SUFFIXES else name).suffix


def share(tests: Iterable[object]) -> float:
    """Returns the fraction of values that are true, or 0 if there are none."""
    results = [bool(test) for test in tests]
    return sum(results) / len(results) if results else 0.0


def quote(value: object, limit: int = 40) -> str:
    """Shows a value from the data in a message, cut short if need be."""
    shown = repr(value)
    return shown if len(shown) <= limit else f"{shown[:limit]}…"


def listing(values: Iterable[object], limit: int = 8) -> str:
    """Shows the first few of some values."""
    shown = [quote(value) for value in values]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest
