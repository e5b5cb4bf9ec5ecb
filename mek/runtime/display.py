"""Shows a result to a person: as pieces for a terminal, or as HTML. Its text always stays text."""

import html
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

COLOURS = ("#ffd9a0", "#b5e3f7", "#c4ecb8", "#f7c6dc", "#dccdf7", "#f5ee9e", "#b4eadf", "#f9c4b8")

_BOX = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2.2;margin:.4em 0"
_MARK = "color:#111;padding:.2em .35em;border-radius:.3em;unicode-bidi:isolate"
_NOTE = "font-size:.72em;font-weight:600;margin-inline-start:.5em"
_LONG_TEXT = 300  # characters; a longer text is not repeated whole for each of its predicates

Labelled = tuple[str, Mapping[str, Any]]


class Piece(NamedTuple):
    """A stretch of a text. If it has a label, `note` gives that and its confidence."""

    text: str
    note: str = ""
    colour: str = ""


def pieces(result: Mapping[str, Any]) -> Iterator[Piece]:
    """Cuts a text at whatever was found in it. Its classes follow, with no text."""
    if "hypothesis" in result:
        yield Piece(f"{result['premise']} → {result['hypothesis']}")
    elif "answer" in result:
        yield Piece(f"{result['question']}\n")
        yield from _cut(result["passage"], [("answer", one) for one in [result["answer"]] if one])
    elif result.get("frames"):
        for number, frame in enumerate(result["frames"]):
            spans = [("V", frame["predicate"]), *((one["label"], one) for one in frame["roles"])]
            yield Piece("\n" * bool(number))
            yield from _cut(result["text"], spans, only_near=len(result["text"]) > _LONG_TEXT)
    else:
        yield from _cut(result["text"], _spans(result))
    for label in result.get("labels", [result["label"]]) if "scores" in result else ():
        yield Piece("  ")
        yield _marked("", label, result["scores"][label])


def _spans(result: Mapping[str, Any]) -> list[Labelled]:
    if clusters := result.get("clusters"):
        return [(f"#{at}", one) for at, cluster in enumerate(clusters, 1) for one in cluster]
    tagged = (token for token in result.get("tokens", ()) if token["tag"] != "O")
    return [(one.get("label") or one["tag"], one) for one in result.get("entities") or tagged]


def _cut(text: str, spans: list[Labelled], only_near: bool = False) -> Iterator[Piece]:
    """Of a span that holds others, the last stretch that is its own is marked."""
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


def to_html(result: Mapping[str, Any]) -> str:
    parts = (
        f'<mark style="background:{colour};{_MARK}">{html.escape(text)}'
        f'<small style="{_NOTE}">{html.escape(note)}</small></mark>'
        if note
        else html.escape(text)
        for text, note, colour in pieces(result)
    )
    # Notebooks would otherwise typeset what lies between dollar signs.
    box = f'<div class="tex2jax_ignore mathjax_ignore" dir="auto" style="{_BOX}">'
    return f"{box}{''.join(parts)}</div>".encode(errors="replace").decode()


def _marked(text: str, label: str, confidence: float | None) -> Piece:
    colour = COLOURS[sum(map(ord, label)) % len(COLOURS)]  # PER, ORG, LOC and MISC all differ
    return Piece(text, label if confidence is None else f"{label} {confidence:.0%}", colour)
