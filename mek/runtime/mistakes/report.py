"""One HTML page of a model's errors. It loads nothing, and runs no script but its own."""

import base64
import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from mek.errors import file_error
from mek.io.files import replacing_file
from mek.runtime.results import mark_spans, to_html
from mek.text.schemes import OUTSIDE
from mek.text.tokenizer.unspaced import join_tokens

_START = '<!doctype html>\n<html lang="en" data-mek="report">\n'
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_MOST_ERRORS, _MOST_LABELS = 5000, 40
_TOKENS_AROUND, _MOST_CHARACTERS = 30, 1000


class _Entry(NamedTuple):
    kind: str
    gold: str
    predicted: str
    body: Callable[[], str]  # makes its HTML, which only the shown ones need
    novelty: str = ""


def check_report_file(path: Path) -> None:
    """Refuses to overwrite anything but an earlier report."""
    if path.is_dir():
        raise file_error(path, "is a folder", "Give --report a file, such as errors.html")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_START)) not in (b"", _START.encode()):
                raise file_error(path, "holds something else", "Choose a new file for --report")


def write_report(
    path: Path, title: str, scores: Mapping[str, Any], mistakes: Sequence[Mapping[str, Any]]
) -> None:
    entries = [(_place(one), entry) for one in mistakes for entry in _entries(one)]
    shown, kinds = entries[:_MOST_ERRORS], Counter(entry.kind for _, entry in entries)
    labels = sorted({label for _, one in shown for label in (one.gold, one.predicted)})
    novelties = sorted({one.novelty for _, one in shown} - {""})
    script, style = (
        (resources.files("mek.runtime.mistakes") / name).read_text("utf-8")
        for name in ("report.js", "report.css")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_POLICY}; script-src 'sha256-{digest}'"
    rest = f"<p>Only the first {_MOST_ERRORS:,} of {len(entries):,} are listed.</p>"
    page = f"""{_START}<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Errors on {escape(title)}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<h1>Errors on {escape(title)}</h1>
<p>{_summary(scores, kinds)}</p>
{_matrix(scores.get("confusion", {}))}
<h2>The errors</h2>
<form>
{_choice("kind", "Kind", kinds)}
{_choice("gold", "Gold label", labels)}
{_choice("predicted", "Predicted label", labels)}
{_choice("novelty", "Entity", novelties) if novelties else ""}
<label>Text <input name="text" type="search"></label>
<button type="reset">Show all</button>
</form>
<p role="status"></p>{rest * (len(shown) < len(entries))}
<ol>{"".join(itertools.starmap(_item, shown))}</ol>
<script>{script}</script>
</html>
"""
    with replacing_file(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _entries(mistake: Mapping[str, Any]) -> Iterator[_Entry]:
    tokens, sides = mistake.get("tokens"), (mistake["gold"], mistake["predicted"])
    if tokens is None:
        yield _class_entry(mistake["text"], *sides)
        return
    for error in mistake.get("errors", ()):
        novelty = {True: "seen in training", False: "new"}.get(error.get("seen"), "")
        yield _span_entry(error["kind"], tokens, error["gold"], error["predicted"], novelty)
    for at, tags in enumerate(zip(*sides, strict=True) if "errors" not in mistake else ()):
        if tags[0] not in (None, tags[1]):
            spans = ({"label": tag, "tokens": (at, at + 1)} for tag in tags)
            yield _span_entry("wrong_tag", tokens, next(spans), next(spans), "")
    if mistake.get("gold_label") != mistake.get("predicted_label"):
        yield _class_entry(
            join_tokens(tokens)[0], mistake["gold_label"], mistake["predicted_label"]
        )


def _class_entry(text: str, *sides: Any) -> _Entry:
    gold, predicted = (one if isinstance(one, str) else ", ".join(one) or "none" for one in sides)
    shortened = text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
    return _Entry("wrong class", gold, predicted, lambda: f'<p dir="auto">{escape(shortened)}</p>')


def _span_entry(
    kind: str, tokens: Sequence[str], gold: Any, predicted: Any, novelty: str
) -> _Entry:
    labels = [one["label"] if one else OUTSIDE for one in (gold, predicted)]
    body = functools.partial(_highlighted, tokens, gold, predicted)
    return _Entry(kind.replace("_", " "), labels[0], labels[1], body, novelty)


def _highlighted(tokens: Sequence[str], gold: Any, predicted: Any) -> str:
    edges = [edge for one in (gold, predicted) if one for edge in one["tokens"]]
    first = max(0, min(edges) - _TOKENS_AROUND)
    text, starts, ends = join_tokens(tokens[first : max(edges) + _TOKENS_AROUND])
    rows = []
    for side, one in (("Gold", gold), ("Predicted", predicted)):
        if one:
            start, stop = (at - first for at in one["tokens"])
            marked = mark_spans(
                text, [(one["label"], {"start": starts[start], "end": ends[stop - 1]})]
            )
            rows.append(f"<dt>{side}</dt><dd>{to_html(marked)}</dd>")
    return f"<dl>{''.join(rows)}</dl>"


def _place(mistake: Mapping[str, Any]) -> str:
    within = f"row {mistake['row']}" if "row" in mistake else f"line {mistake['line']}"
    return f"{mistake['file']}, {within}" if "file" in mistake else within


def _item(place: str, entry: _Entry) -> str:
    names = ("kind", "gold", "predicted", "novelty")
    data = "".join(f' data-{name}="{escape(getattr(entry, name))}"' for name in names)
    notes = " · ".join(filter(None, [f"{entry.gold} → {entry.predicted}", entry.novelty, place]))
    return f"<li{data}><header><b>{entry.kind}</b> {escape(notes)}</header>{entry.body()}</li>\n"


def _summary(scores: Mapping[str, Any], kinds: Counter[str]) -> str:
    names = ("precision", "recall", "f1") if "errors" in scores else ("accuracy",)
    figures = ", ".join(f"{name.replace('f1', 'F1')} {100 * scores[name]:.1f}" for name in names)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()) or "none"
    summary = f"{scores['examples']:,} examples: {figures}. Errors: {counts}."
    if "seen" in scores:
        seen, new = (f"{100 * scores[name]['f1']:.1f}" for name in ("seen", "new"))
        summary += f" F1 is {seen} on entities that were seen in training, and {new} on new ones."
    return summary


