"""Streams the text that vectors, language models and students learn from."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mek.errors import file_error
from mek.io.decoding import read_lines
from mek.text.corpus import Corpus, ReadOptions, read_corpus
from mek.text.inputs import read_texts
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile
from mek.text.readers import conll, conllu, labelled_lines
from mek.text.several_files import list_paths, list_sources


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
    options = ReadOptions(encoding=trained.encoding)
    for source in list_sources(data, "unlabelled"):
        if isinstance(source, Path) and _looks_labelled(source, options):
            source = read_corpus(
                source, None, dataclasses.replace(options, word_column=trained.word_column)
            )
        if isinstance(source, Corpus):
            yield from (one.tokens or one.text for one in source.examples)
        else:
            yield from (text for text, _ in read_texts(source, options, trained))


def _looks_labelled(path: Path, options: ReadOptions) -> bool:
    """Tells whether a file is in columns, or in fastText's format, rather than lines of text."""
    if not path.is_file():
        return False
    source = InputFile(path, options)
    if options.format or source.suffix in (".csv", ".json", ".jsonl") or source.grid is not None:
        return False
    lines = read_lines(path, options.encoding, source.warnings.append)
    source.lines = list(itertools.islice(lines, SAMPLE_SIZE))
    tests = (conllu.recognise, conll.recognise, labelled_lines.recognise_fasttext)
    return any(recognise(source) for recognise in tests)
