"""A token and its tag on each line, and a blank line after each text or each of its sentences."""

import bisect
import itertools
from collections.abc import Mapping
from typing import Any, BinaryIO

from mek.text.parsing.nesting import in_levels
from mek.text.schemes import OUTSIDE, UNKNOWN_MARK, Span, spans_from_tags, tags_from_spans
from mek.text.writers.layout import Layout, Rows, chosen_classes


def write_conll(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    unsure = OUTSIDE if layout.has_spans else UNKNOWN_MARK
    for result, _ in rows:
        tokens = result["tokens"]
        words = [" ".join(token["text"].split()) or "_" for token in tokens]
        tags = [token["tag"] or unsure for token in tokens]
        starts = [token["start"] for token in tokens]
        inner = _inner_tags(result, starts, tags, layout.inner_levels)
        lines = ["\t".join(cells) + "\n" for cells in zip(words, tags, *inner, strict=True)]
        if not lines:
            continue
        if "sentences" in result and not layout.has_classes:
            for sentence in result["sentences"][1:]:
                lines[bisect.bisect_left(starts, sentence["start"]) - 1] += "\n"
            lines.insert(0, "-DOCSTART-\n\n")
        classes = chosen_classes(result) if layout.has_classes else []
        comments = [f"# intent = {label}\n" for label in classes]
        file.write("".join([*comments, *lines, "\n"]).encode(errors="replace"))


def _inner_tags(
    result: Mapping[str, Any], starts: list[int], tags: list[str], least: int
) -> list[list[str]]:
    """Returns further columns, in BIO, for the entities that the tags do not mark."""
    if not least:
        return []
    marked = set(spans_from_tags(tags, "bio"))
    spans = (
        Span(
            bisect.bisect_left(starts, one["start"]),
            bisect.bisect_left(starts, one["end"]),
            one["label"],
        )
        for one in result["entities"]
    )
    levels = list(in_levels(one for one in spans if one not in marked))
    padded = itertools.chain(levels, itertools.repeat([], least - len(levels)))
    return [tags_from_spans(level, len(tags), "bio") for level in padded]
