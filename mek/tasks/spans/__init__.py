"""Finds entities that may nest or overlap, with a CRF for each level on one biLSTM.

The first level has the longest entities that do not overlap, the next has those of the rest, and so
on. Flat data thus gives a tagger.
"""

import dataclasses
import functools
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mek.confidence.coverage import describe_confidences
from mek.confidence.intervals import bootstrap, pooled_f1
from mek.errors import MekError, MekWarning, file_error
from mek.runtime.evaluation import found_entities
from mek.runtime.manifest import Manifest
from mek.runtime.network import Scores, inner_chains
from mek.runtime.results import Result
from mek.runtime.splitting import Splitter, SplitText
from mek.tasks.base import Evaluation, Predict
from mek.tasks.settings import Settings
from mek.tasks.spans.decoding import choose_entities
from mek.tasks.spans.scores import score_spans
from mek.tasks.tagger import CRFNetwork, Tagger
from mek.tasks.tagger.entities import Compared, explain_errors
from mek.tasks.tagger.results import entities_by_text, keep_within_paragraphs, results_of_path
from mek.tasks.tagger.scores import score_known_tags
from mek.text.corpus import Corpus, Example
from mek.text.parsing.nesting import entities_of, in_levels
from mek.text.schemes import spans_from_tags, tags_from_spans
from mek.text.writers.layout import Layout

_MOST_LEVELS = 6
_LEAST_SHARE = 0.005  # of the entities; a CRF would learn nothing from a level with fewer


@dataclass(frozen=True)
class Spans(Tagger):
    """A result's `entities` are those of all levels, and its tags mark the outer ones."""

    name = "spans"
    summary = "finds entities that may nest or overlap"
    has_overlaps = True
    can_use_context = False
    teachers: ClassVar[dict[str, int]] = {}

    inner_levels: int = 0

    @property
    def layout(self) -> Layout:
        return Layout(has_spans=True, inner_levels=self.inner_levels)

    @functools.cached_property
    def outputs(self) -> list[str]:
        """The names of the CRF layers, from the outermost."""
        return [f"crf{level or ''}" for level in range(1 + self.inner_levels)]

    @classmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        if training.scheme == "plain":
            raise file_error(training.path, "its tags mark no entities", "Train a tagger")
        sizes: Counter[int] = Counter()
        for example in training.examples:
            sizes.update(dict(enumerate(map(len, in_levels(example.inner)))))
        total = sum(len(entities_of(one, str(training.scheme))) for one in training.examples)
        levels = sum(sizes[at] >= _LEAST_SHARE * total > 0 for at in range(_MOST_LEVELS - 1))
        levels = len(inner_chains(base)) if base else levels
        if lost := sum(size for level, size in sizes.items() if level >= levels):
            message = (
                f"{lost:,} of {total:,} entities lie too deep to learn, below level {levels + 1}."
            )
            warnings.warn(f"{training.path}: {message}", MekWarning, stacklevel=2)
        task = super().fit(training, splitter, settings, base)
        return dataclasses.replace(task, inner_levels=levels)

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        task = super().from_manifest(manifest)
        return dataclasses.replace(task, inner_levels=len(inner_chains(manifest)))

    def by_level(self, example: Example) -> list[Example]:
        """Returns a copy for each of `outputs`, whose tags mark that level's entities."""
        levels = itertools.islice(
            itertools.chain(in_levels(example.inner), itertools.repeat(())), self.inner_levels
        )
        length = len(example.tokens or ())
        tags = (tags_from_spans(spans, length, self.scheme) for spans in levels)
        return [example, *(dataclasses.replace(example, tags=one) for one in tags)]

    def target(self, example: Example) -> dict[str, Any]:
        return dict(zip(self.outputs, map(super().target, self.by_level(example)), strict=True))

    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        examples, tags = gold
        levels = [self._tags_from_ids(examples, [one[n] for one in outputs]) for n in self.outputs]
        found = [
            {span for own in by_level for span in spans_from_tags(own, self.scheme)}
            for by_level in zip(*levels, strict=True)
        ]
        return self._score(list(map(self._compare, examples, tags, found)), tags, levels[0])

    def _predict(
        self, network: Any, texts: Any, tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]:
        if n_best and self.inner_levels:
            raise MekError("n_best ranks the taggings of one level, and this model has several.")
        return super()._predict(network, texts, tokenized, n_best, context)

    def _results(
        self, network: CRFNetwork, texts: list[SplitText], scores: Scores, n_best: int | None
    ) -> list[Result]:
        if not self.inner_levels:
            return super()._results(network, texts, scores, n_best)
        edges, levels = scores.edges, []
        chains = network.chain, *network.inner_chains
        for chain, emissions in zip(chains, (scores.emissions, *scores.inner), strict=True):
            assert emissions is not None
            keep_within_paragraphs(self.tags, texts, edges, emissions)
            levels.append(chain.posterior(emissions, edges))
        found, outer = choose_entities(self.tags, levels)
        firsts, stops = np.array([span[:2] for span in found], int).reshape(-1, 2).T
        labels, chances = [span.label for span in found], np.array([*found.values()])
        entities = entities_by_text(texts, edges, firsts, stops, labels, chances)
        path = self.tags.path_of(outer, edges[-1])
        return results_of_path(self.tags, texts, edges, path, levels[0], entities, self.is_lazy)

    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        (examples, gold), (results, tags) = self.gold(corpus), self.tag_corpus(corpus, predict)
        confidences = list(map(found_entities, results, examples))
        compared = list(map(self._compare, examples, gold, confidences))
        judged = (
            (own[span], span in one.gold)
            for one, own in zip(compared, confidences, strict=True)
            for span in one.predicted
        )
        scores = self._score(compared, gold, tags) | explain_errors(compared, self.seen_keys)
        scores["interval"] = bootstrap("f1", (pooled_f1(*one[1:]) for one in compared))
        scores["confidence"] = describe_confidences(judged, precision)
        return scores, self._mistakes(compared, gold, tags)

    def _compare(self, example: Example, tags: Sequence[str | None], found: Any) -> Compared:
        """An entity on tokens whose tags are unknown is neither right nor wrong."""
        gold = {*spans_from_tags([tag or "O" for tag in tags], self.scheme), *example.inner}
        judged = {one for one in found if example.unknown.isdisjoint(range(one.start, one.end))}
        return Compared(example, gold, judged)

    def _score(self, compared: Sequence[Compared], gold: Any, tags: Any) -> dict[str, Any]:
        accuracy = score_known_tags(gold, tags, self.scheme)["accuracy"]
        return {"examples": len(compared), "accuracy": accuracy} | score_spans(compared)

    def _mistakes(self, compared: Sequence[Compared], *tags: Any) -> Iterator[dict[str, Any]]:
        for one, gold, predicted in zip(compared, *tags, strict=True):
            if one.gold != one.predicted:
                place = {"line": one.example.line, "tokens": one.example.tokens}
                yield place | {"gold": gold, "predicted": predicted} | one.describe(self.seen_keys)
