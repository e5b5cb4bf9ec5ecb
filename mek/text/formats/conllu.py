"""CoNLL-U, the format of Universal Dependencies."""

import itertools
import re
from collections.abc import Iterator, Sequence

from mek.text.examples import Example
from mek.text.formats import fields
from mek.text.formats.source import Source, quote, share

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

Rows = list[tuple[int, list[str]]]  # each word's line, and its cells
Surfaces = list[tuple[str, list[int]]]  # what the text has, and the rows that it stands for

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_TEXT = re.compile(r"#\s*text\s*=\s?(.*)")


def recognise(source: Source) -> str | None:
    rows = [line.split("\t") for line in source.sample if not line.startswith("#")]
    fitting = (
        len(cells) >= len(COLUMNS) and _ID.fullmatch(cells[0]) and re.fullmatch(r"\d+|_", cells[6])
        for cells in rows
    )
    return "tagger" if share(fitting) >= 0.5 else None


def read(source: Source, task: str | None) -> list[Example]:
    return [_example(source, task, *sentence) for sentence in sentences(source)]


def sentences(source: Source) -> Iterator[tuple[str | None, Rows, Surfaces]]:
    """Yields each sentence's text if it has one, its words, and its surface forms."""
    blocks = itertools.groupby(enumerate(source.lines, 1), key=lambda item: bool(item[1].strip()))
    found = (_sentence(source, list(block)) for filled, block in blocks if filled)
    return (sentence for sentence in found if sentence[1])


def _sentence(source: Source, lines: list[tuple[int, str]]) -> tuple[str | None, Rows, Surfaces]:
    text = None
    rows: Rows = []
    surfaces: Surfaces = []
    range_end = 0
    for number, line in lines:
        if line.startswith("#"):
            if match := _TEXT.match(line):
                text = match[1]
            continue
        cells = line.split("\t")
        if len(cells) < len(COLUMNS) or not (match := _ID.fullmatch(cells[0].strip())):
            raise source.error(
                f"expected an id and nine more columns between tabs, but found {quote(line)}",
                "Mend the line, or set --format=conll for other column files",
                number,
            )
        if match[2] == "-":
            range_end = int(match[3])
            surfaces.append((cells[1], []))
        elif match[2] is None:
            if rows and int(match[1]) == 1:
                problem = "a new sentence starts inside another"
                raise source.error(problem, "Put a blank line before it", number)
            if int(match[1]) > range_end or not surfaces:
                surfaces.append((cells[1], []))
            surfaces[-1][1].append(len(rows))
            rows.append((number, cells))
    return text, rows, surfaces


def _example(
    source: Source, task: str | None, text: str | None, rows: Rows, surfaces: Surfaces
) -> Example:
    options = source.options
    word = _position(source, "word_column", options.word_column or "form", rows)
    tag = _position(source, "tag_column", options.tag_column or "upos", rows)
    extra = [_position(source, "feature_columns", n, rows) for n in options.feature_columns or ()]
    if task and tag in extra:
        raise fields.tags_as_features(source)
    tokens, tags, *columns = (_column(source, index, rows) for index in (word, tag, *extra))
    features = list(zip(*columns, strict=True)) or None
    parts = [(surface, [rows[row][1][1] for row in group]) for surface, group in surfaces]
    offsets = align(text, parts) if text else None
    text = text if offsets else None
    return Example(rows[0][0], tokens, tags, text, offsets=offsets, features=features)


def _position(source: Source, flag: str, given: str, rows: Rows) -> int:
    width = min(len(cells) for _, cells in rows)
    return fields.find_given(source, flag, given, COLUMNS, width, rows[0][0])


def _column(source: Source, index: int, rows: Rows) -> list[str]:
    for number, cells in rows:
        if not cells[index].strip(" "):
            raise source.error(f"column {index + 1} is empty", "Write _ for no value", number)
    return [cells[index].strip(" ") for _, cells in rows]


def align(text: str, surfaces: Sequence[tuple[str, Sequence[str]]]) -> list[tuple[int, int]] | None:
    """Finds the words of each surface form in a text; None if the text has other forms.

    Words that do not spell their form, as `de le` for `du`, each get the whole of it.
    """
    offsets = []
    position = 0
    for surface, words in surfaces:
        start = text.find(surface, position)
        if start < 0 or text[position:start].strip():
            return None
        position = start + len(surface)
        if "".join(words) != surface:
            offsets += [(start, position)] * len(words)
            continue
        for word in words:
            offsets.append((start, start + len(word)))
            start += len(word)
    return None if text[position:].strip() else offsets
