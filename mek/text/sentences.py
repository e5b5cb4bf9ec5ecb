"""Finds where sentences begin in a run of tokens."""

from collections.abc import Sequence

import regex

MOST_TOKENS = 10_000  # of a sentence; text with no stops at all is cut here, to bound memory

_STOP = regex.compile(r"[\p{Sentence_Terminal}…]+")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}\p{Sentence_Terminal}]+|''")
_QUOTE = regex.compile(r"[\p{Quotation_Mark}]")
_GOES_ON = regex.compile(r"[,;:]")
_BLANK_LINE = regex.compile(r"(?>\r\n?|\n)[^\S\r\n]*+[\r\n]|\u2029")


def sentence_starts(text: str, starts: Sequence[int], ends: Sequence[int]) -> list[int]:
    """Returns the place of each sentence's first token, given the tokens' offsets.

    A sentence ends at a blank line, or after a stop and the quotes and brackets that close with
    it. A Latin stop needs a space after it, and in a text that has capitals, no small letter.
    """
    has_capitals = text != text.lower()
    firsts, stop, is_quoting, before = [0], "", False, 0
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        token, gap = text[start:end], text[before:start]
        is_break = gap != " " and bool(_BLANK_LINE.search(gap))
        if stop and not is_break:
            opens = text[end : end + 1].isalnum() and _QUOTE.match(token)
            closes = _CLOSER.fullmatch(token) or (not gap and _QUOTE.match(token))
            if not ((closes and not opens) or (token == '"' and is_quoting)):
                goes_on = stop.isascii() and (not gap or (has_capitals and token[0].islower()))
                is_break, stop = not (goes_on or _GOES_ON.match(token)), ""
        if at and (is_break or at - firsts[-1] == MOST_TOKENS):
            firsts.append(at)
            stop, is_quoting = "", False
        if not token.isalnum():
            stop = token.replace("…", ".") if _STOP.fullmatch(token) else stop
            is_quoting ^= token == '"'
        before = end
    return firsts
