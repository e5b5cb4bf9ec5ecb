"""A trained model that both tags a text and classifies it, as for slots and intents."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mek.runtime.classifier import describe_classes
from mek.runtime.evaluation import gold_labels, gold_tags, joint_mistakes, score_joint
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.runtime.tagger import Tagger
from mek.text.corpus import Corpus


class JointModel(Tagger):
    """Gives a tagger's result with a classifier's keys added.

    Attributes:
        classes: The classes of whole texts. `labels` are the entity types or plain tags.
    """

    task = "joint"

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        super().__init__(folder, manifest)
        self.classes: list[str] = manifest["classes"]

    def _empty_result(self, text: SplitText, n_best: int | None) -> Result:
        ((_, probabilities),) = self._network.run([[]], lambda _, outputs, __: outputs[1])
        (classified,) = describe_classes(self.classes, probabilities)
        return Result(super()._empty_result(text, n_best) | classified)

    def _read_outputs(
        self,
        texts: list[SplitText],
        outputs: list[np.ndarray],
        lengths: np.ndarray,
        n_best: int | None,
    ) -> list[Result]:
        results = super()._read_outputs(texts, outputs, lengths, n_best)
        for result, more in zip(results, describe_classes(self.classes, outputs[1]), strict=True):
            result.update(more)
        return results

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        results, tags = self._tag_corpus(corpus)
        gold = gold_tags(corpus, self._tags), gold_labels(corpus.classes_only(), self.classes)
        predicted = tags, [result.label for result in results]
        mistakes = joint_mistakes(corpus.examples, gold, predicted, self._tags.scheme)
        return score_joint(gold, predicted, self._tags.scheme), mistakes
