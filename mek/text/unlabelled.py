"""Streams the text that vectors, language models and students learn from."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import VariableName, file_error
from mek.io.decoding import read_lines
from mek.text.corpus import ReadOptions, read_corpus
from mek.text.inputs import column_of_texts, read_texts
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile, quote
from mek.text.readers import conll, conllu, labelled_lines
from mek.text.readers.in_memory import InMemory, is_table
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
        if _looks_labelled(path, options or ReadOptions()):
            raise file_error(
                path,
                "it seems to hold labels, which would be learnt as words",
                "Set --labelled to read only its text, or --format=lines if it is all text",
            )
        yield from (text for text, _ in read_texts(path, options))


def read_raw_texts(data: Any, trained: ReadOptions) -> Iterator[Any]:
    """Yields the texts of files or of data in memory, as `predict` would. Labels are ignored."""
    options, rows = (
        ReadOptions(encoding=trained.encoding),
        data if isinstance(data, list | tuple) else (),
    )
    if isinstance(data, str | os.PathLike) or (rows and all(map(_names_a_file, rows))):
        for path in list_paths(data):
            if _looks_labelled(path, options):
                corpus = read_corpus(path, None, replace(options, word_column=trained.word_column))
                yield from (one.tokens or one.text for one in corpus.examples)
            else:
                yield from (text for text, _ in read_texts(path, options, trained))
    elif is_table(data) or (rows and isinstance(rows[0], dict)):
        yield from (text for text, _ in read_texts(InMemory.of(data, _NAME), options, trained))
    else:
        for line, text in enumerate(column_of_texts(data), 1):
            words = text if isinstance(text, list | tuple | np.ndarray) else [text]
            if not all(isinstance(word, str) for word in words):
                problem = f"{quote(text)} is not a text"
                raise file_error(
                    VariableName(_NAME), problem, "Pass strings or lists of them", line
                )
            yield text if isinstance(text, str) else list(words)


def _names_a_file(value: Any) -> bool:
    """A mistyped name counts too, so that it is reported and not taken for a text."""
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    return bool(_FILE_NAME.fullmatch(value)) or os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111


def _looks_labelled(path: Path, options: ReadOptions) -> bool:
    """Tells whether a file is in columns, or in fastText's format, rather than lines of text."""
    if not path.is_file():
        return False
    source = InputFile(path, options)
    if options.format or source.suffix in (".csv", ".json", ".jsonl") or source.grid is not None:
        return False
    lines = read_lines(path, options.encoding, source.warnings.append)
    source.lines = list(itertools.islice(lines, SAMPLE_SIZE))
    if conllu.recognise(source) or labelled_lines.recognise_fasttext(source):
        return True
    # Short texts may all have as many words, but their last words do not repeat as tags do.
    last_words = [words[-1] for words in map(str.split, source.sample)]
    has_breaks = len(source.sample) < len(source.lines)
    are_tags = has_breaks or 2 * len(set(last_words)) <= len(last_words)
    return are_tags and bool(conll.recognise(source))
