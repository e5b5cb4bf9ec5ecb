"""Nested entities in columns, with a tag column for each level."""

import itertools
import re
from typing import Any

from mek.io.csv_rows import FileRow
from mek.text.examples import Example
from mek.text.parsing import fields
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile, quote, share
from mek.text.parsing.label_names import respell_tags
from mek.text.parsing.nesting import outer_and_inner, overlap, unless_overlaps_are_lost
from mek.text.schemes import (
    OUTSIDE,
    UNKNOWN_MARK,
    Span,
    detect_scheme,
    is_span_tag,
    marks_spans,
    spans_from_tags,
    tags_from_spans,
)

Sentences = list[list[FileRow]]

_OF_A_LEVEL = re.compile(r"(?i)inner|outer|level|nest|\d")
_LIKE_A_TAG = re.compile(r"(?i)o|\?|[bimeslu] ?[-_].+|.+[-_][bimeslu]")
_CHUNKS = {"NP", "VP", "PP"}


def find_columns(source: InputFile, sentences: Sentences, names: list[str]) -> list[int]:
    """Returns the columns that are levels; none if the file has just one column of tags."""
    options, width = source.options, max(len(rows[0][1]) for rows in sentences)
    if options.feature_columns or options.scheme == "plain":
        return []
    if given := options.tag_column:
        listed = given.split(",") if "," in given and given not in names else ()
        return [fields.find_given(source, "tag_column", one, names, width) for one in listed]
    if fields.find_named(names, fields.TAG_NAMES) and not any(map(_OF_A_LEVEL.search, names)):
        return []
    sample = sentences[:SAMPLE_SIZE]
    columns = [at for at in range(1, width) if _marks_entities(_tags(source, sample, at))]
    return columns if columns[1:] and _are_levels(source, sentences, columns) else []


def without_header(sentences: Sentences, columns: list[int]) -> Sentences:
    """Drops a first row that has no tag, such as `word outer inner`."""
    (first, *others), rest = sentences[0], sentences[1:]
    if any(_LIKE_A_TAG.fullmatch(cell) for cell in first[1][min(columns) :]):
        return sentences
    return [others, *rest] if others else rest


def read(
    source: InputFile, sentences: Sentences, word: int, columns: list[int], others: list[Any]
) -> list[Example]:
    """Sentences may have different numbers of levels."""
    for rows in sentences:
        expected = max(min(columns) + 1, *(len(cells) for _, cells in rows))
        for number, cells in rows:
            if len(cells) != expected or not cells[word]:
                problem = f"expected {expected} columns, but found {sum(map(bool, cells))}"
                raise source.error(problem, "Give each token a tag for every level", number)
    mark = source.options.unknown_tag or UNKNOWN_MARK
    levels = [_checked_tags(source, sentences, at, mark) for at in columns]
    known = [[[OUTSIDE if t == mark else t for t in tags] for tags in level] for level in levels]
    scheme = source.options.scheme or detect_scheme(itertools.chain(*known))
    examples = []
    for at, rows in enumerate(sentences):
        line, tokens = rows[0][0], [cells[word] for _, cells in rows]
        outer, inner = outer_and_inner(s for one in known for s in spans_from_tags(one[at], scheme))
        tags = tags_from_spans(outer, len(tokens), scheme)
        for place, own in enumerate(zip(*(level[at] for level in levels), strict=True)):
            if mark in own and tags[place] == OUTSIDE:
                tags[place] = mark
        examples.append(Example(line, tokens, tags, inner=tuple(inner), others=others[at]))
    return unless_overlaps_are_lost(source, examples)


def _tags(source: InputFile, sentences: Sentences, column: int) -> list[list[str]]:
    written = [
        Example(0, tags=[cells[column] if column < len(cells) else OUTSIDE for _, cells in rows])
        for rows in sentences
    ]
    return [one.tags or [] for one in respell_tags(source, written)]


def _checked_tags(
    source: InputFile, sentences: Sentences, column: int, mark: str
) -> list[list[str]]:
    tagged = _tags(source, sentences, column)
    for rows, tags in zip(sentences, tagged, strict=True):
        for (number, _), tag in zip(rows, tags, strict=True):
            if tag not in (OUTSIDE, mark) and not is_span_tag(tag):
                problem = f"{quote(tag)} in column {column + 1} is not a tag such as O or I-PER"
                raise source.error(problem, "Correct it, or set --tag_column", number)
    return tagged


def _marks_entities(sentences: list[list[str]]) -> bool:
    tags = [tag for tag in itertools.chain(*sentences) if tag != UNKNOWN_MARK]
    return marks_spans(tags) and _CHUNKS.isdisjoint(tag[2:] for tag in set(tags))


def _are_levels(source: InputFile, sentences: Sentences, columns: list[int]) -> bool:
    """Tells levels from two opinions, whose spans are mostly equal, and from unrelated tags."""
    levels = [list(map(_spans, _tags(source, sentences, at))) for at in columns]
    fullest = max(reversed(levels), key=lambda level: sum(map(len, level)))
    others = [
        (at, s) for one in levels if one is not fullest for at, o in enumerate(one) for s in o
    ]
    if not others:
        return fullest is not levels[-1]

    def is_nested(at: int, span: Span) -> bool:
        near = [one for level in levels for one in level[at] if overlap(span, one)]
        return any(one[:2] != span[:2] for one in near)

    is_nesting = share(itertools.starmap(is_nested, others)) > 0.5
    labels = {span.label for spans in fullest for span in spans}
    shares_labels = any(span.label in labels for _, span in others)
    if not source.keeps_overlaps:  # a tagger reads the last column, whatever unrelated ones hold
        return is_nesting and (shares_labels or not any(levels[-1]))
    if shares_labels and not is_nesting:
        numbers = ",".join(str(at + 1) for at in columns)
        remedy = f"Set --tag_column to the right one, or if they are levels of nesting to {numbers}"
        raise source.error(f"the columns {numbers} all have entity tags", remedy)
    return True


def _spans(tags: list[str]) -> list[Span]:
    return spans_from_tags([tag if is_span_tag(tag) else OUTSIDE for tag in tags], "bio")
