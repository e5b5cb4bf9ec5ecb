"""Reads files, and folders of them, as whole texts."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mek.errors import MekError, MekWarning, file_error
from mek.io.decoding import read_lines
from mek.io.files import visible_files
from mek.io.limits import MOST_DOCUMENT_CHARACTERS
from mek.text.parsing.input_file import extension, listing
from mek.text.several_files import Paths, list_paths

_OF_TEXT = (".txt", ".text", ".md", ".rst", "")
_OF_ROWS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet", ".spacy", ".zip")


class Document(NamedTuple):
    file: str
    text: str


def read_documents(paths: Paths, encoding: str | None) -> Iterator[Document]:
    """A folder's file that cannot be read is skipped with a warning, so that the rest are done."""
    given = list_paths(paths)
    for path in given:
        if not os.path.exists(path):  # noqa: PTH110
            raise file_error(path, "there is no such file or folder", "Check the path")
        if extension(path) in _OF_ROWS and not path.is_dir():
            raise file_error(path, "it holds rows, not one text", f"Give it as --input={path}")
    for path in given:
        if not path.is_dir():
            yield _read(path, encoding)
            continue
        for file in _text_files(path):
            try:
                yield _read(file, encoding)
            except MekError as error:
                _warn(f"{error} It was skipped.")


def _text_files(folder: Path) -> list[Path]:
    files = [one for one in visible_files(folder) if one.is_file()]
    if not (texts := [one for one in files if extension(one) in _OF_TEXT]):
        raise file_error(folder, "it holds no .txt or .md file", "Name the files to read")
    if others := [one.name for one in files if extension(one) not in _OF_TEXT]:
        _warn(f"{folder}: skipped {listing(others, 3)}. To read such a file as text, name it.")
    return texts


def _read(path: Path, encoding: str | None) -> Document:
    lines, size = [], 0
    for line in read_lines(path, encoding, _warn, whole=True):
        lines.append(line)
        if (size := size + len(line)) > MOST_DOCUMENT_CHARACTERS:
            problem = f"it has over {MOST_DOCUMENT_CHARACTERS:,} characters, which is the limit"
            raise file_error(path, problem, "Split it, or read its lines with --input")
    return Document(str(path), "".join(lines))


def _warn(message: str) -> None:
    warnings.warn(message, MekWarning, stacklevel=3)