def _choice(name: str, title: str, values: Iterable[str]) -> str:
    options = "".join(f'<option value="{escape(one)}">{escape(one)}</option>' for one in values)
    select = f'<select name="{name}"><option value="">any</option>{options}</select>'
    return f"<label>{title} {select}</label>"


def _matrix(confusion: Mapping[str, Mapping[str, int]]) -> str:
    """Shows the labels that are most often confused. A wrong cell's button filters the errors."""
    wrong: Counter[str] = Counter()
    for gold, row in confusion.items():
        for found, count in row.items():
            wrong.update(dict.fromkeys((gold, found), count * (gold != found)))
    if not (labels := sorted(label for label, _ in wrong.most_common(_MOST_LABELS))):
        return ""

    def cell(gold: str, found: str) -> str:
        if not (count := confusion.get(gold, {}).get(found)) or gold == found:
            return f"<td>{count or ''}</td>"
        data = f'data-gold="{escape(gold)}" data-predicted="{escape(found)}"'
        return f"<td><button {data}>{count}</button></td>"

    head = "".join(f'<th scope="col">{escape(label)}</th>' for label in labels)
    rows = "".join(
        f'<tr><th scope="row">{escape(gold)}</th>{"".join(cell(gold, one) for one in labels)}</tr>'
        for gold in labels
    )
    some = f" These are the {_MOST_LABELS} most confused." * (len(wrong) > _MOST_LABELS)
    return (
        f"<h2>Confusion matrix</h2><p>Rows are gold labels, and columns predicted ones.{some}</p>"
        f'<div class="matrix"><table><tr><td></td>{head}</tr>{rows}</table></div>'
    )
