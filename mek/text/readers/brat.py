"""brat's standoff files: each text `NAME.txt` has its entities in `NAME.ann`."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mek.io.decoding import read_lines
from mek.io.files import visible_files
from mek.text.examples import Example, Origin
from mek.text.parsing.character_spans import SpanTagger
from mek.text.parsing.input_file import TAGS, InputFile, InputRows, listing, quote
from mek.text.parsing.nesting import describe_overlaps
from mek.text.parsing.offsets import WrittenSpan

ANNOTATIONS, TEXT = ".ann", ".txt"
UNNAMED = "mek-example-"  # starts the names that `mek convert` makes up

_MOST_NOTES = 10
_ENTITY = re.compile(r"T\S*\s+(\S+) +(\d{1,12} +\d{1,12}(?: *; *\d{1,12} +\d{1,12})*)(?:\s(.*))?")
_OTHER_KIND = re.compile(r"(?:[REAMN#]\w*|\*)\s")


def recognise(source: InputFile) -> str | None:
    return TAGS if _annotation_files(source) else None


def read(source: InputFile, kind: str) -> list[Example]:
    """Returns an example for each document."""
    examples, with_others, overlapping, notes = [], [], [], list[str]()
    for path in _annotation_files(source):
        annotations = dataclasses.replace(source, path=path, warnings=notes)
        text = path.with_suffix(TEXT)
        whole = "".join(read_lines(text, source.options.encoding, notes.append, whole=True))
        spans = list(_spans(annotations, whole))
        if any(map(_OTHER_KIND.match, annotations.lines)):
            with_others.append(path.name)
        if whole.strip() or spans:
            tagger = SpanTagger(annotations)
            (example,) = tagger.tag([(1, _as_counted(whole, spans), spans)])
            overlapping += tagger.overlapping
            is_named = source.keeps_others and not path.stem.startswith(UNNAMED)
            own: Any = {"origin": Origin(text, "brat"), "opens_document": True}
            others = {"file": path.stem} if is_named else None
            examples.append(dataclasses.replace(example, others=others, **own))
    source.warnings += notes[:_MOST_NOTES]
    if notes[_MOST_NOTES:]:
        source.warn(f"its files have {len(notes) - _MOST_NOTES:,} more such warnings")
    if overlapping:
        source.warn(describe_overlaps(len(overlapping), overlapping[0][1]))
    if with_others:
        source.warn(f"read only the entities of {listing(with_others, 3)}, not their other lines")
    texts = _files(source, TEXT) if source.is_folder else []
    if alone := [one.name for one in texts if not one.with_suffix(ANNOTATIONS).exists()]:
        source.warn(f"skipped {listing(alone, 3)}, with no {ANNOTATIONS} file")
    return examples


def _files(source: InputFile, suffix: str) -> list[Path]:
    return [path for path in visible_files(source.path) if path.suffix == suffix]


def _annotation_files(source: InputFile) -> list[Path]:
    if isinstance(source, InputRows) or source.shards:
        return []
    if source.is_folder:
        return _files(source, ANNOTATIONS)
    is_one = source.path.suffix == ANNOTATIONS and source.path.with_suffix(TEXT).exists()
    return [source.path] * is_one


def _spans(annotations: InputFile, text: str) -> Iterator[WrittenSpan]:
    """A span in fragments runs from the first to the last. brat cuts one at each line's end."""
    with_gaps = []
    for number, line in enumerate(annotations.lines, 1):
        if not line.strip() or _OTHER_KIND.match(line):
            continue
        if not (match := _ENTITY.fullmatch(line.strip())):
            remedy = "Write it as T1, a tab, PER 0 3, a tab, and the entity's text"
            raise annotations.error(f"cannot read {quote(line)}", remedy, number)
        edges = sorted(map(int, re.findall(r"\d+", match[2])))
        gaps = itertools.islice(itertools.pairwise(edges), 1, None, 2)
        if has_gap := any(text[start:end].strip() for start, end in gaps):
            with_gaps.append(number)
        yield WrittenSpan(edges[0], edges[-1], match[1], None if has_gap else match[3], number)
    annotations.warn_of_lines(with_gaps, "a discontinuous span is read as one, with its gaps")


def _as_counted(text: str, spans: list[WrittenSpan]) -> str:
    """A file may have gained or lost its byte-order mark, or its CRs, since brat counted."""
    unix = text.replace("\r\n", "\n")
    forms = (
        mark + one for one in (text, unix, unix.replace("\n", "\r\n")) for mark in ("", "\ufeff")
    )
    return next((one for one in forms if all(span.is_as_stated(one) for span in spans)), text)
