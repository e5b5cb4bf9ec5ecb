"""A trained model that both tags a text and classifies it, as for slots and intents."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mek.runtime.classifier import describe_classes
from mek.runtime.evaluation import gold_labels, gold_tags, joint_mistakes, score_joint
from mek.runtime.mixing import Reader
from mek.runtime.network import Scores
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.runtime.tagger import Tagger
from mek.runtime.weights import Weights
from mek.text.corpus import Corpus


class JointModel(Tagger):
    """Gives a tagger's result with a classifier's keys added.

    Attributes:
        classes: The classes of whole texts. `labels` are the entity types or plain tags.
    """

    def __init__(
        self, folder: Path, manifest: dict[str, Any], weights: Weights, encoders: Sequence[Reader]
    ) -> None:
        super().__init__(folder, manifest, weights, encoders)
        self.classes: list[str] = manifest["classes"]

    def _read_scores(
        self, texts: list[SplitText], scores: Scores, n_best: int | None
    ) -> list[Result]:
        results = super()._read_scores(texts, scores, n_best)
        for result, more in zip(
            results, describe_classes(self.classes, scores.logits), strict=True
        ):
            result.update(more)
        return results

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        results, tags = self._tag_corpus(corpus)
        gold = gold_tags(corpus, self._tags), gold_labels(corpus.classes_only(), self.classes)
        predicted = tags, [result.label for result in results]
        mistakes = joint_mistakes(corpus.examples, gold, predicted, self._tags.scheme)
        return score_joint(gold, predicted, self._tags.scheme), mistakes
