"""Usage: mek predict DIR [--input=FILE] [--threshold=P] [--output_format=FORMAT] [flags]
       mek predict DIR FILE_OR_FOLDER ... [flags]

Reads one text a line, and prints one JSON object for each. A CSV, TSV or JSONL file gives one text
a row, and its other fields are kept. In a terminal, the labels are shown in colour instead.
For entailment and qa, a line is two texts with a tab between, or a JSON object.
Files and folders after DIR are read as documents: each file gets one result.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

import mek
from mek.cli.console import print_result, printable
from mek.cli.flags import define_settings, define_threads_flag, given_settings
from mek.errors import MekError
from mek.runtime.model import Model
from mek.text.corpus import ReadOptions
from mek.text.readers import columnar
from mek.text.writers import WRITERS, find_writer
from mek.text.writers.layout import Rows

Input = tuple[Any, dict[str, Any]]  # a text, and its row's other fields

_CHOICES = ("tokenized", "n_best", "context", "threshold", "top")
_MOST_CHARACTERS = 200_000  # a group's results take about a hundred times as many bytes
_MOST_IN_A_DOCUMENT = 2000
_PATIENCE_SECONDS = 0.01
_LOOK_UP_SECONDS = 0.2


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_io_flags(flags)
    absl_flags.DEFINE_float(
        "threshold", None, "Give no label that has a lower confidence.", 0, 1, flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "top", None, "Keep only this many of a classifier's scores.", 1, flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "n_best", None, "Also list this many of the likeliest taggings.", 1, flag_values=flags
    )
    absl_flags.DEFINE_boolean(
        "context",
        False,
        "Take the texts for sentences of documents. An empty text ends a document.",
        flag_values=flags,
    )
    define_threads_flag(flags)
    define_settings(ReadOptions, flags)


def define_io_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "input", None, "The file of texts. Default: standard input.", flag_values=flags
    )
    absl_flags.DEFINE_boolean("tokenized", False, "Split on spaces only.", flag_values=flags)
    absl_flags.DEFINE_boolean(
        "json", None, "Print JSON. Default: unless the output is a terminal.", flag_values=flags
    )
    absl_flags.DEFINE_enum(
        "output_format", None, list(WRITERS), "Print in this format.", flag_values=flags
    )


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if not arguments:
        raise MekError(
            "`mek predict` takes one model folder. Give texts on standard input, or by --input."
        )
    model = mek.load(arguments[0])
    choices: dict[str, Any] = {name: flags[name].value for name in _CHOICES}
    model.predict([], **choices)  # refuses a bad choice before waiting for input
    show = choose_printer(model, flags, needs_json=bool(flags.n_best))
    if arguments[1:] or _is_folder_of_texts(flags.input):
        show(_predict_documents(model, arguments[1:], flags))
    else:
        show(_predict(model, read_rows(model, flags), choices))


def _is_folder_of_texts(given: str | None) -> bool:
    path = Path(given or "-").expanduser()
    return path.is_dir() and not columnar.shards(path)


def _predict_documents(model: Model, paths: list[str], flags: absl_flags.FlagValues) -> Rows:
    reading = given_settings(ReadOptions, flags)
    for_lines = {name: flags[name].value for name in ("tokenized", "n_best", "context")}
    for_lines |= reading | {"input": paths and flags.input, "encoding": None}
    if name := next(filter(for_lines.get, for_lines), None):
        raise MekError(f"--{name} is for lines or rows, not for documents. Leave it out.")
    results = model.predict_documents(
        paths or flags.input,
        threshold=flags.threshold,
        top=flags.top,
        tokens=flags.output_format not in (None, "jsonl"),
        encoding=reading.get("encoding"),
    )
    return ((result, {"file": result.pop("file")}) for result in results)


def read_rows(model: Model, flags: absl_flags.FlagValues) -> Iterator[Input]:
    options = ReadOptions(**given_settings(ReadOptions, flags))
    return model._task.read_inputs(flags.input, options, model._read_options, flags.tokenized)


def choose_printer(
    model: Model, flags: absl_flags.FlagValues, needs_json: bool = False
) -> Callable[[Rows], None]:
    as_json, format, layout = flags["json"].value, flags.output_format, model._task.layout
    if format and as_json is not None:
        raise MekError("--output_format and --json both choose the format. Give one.")
    if needs_json and format not in (None, "jsonl"):
        raise MekError(f"{format} cannot hold --n_best. Use --output_format=jsonl.")
    if as_json is None:
        as_json = needs_json or not sys.stdout.isatty()
    if not (format or as_json):
        return _print_marked
    if format not in (None, "jsonl") and sys.stdout.isatty():
        raise MekError(f"--output_format={format} is for a file. Add `> FILE` to the command.")
    write = find_writer(format or "jsonl", layout)
    return lambda rows: write(rows, layout, sys.stdout.buffer)


def _print_marked(rows: Iterable[tuple[Any, Any]]) -> None:
    for result, fields in rows:
        if "sentences" in result:
            print(printable(f"{fields['file']}:"))
        print_result(result)


def _predict(model: Model, rows: Iterator[Input], choices: dict[str, Any]) -> Rows:
    for chunk in by_document(rows) if choices["context"] else as_they_come(rows):
        texts, fields = ([one[at] for one in chunk] for at in (0, 1))
        yield from zip(model.predict(texts, **choices), fields, strict=True)
        sys.stdout.flush()


def by_document(inputs: Iterator[Input]) -> Iterator[list[Input]]:
    """Groups inputs by document, so that a line's context never depends on its timing."""
    document, size = [], 0
    for item in inputs:
        document.append(item)
        size += _size(item)
        is_full = len(document) == _MOST_IN_A_DOCUMENT or size >= 2 * _MOST_CHARACTERS
        if is_full or not "".join(map(str, item[0])).strip():
            yield document
            document, size = [], 0
    yield document


