"""Tells whether spans count code points, as Python does, or UTF-16 units, as browsers do.

The two differ after an emoji, or any other character beyond U+FFFF.
"""

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple

from mek.text.formats.source import Source

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_IMPOSSIBLE = 10  # as bad as so many edges in odd places


class Mark(NamedTuple):
    """A span as the file has it, with the text that it is said to cover, if any."""

    start: int
    end: int
    label: str
    stated: str | None

    def is_within(self, text: str) -> bool:
        return 0 <= self.start < self.end <= len(text)

    def is_as_stated(self, text: str) -> bool:
        if self.stated is None:
            return True
        # Label Studio writes a line break as a backslash and an n.
        found, stated = (t.replace("\\n", " ") for t in (text[self.start : self.end], self.stated))
        return found.split() == stated.split()


Marked = tuple[int, str, list[Mark]]  # a line, its text and its spans


def in_code_points(source: Source, texts: Sequence[Marked]) -> list[Marked]:
    """Converts the spans that count UTF-16 units, and warns if that is a guess."""
    if source.options.offsets == "code_points":
        return list(texts)
    result, doubtful = list(texts), {}
    lead = 0  # of UTF-16
    for at, (line, text, marks) in enumerate(texts):
        if (converted := _from_utf16(text, marks)) == marks:
            continue
        fits = [all(mark.is_as_stated(text) for mark in way) for way in (marks, converted)]
        if source.options.offsets == "utf16" or fits == [False, True]:
            result[at] = line, text, converted
        elif fits != [True, False]:
            doubtful[at] = line, text, converted
            lead += _oddness(text, marks) - _oddness(text, converted)
    is_utf16 = lead > 0 or (lead == 0 and source.tool == "doccano")
    if lead == 0 or (is_utf16 and source.tool != "doccano"):
        unit, other = ("UTF-16 units", "code_points") if is_utf16 else ("code points", "utf16")
        source.warn_of_lines(
            [line for line, _, _ in doubtful.values()],
            f"took the offsets after an emoji to count {unit}. If not, set --offsets={other}",
        )
    return [doubtful.get(at, one) for at, one in enumerate(result)] if is_utf16 else result


def _from_utf16(text: str, marks: list[Mark]) -> list[Mark]:
    # Where the second unit of each pair is. An offset there is in no character, and becomes -1.
    seconds = [match.start() + at + 1 for at, match in enumerate(_TWO_UNITS.finditer(text))]

    def convert(offset: int) -> int:
        before = bisect.bisect_left(seconds, offset)
        return -1 if seconds[before : before + 1] == [offset] else offset - before

    return [mark._replace(start=convert(mark.start), end=convert(mark.end)) for mark in marks]


def _oddness(text: str, marks: list[Mark]) -> int:
    """Counts the edges that are inside a word, or take in a space."""
    count = 0
    for mark in marks:
        if not mark.is_within(text):
            count += _IMPOSSIBLE
            continue
        count += text[mark.start].isspace() + text[mark.end - 1].isspace()
        count += sum(
            0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (mark.start, mark.end)
        )
    return count
