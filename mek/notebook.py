"""Shows progress in a Jupyter notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mek.reporting import SILENT, Reporter

_SECONDS_BETWEEN_UPDATES = 0.3
_BOX = "max-height:14em;overflow:auto;display:flex;flex-direction:column-reverse"


def default_reporter() -> Reporter:
    """Returns one that is silent, except in a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return NotebookReporter() if hasattr(shell, "kernel") else SILENT


class NotebookReporter(Reporter):
    """Keeps one output up to date: the notes so far, and a bar for each step under way."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._bars: list[str] = []
        self._output: Any = None
        self._shown_at = 0.0

    def note(self, message: str) -> None:
        self._notes.append(message)
        self._show()

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        done, place = 0, len(self._bars)

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            value = f' value="{done}" max="{total}"' if total else ""
            self._bars[place] = (
                f"<div><progress{value}></progress> {html.escape(description)}</div>"
            )
            if not amount or time.monotonic() - self._shown_at > _SECONDS_BETWEEN_UPDATES:
                self._show()

        self._bars.append("")
        advance(0)
        try:
            yield advance
        finally:
            self._bars.pop()
            self._show()

    def _show(self) -> None:
        from IPython.display import display

        notes = "\n".join(self._notes).encode(errors="replace").decode()
        log = f'<div class="tex2jax_ignore" style="{_BOX}"><pre>{html.escape(notes)}</pre></div>'
        content = {"text/html": log + "".join(self._bars), "text/plain": notes}
        if self._output is None:
            self._output = display(content, raw=True, display_id=True)
        else:
            self._output.update(content, raw=True)
        self._shown_at = time.monotonic()
