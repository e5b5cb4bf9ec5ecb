"""A token and its tag on each line, and a blank line after each text."""

from typing import BinaryIO

from mek.text.schemes import OUTSIDE, UNKNOWN_MARK
from mek.text.writers.layout import Layout, Rows, chosen_classes


def write_conll(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    unsure = OUTSIDE if layout.has_spans else UNKNOWN_MARK
    for result, _ in rows:
        lines = [
            f"{' '.join(token['text'].split()) or '_'}\t{token['tag'] or unsure}\n"
            for token in result["tokens"]
        ]
        if lines:
            classes = chosen_classes(result) if layout.has_classes else []
            comments = [f"# intent = {label}\n" for label in classes]
            file.write("".join([*comments, *lines, "\n"]).encode(errors="replace"))
