"""Turns a text with entities at character offsets into tokens and tags."""

import bisect
import itertools
import re
from collections import defaultdict
from typing import Any

from mek.text.examples import Example
from mek.text.parsing.input_file import InputFile, quote
from mek.text.parsing.json_values import get
from mek.text.parsing.nesting import describe_overlaps, outer_and_inner
from mek.text.parsing.offsets import WrittenSpan, in_code_points
from mek.text.schemes import Span, tags_from_spans

_OFFSET = re.compile(r"-?[0-9]{1,12}(?:\.0)?")
_START_KEYS = ("start", "start_offset", "begin")
_END_KEYS = ("end", "end_offset")
_LABEL_KEYS = ("label", "type", "entity", "tag", "labels")
_USUAL_KEYS = {*_START_KEYS, *_END_KEYS, *_LABEL_KEYS, "text", "token_start", "token_end"}
_CUT = (
    "a span cuts the token {}. Training splits it there, but a model finds such an entity only if "
    "its tokeniser can learn the split"
)


def read_span(entry: Any) -> tuple[Any, ...] | None:
    """Returns a span's start, end and labels, in whichever form it is written; None if in none."""
    if isinstance(entry, dict):
        entry = [
            next((value for key in keys if (value := get(entry, key)) is not None), None)
            for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS)
        ]
    match entry:
        case [first, last, str(label) | [str(label), *_] as given] if label.strip() and all(
            _OFFSET.fullmatch(str(offset)) for offset in (first, last)
        ):
            others = map(str, given[1:]) if isinstance(given, list) else ()
            return int(float(first)), int(float(last)), label.strip(), *others
    return None


class SpanTagger:
    """Converts one file's records, and gathers what it had to change into a few warnings."""

    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._scheme = source.options.scheme or "bio"
        self._changes: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        self.overlapping: list[tuple[int, str]] = []  # the line and text of each span left out
        if self._scheme == "plain":
            raise source.error("plain tags cannot mark its spans", "Drop --scheme")

    def examples(self, texts: list[tuple[int, str, list[Any]]]) -> list[Example]:
        """Takes each record's line, text and spans."""
        examples = self.tag(texts)
        if lost := self.overlapping:
            problem = describe_overlaps(len(lost), lost[0][1])
            self._source.warn_of_lines([line for line, _ in lost], problem)
        return examples

    def tag(self, texts: list[tuple[int, str, list[Any]]]) -> list[Example]:
        """As `examples`, but leaves it to the caller to report what is `overlapping`."""
        marked = [(at, text, [self._parse(at, e) for e in entries]) for at, text, entries in texts]
        examples = [self._example(*one) for one in in_code_points(self._source, marked)]
        for message, cases in self._changes.items():
            lines = [line for line, _ in cases]
            self._source.warn_of_lines(lines, message.format(quote(cases[0][1])))
        return examples

    def _example(self, line: int, text: str, marks: list[WrittenSpan]) -> Example:
        """Tokenises a text so that no token crosses the edge of an entity, and tags it."""
        entities, inner = outer_and_inner(self._span(m.line or line, text, m) for m in marks)
        if self._source.keeps_overlaps:
            entities += inner
        else:
            self.overlapping += [(line, text[start:end]) for start, end, _ in inner]
        edges = sorted({edge for entity in entities for edge in entity[:2]})
        offsets: list[tuple[int, int]] = []
        cut_off: list[int] = []
        for start, end in self._source.tokenizer.spans(text):
            cuts = edges[bisect.bisect_right(edges, start) : bisect.bisect_left(edges, end)]
            if cuts:
                self._changes[_CUT].append((line, text[start:end]))
                cut_off += range(len(offsets) + 1, len(offsets) + 1 + len(cuts))
            offsets += itertools.pairwise([start, *cuts, end])

        starts = [start for start, _ in offsets]
        spans = []
        for start, end, label in entities:
            first, last = bisect.bisect_left(starts, start), bisect.bisect_left(starts, end)
            if first < last:
                spans.append(Span(first, last, label))
            else:
                self._changes["skipped the span {}, which holds no token"].append(
                    (line, text[start:end])
                )
        tokens = [text[start:end] for start, end in offsets]
        outer, inner = outer_and_inner(spans)
        tags, cut = tags_from_spans(outer, len(tokens), self._scheme), frozenset(cut_off)
        return Example(line, tokens, tags, text, offsets=offsets, cuts=cut, inner=tuple(inner))

    def _parse(self, line: int, entry: Any) -> WrittenSpan:
        if isinstance(entry, WrittenSpan):
            return entry
        if not (span := read_span(entry)):
            raise self._source.error(
                f"cannot read the span {quote(entry, 60)}",
                'Write it as [0, 3, "PER"] or {"start": 0, "end": 3, "label": "PER"}',
                line,
            )
        start, end, label, *others = span
        if others:
            self._changes["took the first of a span's labels {}"].append((line, [label, *others]))
        if self._source.keeps_others and isinstance(entry, dict) and entry.keys() - _USUAL_KEYS:
            self._changes["left out the keys {} of a span"].append(
                (line, sorted(entry.keys() - _USUAL_KEYS))
            )
        stated = entry.get("text") if isinstance(entry, dict) else None
        return WrittenSpan(start, end, label, stated if isinstance(stated, str) else None)

    def _span(self, line: int, text: str, mark: WrittenSpan) -> Span:
        start, end, label, stated, _ = mark
        remedy = "Count offsets in characters from 0, the end excluded, or set --offsets"
        if min(start, end) < 0:
            raise self._source.error(
                "a span's edge is before the text, or inside an emoji", remedy, line
            )
        if not mark.is_within(text):
            problem = f"the span {start}-{end} is empty or not within the {len(text)} characters"
            raise self._source.error(problem, remedy, line)
        if not mark.is_as_stated(text):
            problem = f"the span {start}-{end} covers {quote(text[start:end])}, not {quote(stated)}"
            raise self._source.error(problem, remedy, line)
        return Span(start, end, label)
