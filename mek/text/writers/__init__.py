"""Writes predictions in formats that other tools take, and that mek reads back as labelled data."""

from collections.abc import Callable
from typing import BinaryIO

from mek.errors import MekError
from mek.text.writers.conll import write_conll
from mek.text.writers.doc_bin import write_doc_bin
from mek.text.writers.json_records import write_doccano, write_jsonl, write_label_studio
from mek.text.writers.layout import Layout, Rows
from mek.text.writers.spreadsheet import write_csv

Writer = Callable[[Rows, Layout, BinaryIO], None]

WRITERS: dict[str, Writer] = {
    "jsonl": write_jsonl,
    "csv": write_csv,
    "conll": write_conll,
    "doccano": write_doccano,
    "label_studio": write_label_studio,
    "spacy": write_doc_bin,
}


def find_writer(format: str, layout: Layout) -> Writer:
    """Refuses a format that cannot hold results with this layout."""
    has_no_plain_tags = any(layout) and not layout.has_plain_tags
    fits = dict.fromkeys(WRITERS, any(layout)) | {
        "jsonl": True,
        "conll": layout.has_spans or layout.has_plain_tags,
        "doccano": has_no_plain_tags,
        "label_studio": has_no_plain_tags,
    }
    if not fits.get(format):
        problem = f"{format} cannot hold them" if format in fits else f"{format!r} is no format"
        choices = ", ".join(filter(fits.get, fits))
        raise MekError(f"this model's results can be written as {choices}; {problem}.")
    return WRITERS[format]
