"""Tag schemes: detecting them, converting them, and turning tags into spans.

Inside this module a tag is a role and a label. The roles are IOBES's: Begin, Inside, End,
Single and Outside. BILOU's `L` and `U` are other names for `E` and `S`, and BMES's `M` for `I`.
"""

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mek.errors import MekError

__all__ = [
    "SCHEMES",
    "Span",
    "allowed_moves",
    "canonical_scheme",
    "convert_tags",
    "detect_scheme",
    "spans_from_tags",
    "tag_inventory",
    "tags_from_spans",
]

SCHEMES = ("iob1", "bio", "iobes", "bilou", "bmes", "plain")
WITH_ENDS = ("iobes", "bilou", "bmes")  # the schemes that mark a span's last token
OUTSIDE = "O"
UNKNOWN_MARK = "?"  # in place of a tag, unless --unknown_tag names another
UNTYPED = "_"  # the label of spans tagged with a bare B and I; seqeval's name for it

_ALIASES = {
    "iob2": "bio",
    "bio2": "bio",
    "bioes": "iobes",
    "biluo": "bilou",
    "bioul": "bilou",
    "bmeso": "bmes",
}
_ROLES = {"B": "B", "I": "I", "E": "E", "S": "S", "L": "E", "U": "S", "M": "I"}
_PREFIXES = {"iob1": "BI", "bio": "BI", "iobes": "BIES", "bilou": "BILU", "bmes": "BMES"}


class Span(NamedTuple):
    """Tokens `start` to `end`, the end excluded."""

    start: int
    end: int
    label: str


def canonical_scheme(name: str) -> str:
    """Returns the entry of `SCHEMES` that `name` stands for, such as "bio" for "IOB2"."""
    lowered = str(name).strip().lower()
    scheme = _ALIASES.get(lowered, lowered)
    if scheme not in SCHEMES:
        raise MekError(f"`scheme` must be one of: {', '.join(SCHEMES)}. Received: scheme={name!r}.")
    return scheme


def is_span_tag(tag: str) -> bool:
    """Tells whether a tag has a scheme's prefix and a label, as `B-PER` has."""
    return len(tag) > 2 and tag[1] == "-" and tag[0] in _ROLES


def marks_spans(tags: Collection[str]) -> bool:
    """Tells whether most values of a column are span tags or `O`."""
    return sum(tag == OUTSIDE or is_span_tag(tag) for tag in tags) > 0.6 * len(tags)


def fits_scheme(tag: str, scheme: str) -> bool:
    """Tells whether a scheme has such a tag."""
    if scheme == "plain" or tag == OUTSIDE:
        return True
    return (len(tag) == 1 or is_span_tag(tag)) and tag[0] in _PREFIXES[scheme]


def detect_scheme(sequences: Iterable[Sequence[str]]) -> str:
    """Names the scheme of some tagged sentences. It is "plain" unless every tag marks spans."""
    sequences = list(sequences)
    tags = {tag for sequence in sequences for tag in sequence} - {OUTSIDE}
    untyped = {"B", "I"} <= tags <= set("BIES") or {"B", "I"} <= tags <= set("BILU")
    if not untyped and not all(map(is_span_tag, tags)):
        return "plain"
    prefixes = {tag[0] for tag in tags}
    if prefixes & set("LU"):
        return "bilou"
    if "M" in prefixes and "I" not in prefixes:
        return "bmes"
    if prefixes & set("ES"):
        return "iobes"
    # BIO opens a span with B, and IOB1 with I. The majority decides, so typos do no harm.
    inside_minus_begin = 0
    for sequence in sequences:
        previous = OUTSIDE
        for tag in sequence:
            if tag != OUTSIDE and (previous == OUTSIDE or previous[1:] != tag[1:]):
                inside_minus_begin += 1 if tag[0] == "I" else -1
            previous = tag
    return "iob1" if inside_minus_begin > 0 else "bio"


def spans_from_tags(tags: Sequence[str], scheme: str) -> list[Span]:
    """Returns the spans that tags mark; plain tags mark none.

    Invalid sequences are read as conlleval and seqeval read them: a tag that cannot go on with
    the open span starts a new one.
    """
    if canonical_scheme(scheme) == "plain":
        return []
    spans = []
    start, open_label = 0, None
    for position, tag in enumerate(tags):
        if tag == OUTSIDE:
            if open_label is not None:
                spans.append(Span(start, position, open_label))
                open_label = None
            continue
        role, label = _parse(tag)
        if role in "BS" or label != open_label:
            if open_label is not None:
                spans.append(Span(start, position, open_label))
            start, open_label = position, label
        if role in "ES":
            spans.append(Span(start, position + 1, label))
            open_label = None
    if open_label is not None:
        spans.append(Span(start, len(tags), open_label))
    return spans


