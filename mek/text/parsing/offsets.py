"""Tells whether spans count code points, as Python does, UTF-16 units or grapheme clusters.

Browsers count units, of which an emoji has two. A doccano project may count clusters, in which CRLF
is one, and so is a letter with its marks.
"""

import bisect
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from mek.text.parsing.input_file import InputFile

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_CLUSTER, _IN_A_WORD = regex.compile(r"\X"), regex.compile(r"[\p{L}\p{M}\p{N}]{2}")
_NAMES = {"code_points": "code points", "utf16": "UTF-16 units", "graphemes": "grapheme clusters"}
_IMPOSSIBLE = 10  # a span outside the text counts as this many odd edges


class WrittenSpan(NamedTuple):
    """A span as the file has it, with the text that it is said to cover, if any."""

    start: int
    end: int
    label: str
    stated: str | None
    line: int | None = None  # if it has one of its own

    def is_within(self, text: str) -> bool:
        return 0 <= self.start < self.end <= len(text)

    def is_as_stated(self, text: str) -> bool:
        if self.stated is None:
            return True
        # Label Studio writes a line break as a backslash and an n.
        found, stated = (t.replace("\\n", " ") for t in (text[self.start : self.end], self.stated))
        return found.split() == stated.split()


TextWithSpans = tuple[int, str, list[WrittenSpan]]  # a line, its text and its spans


def in_code_points(source: InputFile, texts: Sequence[TextWithSpans]) -> list[TextWithSpans]:
    """Converts the spans that count something else, and warns if that is a guess."""
    result, doubtful = [], {}
    for at, (line, text, marks) in enumerate(texts):
        ways = {"code_points": marks, "utf16": _from_utf16(text, marks)}
        ways["graphemes"] = _from_graphemes(text, marks)
        fitting = [way for way in ways.values() if all(mark.is_as_stated(text) for mark in way)]
        result.append(
            (line, text, ways.get(source.options.offsets or "") or (fitting or [marks])[0])
        )
        if not source.options.offsets and any(way != fitting[0] for way in fitting):
            doubtful[at] = ways
    if not doubtful:
        return result

    odd_edges = {
        unit: sum(_count_odd_edges(texts[at][1], ways[unit]) for at, ways in doubtful.items())
        for unit in _NAMES
    }
    is_doccano = source.tool == "doccano"
    usual = ["utf16", "code_points"] if is_doccano else ["code_points", "utf16"]
    unit = min(usual, key=odd_edges.__getitem__)
    if 2 * odd_edges["graphemes"] < odd_edges[unit]:  # they are rare, so it takes a clear lead
        unit = "graphemes"
    for other in (*usual, "graphemes") if is_doccano else usual:
        lines = [texts[at][0] for at, ways in doubtful.items() if ways[other] != ways[unit]]
        if lines and (odd_edges[other] <= odd_edges[unit] or not (is_doccano or unit == usual[0])):
            cause = "an emoji, a mark or CRLF" if "graphemes" in (unit, other) else "an emoji"
            took = f"took the offsets after {cause} to count {_NAMES[unit]}"
            source.warn_of_lines(lines, f"{took}. If not, set --offsets={other}")
            break
    for at, ways in doubtful.items():
        if all(mark.is_as_stated(texts[at][1]) for mark in ways[unit]):
            result[at] = *texts[at][:2], ways[unit]
    return result


def _from_graphemes(text: str, marks: list[WrittenSpan]) -> list[WrittenSpan]:
    if not marks or (text.isascii() and "\r" not in text):
        return marks
    edges = _cluster_edges(text)

    def convert(offset: int) -> int:
        inside = min(max(offset, 0), len(edges) - 1)  # an offset outside the text stays outside
        return edges[inside] + offset - inside

    return [mark._replace(start=convert(mark.start), end=convert(mark.end)) for mark in marks]


def _cluster_edges(text: str) -> list[int]:
    return [0, *itertools.accumulate(map(len, _CLUSTER.findall(text)))]


def _from_utf16(text: str, marks: list[WrittenSpan]) -> list[WrittenSpan]:
    # Where the second unit of each pair is. An offset there is in no character, and becomes -1.
    seconds = [match.start() + at + 1 for at, match in enumerate(_TWO_UNITS.finditer(text))]

    def convert(offset: int) -> int:
        before = bisect.bisect_left(seconds, offset)
        return -1 if seconds[before : before + 1] == [offset] else offset - before

    return [mark._replace(start=convert(mark.start), end=convert(mark.end)) for mark in marks]


def _count_odd_edges(text: str, marks: list[WrittenSpan]) -> int:
    """Counts the edges that are inside a word or a cluster, or take in a space or no word."""
    count, edges = 0, set(_cluster_edges(text))
    for mark in marks:
        if not mark.is_within(text):
            count += _IMPOSSIBLE
            continue
        count += not any(map(str.isalnum, text[mark.start : mark.end]))
        count += text[mark.start].isspace() + text[mark.end - 1].isspace()
        count += sum(
            at not in edges or (at > 0 and bool(_IN_A_WORD.match(text, at - 1)))
            for at in (mark.start, mark.end)
        )
    return count
