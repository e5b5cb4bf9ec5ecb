"""Parses inputs that may have several texts and further keys, and streams a file of them."""

import abc
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mek.errors import MekError, locate
from mek.runtime.splitting import SplitText
from mek.tasks.base import Task
from mek.tasks.records import find_key, read_records, text_keys
from mek.text.corpus import ReadOptions
from mek.text.inputs import InputSource, open_inputs, with_warnings
from mek.text.parsing import list_cells
from mek.text.parsing.fields import WORD_NAMES, fold, given_names
from mek.text.parsing.input_file import InputFile, Record
from mek.text.parsing.json_values import parse_line, parse_values

_OBJECT = re.compile(r'\s*\{\s*"')


@dataclass(frozen=True)
class ParsingTask(Task):
    """The part of `KerasTask` that makes an item: an input that is checked and split.

    Attributes:
        form: An example of an input, for messages.
        further_keys: The keys that an input may have besides its texts.
        keys_for_texts: Those of them that an input may have in place of its texts.
    """

    form: ClassVar[str]
    further_keys: ClassVar[Sequence[str]] = ()
    keys_for_texts: ClassVar[Sequence[str]] = ()

    def expand_records(self, source: InputFile, records: Iterable[Record]) -> Iterable[Record]:
        """Returns one record for each input, where a file's records may hold several."""
        return records

    @abc.abstractmethod
    def parse(self, given: Any, tokenized: bool) -> Any:
        """Returns the item of an input, or raises a `MekError`."""

    def example_input(self) -> Any:
        return dict.fromkeys(self.input_names, "Ana left Rome.")

    def read_inputs(
        self,
        path: InputSource,
        options: ReadOptions,
        trained: ReadOptions,
        tokenized: bool,
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Yields each input, checked, with its row's other fields. None is standard input.

        Unless the file is a table or JSON, each line is a JSON object, or the texts between tabs.
        """
        source, format = open_inputs(path, options)
        lines = source.stream(keep_returns=format == "csv")
        records: Iterable[Record]
        if format == "lines":
            records = _from_lines(self, source, lines)
        elif format == "jsonl":
            values = parse_values(source, lines)
            records = ((line, _as_record(self, value)) for line, value in values)
        elif format in ("csv", "tsv"):
            names = {**self.input_names, "usual": trained.text_column or ()}
            _, records = read_records(source, lines, names)
            records = ((line, _with_lists(self, source, line, record)) for line, record in records)
        else:
            problem = f"{format} is a format for labelled data"
            raise source.error(problem, "Give JSON lines or a table, or use `mek evaluate`")
        records = self.expand_records(source, records)
        yield from with_warnings(source, _checked(self, source, records, trained, tokenized))

    def split_texts(self, given: Any, tokenized: bool) -> list[SplitText]:
        """Returns an input's texts, split into tokens, in the order of `input_names`."""
        texts = self._unsplit(given)
        try:
            return [self.splitter.split(text, tokenized) for text in texts]
        except MekError:
            raise self._wrong_form(given) from None

    def _unsplit(self, given: Any) -> list[Any]:
        """Returns the texts of a dict, of a pair, or of a text alone."""
        if isinstance(given, Mapping):
            record = {str(key): value for key, value in given.items()}
            keys = [find_key(record, usual) for usual in self.input_names.values()]
            texts = [record[key] for key in keys if key is not None]
        elif len(self.input_names) == 1:
            texts = [given]
        else:
            texts = list(given) if is_list(given) else []
        if len(texts) != len(self.input_names):
            raise self._wrong_form(given)
        return texts

    def _wrong_form(self, given: Any) -> MekError:
        return MekError(
            f"each input for {self.name} must be like {self.form}, where a text is a string or a "
            f"list of tokens. Received: {given!r:.80}"
        )


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)  # pandas reads Parquet's lists as arrays


def _checked(
    task: ParsingTask,
    source: InputFile,
    records: Iterable[Record],
    trained: ReadOptions,
    tokenized: bool,
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for line, record in records:
        found = {name: find_key(record, [name]) for name in task.further_keys}
        given = {name: record.pop(key) for name, key in found.items() if key}
        if all(given.get(name) is None for name in task.keys_for_texts):
            given |= _take_texts(task, source, line, record, trained)
        try:
            task.parse(given, tokenized)
        except MekError as error:
            raise MekError(f"{locate(source.path, line)}: {error}") from None
        yield given, record


def _from_lines(task: ParsingTask, source: InputFile, lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if _OBJECT.match(line):
            yield number, parse_line(source, number, line)
        elif line.strip() or len(task.input_names) == 1:
            texts = line.split("\t") if len(task.input_names) > 1 else [line]
            if len(texts) != len(task.input_names):
                raise source.error(
                    f"expected the {', a tab and the '.join(task.input_names)}",
                    f"Write that, or {task.form}. For a table, set --format=tsv or csv",
                    number,
                )
            yield number, dict(zip(task.input_names, texts, strict=True))


def _as_record(task: ParsingTask, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    is_pair = isinstance(value, list) and len(value) == len(task.input_names) > 1
    return dict(zip(task.input_names, value if is_pair else [value], strict=False))


def _with_lists(
    task: ParsingTask, source: InputFile, line: int, record: dict[str, Any]
) -> dict[str, Any]:
    """Parses the cells that hold lists. Elsewhere, a bracket is just text."""
    for key, cell in list(record.items()):
        is_further = fold(key) in task.further_keys
        if cell.lstrip().startswith("[") and (is_further or fold(key) in WORD_NAMES):
            record[key] = list_cells.parse(source, line, cell)
        elif is_further:
            record[key] = [cell.strip()] if cell.strip() else None
    return record


def _take_texts(
    task: ParsingTask, source: InputFile, line: int, record: dict[str, Any], trained: ReadOptions
) -> dict[str, Any]:
    """Removes the texts from the record. Training's columns count by name, not by number."""
    named = given_names(*trained.text_column or ())
    keys = list(filter(None, (find_key(record, [name]) for name in named)))
    if source.options.text_column or len(keys) != len(task.input_names):
        keys = text_keys(source, line, record, task.input_names)
    texts = {name: record[key] for name, key in zip(task.input_names, keys, strict=True)}
    for key in set(keys):
        del record[key]
    return texts
