"""What `predict` returns: dicts in the JSON form of `mek predict`, and how they are shown.

A result is shown as pieces, in a terminal or as HTML. Its text always stays text.
"""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mek import native

COLOURS = ("#ffd9a0", "#b5e3f7", "#c4ecb8", "#f7c6dc", "#dccdf7", "#f5ee9e", "#b4eadf", "#f9c4b8")

_BOX = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2.2;margin:.4em 0"
_MARK = "color:#111;padding:.2em .35em;border-radius:.3em;unicode-bidi:isolate"
_AROUND_MARKS, _WITHIN_A_MARK = ";padding:.42em .35em", ";outline:1px solid #0006"
_NOTE = "font-size:.72em;font-weight:600;margin-inline-start:.5em"

Labelled = tuple[str, Mapping[str, Any]]

_MOST_SHOWN = 50


class Piece(NamedTuple):
    """A part of a text. If it has a label, `note` gives that and its confidence."""

    text: str
    note: str = ""
    colour: str = ""
    parts: Sequence["Piece"] = ()  # of its text, if entities lie within it


class Result(dict[str, Any]):
    """A dict that also gives `result["label"]` as `result.label`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this result has no {name!r}, only {', '.join(self)}") from None

    def pieces(self) -> Iterator[Piece]:
        """Yields what is shown to a person. A task with other keys overrides this in a subclass."""
        if self.keys() & {"tokens", "sentences", "scores"}:
            yield from tag_pieces(self)
            yield from class_pieces(self)

    def _repr_html_(self) -> str | None:
        """A part of a result, such as one entity, has no pieces and is shown as a dict."""
        pieces = list(self.pieces())
        return to_html(pieces) if pieces else None


class Results(list[Result]):
    """A list that a notebook shows with its entities or classes marked."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        more = f"<p>And {len(self) - _MOST_SHOWN:,} more.</p>" * (len(self) > _MOST_SHOWN)
        return "".join(to_html(result.pieces()) for result in self[:_MOST_SHOWN]) + more


class LazySlice(Sequence[Result]):
    """Part of a list that is made when any part is first read.

    It is no `list`, so that a JSON writer refuses it, and does not write it as empty.
    """

    __slots__ = ("_first", "_make", "_stop")

    def __init__(self, make: Callable[[], list[Result]], first: int, stop: int) -> None:
        self._make, self._first, self._stop = make, first, stop

    def __len__(self) -> int:
        return self._stop - self._first

    def __iter__(self) -> Iterator[Result]:
        return iter(self._make()[self._first : self._stop])

    def __getitem__(self, at: Any) -> Any:
        place = range(self._first, self._stop)[at]
        return list(self)[at] if isinstance(at, slice) else self._make()[place]

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def __reduce__(self) -> Any:
        return list, (list(self),)

    def __repr__(self) -> str:
        return repr(list(self))


def records(**columns: Iterable[Any]) -> list[Result]:
    """Returns a result for each row of some columns."""
    if not (compiled := native.compiled()):
        rows = zip(*columns.values(), strict=True)
        return [Result(zip(columns, row, strict=True)) for row in rows]
    return compiled.records(Result.fromkeys(columns), {key: iter(columns[key]) for key in columns})


def tag_pieces(result: Mapping[str, Any]) -> Iterator[Piece]:
    """Marks a result's entities, or else its tags other than `O`."""
    tagged = (token for token in result.get("tokens", ()) if token["tag"] not in ("O", None))
    spans = [(one.get("label") or one["tag"], one) for one in result.get("entities") or tagged]
    return nest_spans(result["text"], spans)


def nest_spans(text: str, spans: list[Labelled]) -> Iterator[Piece]:
    """Marks a span within any that contains it. One that crosses another is marked past its end."""
    waiting = sorted(spans, key=lambda pair: (pair[1]["start"], -pair[1]["end"]))[::-1]

    def within(start: int, end: int) -> Iterator[Piece]:
        crossing = []
        while waiting and waiting[-1][1]["start"] < end:
            label, span = waiting.pop()
            if span["end"] > end:
                crossing.append((label, span))
                continue
            first, last = max(span["start"], start), max(span["end"], start)
            mark = _marked(text[first:last], label, span.get("confidence"))
            parts = list(within(first, last))
            yield from (Piece(text[start:first]), mark._replace(parts=parts if parts[1:] else ()))
            start = last
        waiting.extend(reversed(crossing))
        yield Piece(text[start:end])

    return within(0, len(text))


def class_pieces(result: Mapping[str, Any]) -> Iterator[Piece]:
    """Yields a result's classes, if it has any, as marks with no text."""
    for label in result.get("labels", [result["label"]]) if "scores" in result else ():
        yield Piece("  ")
        yield _marked("", label or "not sure", result["scores"].get(label))


def mark_spans(text: str, spans: list[Labelled], only_near: bool = False) -> Iterator[Piece]:
    """Cuts a text at its spans. A span that contains others is marked on its last free part.

    With `only_near`, the text before the first span and after the last is left out.
    """
    taken: set[int] = set()
    marks = []
    for label, span in sorted(spans, key=lambda pair: pair[1]["end"] - pair[1]["start"]):
        places = range(span["start"], span["end"])
        end = start = next((at + 1 for at in reversed(places) if at not in taken), span["end"])
        while start > span["start"] and start - 1 not in taken:
            start -= 1
        taken.update(places)
        marks.append((start, end, _marked(text[start:end], label, span.get("confidence"))))
    at = min(taken) if only_near else 0
    for start, end, mark in sorted(marks):
        yield from (Piece(text[at:start]), mark)
        at = end
    yield Piece("" if only_near else text[at:])


def to_html(pieces: Iterable[Piece]) -> str:
    # Notebooks would otherwise typeset what lies between dollar signs.
    box = f'<div class="tex2jax_ignore mathjax_ignore" dir="auto" style="{_BOX}">'
    return f"{box}{''.join(map(_as_html, pieces))}</div>".encode(errors="replace").decode()


def _as_html(piece: Piece, is_inner: bool = False) -> str:
    inside = "".join(_as_html(part, True) for part in piece.parts) or html.escape(piece.text)
    if not piece.note:
        return inside
    style = (
        f"background:{piece.colour};{_MARK}"
        + _AROUND_MARKS * bool(piece.parts)
        + _WITHIN_A_MARK * is_inner
    )
    note = f'<small style="{_NOTE}">{html.escape(piece.note)}</small>'
    return f'<mark style="{style}">{inside}{note}</mark>'


def _marked(text: str, label: str, confidence: float | None) -> Piece:
    colour = COLOURS[sum(map(ord, label)) % len(COLOURS)]  # PER, ORG, LOC and MISC all differ
    return Piece(text, label if confidence is None else f"{label} {confidence:.0%}", colour)