def tags_from_spans(spans: Iterable[tuple[int, int, str]], length: int, scheme: str) -> list[str]:
    """Writes spans that do not overlap as the tags of a sentence of `length` tokens."""
    scheme = canonical_scheme(scheme)
    if scheme == "plain":
        raise MekError("plain tags cannot mark spans. Received: scheme='plain'. Use 'bio'.")
    tags = [OUTSIDE] * length
    previous_end, previous_label = 0, None
    for start, end, label in sorted(spans):
        if not previous_end <= start < end <= length:
            raise MekError(
                f"`spans` must lie within the {length} tokens, hold one at least, and not "
                f"overlap. Received: {(start, end, label)}."
            )
        tags[start:end] = [_tag(_PREFIXES[scheme][1], label)] * (end - start)
        if scheme != "iob1" or (start, label) == (previous_end, previous_label):
            tags[start] = _tag("B", label)
        if scheme in WITH_ENDS:
            last, single = _PREFIXES[scheme][2], _PREFIXES[scheme][3]
            tags[end - 1] = _tag(single if end - start == 1 else last, label)
        previous_end, previous_label = end, label
    return tags


def convert_tags(tags: Sequence[str], source: str, target: str) -> list[str]:
    """Rewrites tags in another scheme. The result is valid, even if `tags` was not."""
    source, target = canonical_scheme(source), canonical_scheme(target)
    if source == target == "plain":
        return list(tags)
    if "plain" in (source, target):
        raise MekError(
            "plain tags mark no spans, so they convert to and from no other scheme. "
            f"Received: source={source!r}, target={target!r}."
        )
    return tags_from_spans(spans_from_tags(tags, source), len(tags), target)


def tag_inventory(labels: Iterable[str], scheme: str) -> list[str]:
    """Lists `O`, then every tag of each label in sorted order. Plain tags are the sorted labels."""
    scheme, names = canonical_scheme(scheme), sorted(set(labels))
    if scheme == "plain":
        return names
    return [OUTSIDE] + [_tag(prefix, name) for name in names for prefix in _PREFIXES[scheme]]


def allowed_moves(
    tags: Sequence[str], scheme: str
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
    """Returns which tag may follow which, `(from, to)`, which may come first, and which last."""
    scheme = canonical_scheme(scheme)
    for tag in tags:
        if not fits_scheme(tag, scheme):
            raise MekError(f"`tags` must belong to the scheme {scheme!r}. Received: {tag!r}.")
    transitions = [[may_follow(first, second, scheme) for second in tags] for first in tags]
    return (
        np.array(transitions, dtype=bool).reshape(len(tags), len(tags)),
        np.array([may_follow(OUTSIDE, tag, scheme) for tag in tags], dtype=bool),
        np.array([may_follow(tag, OUTSIDE, scheme) for tag in tags], dtype=bool),
    )


def may_follow(previous: str, tag: str, scheme: str) -> bool:
    """Tells whether `tag` may come straight after `previous`. A sentence's ends count as `O`."""
    if scheme == "plain":
        return True
    (previous_role, previous_label), (role, label) = _parse(previous), _parse(tag)
    is_open = previous_role in "BI"
    same_span_type = is_open and previous_label == label
    if scheme == "iob1":
        return role != "B" or same_span_type
    if role in "IE":
        return same_span_type
    return scheme == "bio" or not is_open


@functools.lru_cache(maxsize=4096)
def _parse(tag: str) -> tuple[str, str]:
    if tag == OUTSIDE:
        return OUTSIDE, ""
    if not is_span_tag(tag) and tag not in _ROLES:
        raise MekError(
            f"a span tag is O, or a prefix and a label such as B-PER. Received: {tag!r}. "
            "For tags that mark no spans, use the scheme 'plain'."
        )
    return _ROLES[tag[0]], tag[2:] or UNTYPED


def _tag(prefix: str, label: str) -> str:
    return prefix if label == UNTYPED else f"{prefix}-{label}"
