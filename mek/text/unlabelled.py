"""Streams the text that vectors, language models and students learn from."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import MekWarning, VariableName, file_error
from mek.text.corpus import ReadOptions, read_corpus
from mek.text.inputs import column_of_texts, read_texts
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile, quote
from mek.text.readers import conll, conllu, labelled_lines
from mek.text.readers.in_memory import InMemory, is_table
from mek.text.schemes import marks_spans
from mek.text.several_files import list_paths

_NAME = "unlabelled"  # of data in memory
_FILE_NAME = re.compile(r"\S+\.\w{2,7}")


def read_unlabelled(
    paths: Sequence[str | os.PathLike[str]], options: ReadOptions | None, labelled: bool
) -> Iterator[Any]:
    """Yields strings or lists of tokens. `labelled` files are read whole, less their labels."""
    for path in list_paths(paths) if paths else ():
        if labelled:
            yield from (
                one.tokens or one.text for one in read_corpus(path, options=options).examples
            )
            continue
        if (start := _start_of_lines(path, options or ReadOptions())) and _looks_labelled(start):
            raise file_error(
                path,
                "it seems to hold labels, which would be learnt as words",
                "Set --labelled to read only its text, or --format=lines if it is all text",
            )
        yield from (text for text, _ in read_texts(path, options))


def read_raw_texts(data: Any, trained: ReadOptions) -> Iterator[Any]:
    """Yields the texts of files or of data in memory, as `predict` would. Labels are ignored."""
    rows = data if isinstance(data, list | tuple) else ()
    if isinstance(data, str | os.PathLike) or (rows and all(map(_names_a_file, rows))):
        for path in list_paths(data):
            yield from _texts_of_file(path, trained)
    elif is_table(data) or (rows and isinstance(rows[0], dict)):
        yield from (text for text, _ in read_texts(InMemory.of(data, _NAME), None, trained))
    else:
        yield from itertools.starmap(_text_of_row, enumerate(column_of_texts(data), 1))


def _texts_of_file(path: Path, trained: ReadOptions) -> Iterator[Any]:
    options = ReadOptions(encoding=trained.encoding)
    start = _start_of_lines(path, options)
    if start and _looks_labelled(start):
        corpus = read_corpus(path, None, replace(options, word_column=trained.word_column))
        message = f"read as labelled {corpus.format}, of which only the text is used."
        warnings.warn(f"{path}: {message}", MekWarning, stacklevel=2)
        return (one.tokens or one.text for one in corpus.examples)
    if start and start.sample and all("\t" in line.strip() for line in start.sample):
        options = replace(options, format="tsv")
    return (text for text, _ in read_texts(path, options, trained))


def _text_of_row(line: int, row: Any) -> Any:
    """Takes a string, a list of tokens, or a tuple of either and its labels."""
    text = row[0] if isinstance(row, tuple) and len(row) == 2 else row
    words = text if isinstance(text, list | tuple | np.ndarray) else [text]
    if not all(isinstance(word, str) for word in words):
        problem, remedy = f"{quote(text)} is not a text", "Pass strings, or lists of tokens"
        raise file_error(VariableName(_NAME), problem, remedy, line)
    return text if isinstance(text, str) else list(words)


def _names_a_file(value: Any) -> bool:
    """A mistyped name counts too, so that it is reported and not taken for a text."""
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    return bool(_FILE_NAME.fullmatch(value)) or os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111


def _start_of_lines(path: Path, options: ReadOptions) -> InputFile | None:
    """Opens the first lines of a file, unless it is a pipe or its format is known."""
    if not path.is_file() or options.format:
        return None
    source = InputFile(path, options)
    if source.suffix in (".csv", ".json", ".jsonl") or source.grid is not None:
        return None
    source.lines = list(itertools.islice(source.stream(), SAMPLE_SIZE))
    return source


def _looks_labelled(start: InputFile) -> bool:
    """Tells whether a file is in columns, or in fastText's format, rather than lines of text."""
    if conllu.recognise(start) or labelled_lines.recognise_fasttext(start):
        return True
    # Short texts may all have as many words, but their last words do not repeat as tags do.
    last_words = [words[-1] for words in map(str.split, start.sample)]
    are_tags = marks_spans(set(last_words)) or 2 * len(set(last_words)) <= len(last_words)
    return are_tags and bool(conll.recognise(start))
