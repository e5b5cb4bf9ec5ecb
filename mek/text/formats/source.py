"""A file that is being read, as each format's reader receives it."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mek.errors import MekError, file_error, locate
from mek.text.decoding import COMPRESSED_SUFFIXES, read_lines
from mek.text.examples import ReadOptions
from mek.text.tokenizer import Tokenizer

SAMPLE_SIZE = 300  # lines that a guess about a file rests on


@dataclass
class Source:
    """A file's lines, the user's options, and the warnings so far."""

    path: Path
    options: ReadOptions
    tokenizer: Tokenizer = Tokenizer()
    warnings: list[str] = field(default_factory=list)

    @functools.cached_property
    def lines(self) -> list[str]:
        lines = list(read_lines(self.path, self.options.encoding, self.warnings.append))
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
        """Gives one warning for something that happens at any number of lines, if at any."""
        if lines:
            self.warnings.append(f"{locate_all(self.path, lines)}: {message}.")


def locate_all(path: Path, lines: Sequence[int]) -> str:
    """Names the first few of some lines, and counts the rest."""
    first, *others = dict.fromkeys(lines)
    rest = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
    also = f" (also {', '.join(map(str, others[:3]))}{rest})" if others else ""
    return locate(path, first) + also


def extension(path: Path) -> str:
    """Returns ".csv" for `a.CSV` and for `a.csv.gz`."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED_SUFFIXES else name).suffix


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
