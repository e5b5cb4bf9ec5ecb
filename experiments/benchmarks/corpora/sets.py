"""The corpora, as the files that mek trains on and as rows for other programs."""

from pathlib import Path
from typing import Any

from experiments.conll2003 import DATA_SET as CONLL
from experiments.coref import documents_of
from experiments.data_set import default_data_dir, other_form
from experiments.joining import join_documents
from mek.reporting import SILENT
from mek.text import read_corpus
from mek.text.parsing.nesting import entities_of

Row = dict[str, Any]  # `tokens`, and `spans` as start, end and label

_FILES = {"germeval": "germeval2014/germ.{}.iob2", "resume": "resume-zh/{}.char.bmes"}


def file_of(name: str, split: str) -> Path:
    """`name` is litbank, germeval, resume or conll2003."""
    if name == "conll2003":
        return CONLL.file(split)
    if name == "litbank":
        documents = documents_of(default_data_dir() / name, "entities/tsv/*.tsv*", split)
        return join_documents(documents, "spans", split, SILENT)
    path = default_data_dir() / _FILES[name].format(split)
    return other_form(path) or path


def rows_of(name: str, split: str) -> list[Row]:
    corpus = read_corpus(file_of(name, split), "spans")
    return [
        {"tokens": one.tokens, "spans": entities_of(one, str(corpus.scheme))}
        for one in corpus.examples
    ]
