"""Tags a text and classifies it with one model, as for slots and intents."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from mek.confidence.coverage import describe_confidences
from mek.confidence.intervals import bootstrap, share_right
from mek.runtime.manifest import Manifest
from mek.runtime.network import Scores
from mek.runtime.results import Result
from mek.runtime.splitting import Splitter, SplitText
from mek.tasks.base import Evaluation, Predict
from mek.tasks.classifier import Classifier, describe_classes
from mek.tasks.settings import Settings
from mek.tasks.tagger import CRFNetwork, Tagger
from mek.tasks.tagger.scores import (
    blank_unknown,
    explain_tags,
    judge_tags,
    score_known_tags,
    tag_mistakes,
)
from mek.tasks.text_task import SoftLabels
from mek.text.corpus import Corpus, Example
from mek.text.scoring import score_labels

TagsAndClasses = tuple[Sequence[Any], Sequence[str]]


@dataclass(frozen=True)
class Joint(Tagger):
    """Gives a tagger's result with a classifier's keys added."""

    name = "joint"
    summary = "does both, as for slots and intents"
    has_classes = True
    settings = (*Tagger.settings, "class_weights", "dense_units")
    can_use_context = False
    metric = "exact_match"

    classifier: Classifier = field(kw_only=True)

    @property
    def classes(self) -> Sequence[str]:
        return self.classifier.labels

    @classmethod
    def fit_splitter(cls, splitter: Splitter, training: Corpus) -> Splitter:
        """A class belongs to the whole text, so texts are never cut into sentences."""
        return splitter

    @classmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        tagger = Tagger.fit(training, splitter, settings, base)
        known = {"labels": base.get("classes", ())}
        classifier = Classifier.fit(training.classes_only(), splitter, settings, known)
        return cls(
            splitter,
            tagger.labels,
            tagger.scheme,
            is_partial=tagger.is_partial,
            seen=tagger.seen,
            classifier=classifier,
        )

    def target(self, example: Example) -> dict[str, Any]:
        return {"crf": super().target(example), "logits": self.classifier.target(example)}

    def _soft_labels(self, scores: Scores) -> list[SoftLabels]:
        of_tags, of_classes = super()._soft_labels(scores), self.classifier._soft_labels(scores)
        return list(map(operator.or_, of_tags, of_classes))

    def as_student(self, chain: Any) -> Self:
        return replace(super().as_student(chain), classifier=self.classifier.as_student(chain))

    def soft_target(self, labels: SoftLabels) -> dict[str, Any]:
        return {"crf": super().soft_target(labels), "logits": self.classifier.soft_target(labels)}

    def gold(self, corpus: Corpus) -> Any:
        examples, tags = super().gold(corpus)
        return examples, (tags, self.classifier.gold(corpus.classes_only()))

    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        examples, wanted = gold
        tags = self._tags_from_ids(examples, [ids["crf"] for ids in outputs])
        classes = [self.classes[one["logits"].argmax()] for one in outputs]
        return self._score(wanted, (tags, classes))

    def to_manifest(self) -> dict[str, Any]:
        return super().to_manifest() | {"classes": self.classes}

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        splitter = Splitter.from_config(manifest["text"])
        classifier = Classifier(splitter, manifest["classes"])
        labels, seen = manifest["labels"], manifest.get("seen_entities", "")
        return cls(splitter, labels, manifest["scheme"], seen=seen, classifier=classifier)

    def _results(
        self, network: CRFNetwork, texts: list[SplitText], scores: Scores, n_best: int | None
    ) -> list[Result]:
        results = super()._results(network, texts, scores, n_best)
        classes = describe_classes(self.classes, scores.trusted_logits)
        for result, more in zip(results, classes, strict=True):
            result.update(more)
        return results

    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        results, tags = self.tag_corpus(corpus, predict)
        examples, gold = self.gold(corpus)
        predicted = tags, [result.label for result in results]
        judged = judge_tags(examples, gold[0], tags, results, self.scheme)
        scores = self._score(gold, predicted) | {
            **explain_tags(examples, gold[0], tags, self.scheme, self.seen_keys),
            "interval": bootstrap(self.metric, map(share_right, _exact_matches(gold, predicted))),
            "confidence": describe_confidences(judged, precision),
            "classes": self.classifier.score_results(gold[1], results, precision),
        }
        return scores, self._mistakes(examples, gold, predicted)

    def _score(self, gold: TagsAndClasses, predicted: TagsAndClasses) -> dict[str, Any]:
        """Returns a tagger's scores, with a classifier's under `classes`, and `exact_match`."""
        right = _exact_matches(gold, predicted)
        return score_known_tags(gold[0], predicted[0], self.scheme) | {
            "exact_match": sum(right) / len(right),
            "classes": score_labels(gold[1], predicted[1]),
        }

    def _mistakes(
        self, examples: Sequence[Example], gold: TagsAndClasses, predicted: TagsAndClasses
    ) -> Iterator[dict[str, Any]]:
        """Describes each sentence that is tagged or classified wrongly."""
        for one, tags, label, found_tags, found in zip(examples, *gold, *predicted, strict=True):
            mistake = next(
                tag_mistakes([one], [tags], [found_tags], self.scheme, self.seen_keys), {}
            )
            if mistake or label != found:
                both = {"line": one.line, "tokens": one.tokens, "gold": tags}
                labels = {"gold_label": label, "predicted_label": found}
                yield both | {"predicted": found_tags} | mistake | labels


def _exact_matches(gold: TagsAndClasses, predicted: TagsAndClasses) -> list[bool]:
    return [
        operator.eq(*blank_unknown(wanted_tags, found_tags)) and wanted == found
        for wanted_tags, wanted, found_tags, found in zip(*gold, *predicted, strict=True)
    ]
