"""The spaCy component `mek`. spaCy finds it by entry point, so it needs no import."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans, minibatch

from mek.errors import MekError
from mek.loading import load, reload_unsaved
from mek.runtime.model import Model
from mek.runtime.results import Result

_FOLDER = "model"


class MekComponent:
    """Fills `doc.ents` and `doc.spans[spans_key]`, each token's `tag_`, or `doc.cats`."""

    def __init__(
        self, model: str | None, threshold: float, spans_key: str, overwrite: bool
    ) -> None:
        self._source = model
        self.model: Model | None = None  # no property, since spaCy probes this name in `add_pipe`
        self.threshold, self.spans_key, self.overwrite = threshold, spans_key, overwrite

    @property
    def _opened(self) -> Model:
        """It opens on first use, since a saved pipeline has a copy and may lack the source."""
        if self.model is None:
            if not self._source:
                raise MekError('name a model: nlp.add_pipe("mek", config={"model": "DIR"}).')
            self.model = load(self._source)
        return self.model

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.model.labels + self.model.classes)) if self.model else ()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        layout = self._opened._task.layout
        if not any(layout):
            raise MekError(
                f"the component is for taggers and classifiers, not {self._opened.task}."
            )
        for docs in minibatch(stream, batch_size):
            if layout.has_spans or layout.has_plain_tags:
                self._tag(docs)
            else:
                # From the text, since it learnt from its own tokens and labels none of spaCy's.
                results = self._opened.predict([doc.text for doc in docs])
                for doc, result in zip(docs, results, strict=True):
                    doc.cats.update(result.scores)
            yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self._opened.save(Path(path) / _FOLDER)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.model = load(Path(path) / _FOLDER)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({k: v.tobytes() for k, v in self._opened._contents.items()})

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        files = srsly.msgpack_loads(content)
        self.model = reload_unsaved({k: np.frombuffer(v, np.uint8) for k, v in files.items()})
        return self

    def _tag(self, docs: list[Doc]) -> None:
        task = self._opened._task
        parts = [self._sentences(doc) for doc in docs]
        texts = [[t.text for t in sentence] for own in parts for sentence in (*own, [])]
        results = iter(
            self._opened.predict(texts, context=task.reads_context, threshold=self.threshold)
        )
        for doc, sentences in zip(docs, parts, strict=True):
            *own, of_nothing = (next(results) for _ in range(len(sentences) + 1))
            pairs = list(zip(sentences, own, strict=True))
            if task.layout.has_spans:
                self._add_entities(doc, [one for pair in pairs for one in _entities(doc, *pair)])
            for tokens, result in pairs if task.layout.has_plain_tags else ():
                for token, found in zip(tokens, result.tokens, strict=True):
                    token.tag_ = found.tag or ""
            doc.cats.update((own or [of_nothing])[0].get("scores", {}))

    def _sentences(self, doc: Doc) -> list[list[Any]]:
        """Cuts a doc where mek would cut its text. White space is no token to mek."""
        if not (tokens := [token for token in doc if not token.text.isspace()]):
            return []
        if self._opened.classes:  # a class belongs to the whole text
            return [tokens]
        starts, ends = [t.idx for t in tokens], [t.idx + len(t) for t in tokens]
        sentences, paragraphs = self._opened._task.splitter.cut(doc.text, starts, ends)
        edges = sorted({0, *sentences, *paragraphs, len(tokens)})
        return [tokens[first:stop] for first, stop in zip(edges, edges[1:], strict=False)]

    def _add_entities(self, doc: Doc, scored: list[tuple[Span, float]]) -> None:
        """`doc.spans` gets them all. In `doc.ents`, one cannot overlap another component's."""
        ours, scores = [span for span, _ in scored], [score for _, score in scored]
        doc.spans[self.spans_key] = SpanGroup(doc, attrs={"scores": scores}, spans=ours)
        first, second = (ours, doc.ents) if self.overwrite else (doc.ents, ours)
        taken = {token.i for span in first for token in span}
        free = [span for span in second if taken.isdisjoint(range(span.start, span.end))]
        doc.ents = filter_spans([*first, *free])


def _entities(doc: Doc, tokens: list[Any], result: Result) -> Iterator[tuple[Span, float]]:
    pairs = list(zip(tokens, result.tokens, strict=True))
    firsts, lasts = ({found[edge]: token.i for token, found in pairs} for edge in ("start", "end"))
    for one in result.entities:
        yield Span(doc, firsts[one.start], lasts[one.end] + 1, one.label), one.confidence


@Language.factory(
    "mek",
    default_config={"model": None, "threshold": 0.0, "spans_key": "mek", "overwrite": False},
    assigns=["doc.ents", "doc.spans", "doc.cats", "token.tag"],
)
def make_component(
    nlp: Language, name: str, model: str | None, threshold: float, spans_key: str, overwrite: bool
) -> MekComponent:
    return MekComponent(model, threshold, spans_key, overwrite)