def as_they_come(inputs: Iterator[Input]) -> Iterator[list[Input]]:
    """Groups inputs for speed, but never holds one back to wait for more."""
    reader = _Reader(inputs)
    reader.start()
    while True:
        # A thread that has run out of memory may never get to say so.
        has_ended = not reader.is_alive()
        if group := reader.take(wait=not has_ended):
            yield group
        if has_ended:
            break
    if reader.error or not reader.is_done:
        raise reader.error or MemoryError


class _Reader(threading.Thread):
    """Reads one group ahead."""

    def __init__(self, inputs: Iterator[Input]) -> None:
        super().__init__(daemon=True)
        self.error: BaseException | None = None
        self._inputs = inputs
        self._group: list[Input] = []
        self._size = 0
        self.is_done = False
        self._changed = threading.Condition()

    def run(self) -> None:
        try:
            for item in self._inputs:
                size = _size(item)
                with self._changed:
                    self._changed.wait_for(lambda: self._size < _MOST_CHARACTERS)
                    self._group.append(item)
                    self._size += size
                    if len(self._group) == 1 or self._size >= _MOST_CHARACTERS:
                        self._changed.notify()
        except BaseException as error:  # raised again after the inputs that came before it
            self.error = error
        with self._changed:
            self.is_done = True
            self._changed.notify()

    def take(self, wait: bool) -> list[Input]:
        """Returns what has come, once the group is full or the input pauses."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._group or self.is_done, _LOOK_UP_SECONDS)
            seen = 0
            while wait and seen < self._size < _MOST_CHARACTERS and not self.is_done:
                seen = self._size
                self._changed.wait(_PATIENCE_SECONDS)
            group, self._group, self._size = self._group, [], 0
            self._changed.notify()
        return group


def _size(item: Input) -> int:
    """Counts even an empty text as some characters, since its result takes room too."""
    text, fields = item
    return 20 + len(text if isinstance(text, str) else str(text)) + len(str(fields or ""))
