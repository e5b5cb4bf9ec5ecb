"""Finds where sentences begin in a run of tokens."""

from collections.abc import Sequence

import regex

MOST_TOKENS = 10_000  # of a sentence; text with no stops at all is cut here, to bound memory

_STOP = regex.compile(r"[\p{Sentence_Terminal}…]+")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}\p{Sentence_Terminal}]+|''")
_QUOTE = regex.compile(r"[\p{Quotation_Mark}]")
_GOES_ON = regex.compile(r"[,;:]")
_BLANK_LINE = regex.compile(r"\n[^\S\n]*\n|\u2029")


def sentence_starts(text: str, starts: Sequence[int], ends: Sequence[int]) -> list[int]:
    """Returns the place of each sentence's first token, given the tokens' offsets.

    A sentence ends at a blank line, or after a stop and the quotes and brackets that close with
    it. In a text that has capitals, it does not end before a small letter.
    """
    has_capitals = text != text.lower()
    firsts, has_stopped, is_quoting, before = [0], False, False, 0
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        token = text[start:end]
        is_break = start - before > 1 or text[before:start] == "\u2029"
        is_break = is_break and bool(_BLANK_LINE.search(text, before, start))
        if has_stopped and not is_break:
            touches = start == before and not text[end : end + 1].isalnum()
            closes = (touches and _QUOTE.match(token)) or (token == '"' and is_quoting)
            if not (closes or _CLOSER.fullmatch(token)):
                is_break = not (_GOES_ON.match(token) or (has_capitals and token[0].islower()))
                has_stopped = False
        if at and (is_break or at - firsts[-1] == MOST_TOKENS):
            firsts.append(at)
            has_stopped = is_quoting = False
        if not token.isalnum():
            has_stopped = has_stopped or bool(_STOP.fullmatch(token))
            is_quoting ^= token == '"'
        before = end
    return firsts
