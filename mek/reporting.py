"""Progress reporting for long work. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

__all__ = ["Reporter"]


class Reporter:
    """Receives notes and progress, and ignores them. The command line's subclass shows them."""

    def note(self, message: str) -> None:
        """Takes one line of plain text that is worth showing."""

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """A context manager for one step. It yields a function to call with each amount done."""
        yield lambda amount: None


class ProgressOnly(Reporter):
    """Passes on progress, and drops the notes."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        with self._reporter.task(description, total) as advance:
            yield advance


SILENT = Reporter()
