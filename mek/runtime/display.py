"""Shows a result to a person: as pieces for a terminal, or as HTML. Its text always stays text."""

import html
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

COLOURS = ("#ffd9a0", "#b5e3f7", "#c4ecb8", "#f7c6dc", "#dccdf7", "#f5ee9e", "#b4eadf", "#f9c4b8")

_BOX = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2.2;margin:.4em 0"
_MARK = "color:#111;padding:.2em .35em;border-radius:.3em;unicode-bidi:isolate"
_NOTE = "font-size:.72em;font-weight:600;margin-inline-start:.5em"


class Piece(NamedTuple):
    """A stretch of a text. If it has a label, `note` gives that and its confidence."""

    text: str
    note: str = ""
    colour: str = ""


def pieces(result: Mapping[str, Any]) -> Iterator[Piece]:
    """Cuts a text at its entities, or at its plain tags. Its classes follow, with no text."""
    text, at = result["text"], 0
    tagged = (token for token in result.get("tokens", ()) if token["tag"] != "O")
    for span in result.get("entities") or tagged:
        yield Piece(text[at : span["start"]])
        yield _marked(span["text"], span.get("label") or span["tag"], span["confidence"])
        at = span["end"]
    yield Piece(text[at:])
    for label in result.get("labels", [result["label"]]) if "scores" in result else ():
        yield Piece("  ")
        yield _marked("", label, result["scores"][label])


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


def _marked(text: str, label: str, confidence: float) -> Piece:
    colour = COLOURS[sum(map(ord, label)) % len(COLOURS)]  # PER, ORG, LOC and MISC all differ
    return Piece(text, f"{label} {confidence:.0%}", colour)
