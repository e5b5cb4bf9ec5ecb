"""Runs `mek` with these arguments, and ends as soon as its first training step is done."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from mek.cli.console import ConsoleReporter
from mek.cli.main import main


@contextlib.contextmanager
def task(_: Any, name: str, *__: Any, **___: Any) -> Iterator[Callable[[int], None]]:
    yield lambda _: os._exit(0) if name.startswith("Epoch") else None


if __name__ == "__main__":
    with mock.patch.object(ConsoleReporter, "task", task):
        main()
    raise SystemExit("it took no training step")
