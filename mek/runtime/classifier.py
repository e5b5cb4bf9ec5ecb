"""A trained classifier."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mek.errors import file_error
from mek.runtime.dense import softmax
from mek.runtime.evaluation import gold_label_sets, gold_labels
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.runtime.text_model import TextModel
from mek.text.corpus import Corpus
from mek.text.scoring import score_label_sets, score_labels

LABEL_THRESHOLD = 0.5


class Classifier(TextModel):
    """Gives a text its likeliest label, and every label a probability.

    If it was trained with `multi_label`, a result also lists the `labels` that are likelier than
    not, the likeliest first.
    """

    def _predict(self, texts: list[SplitText], n_best: int | None, context: bool) -> list[Result]:
        words = [self._splitter.words_to_classify(text.text, text.tokens) for text in texts]
        is_multi_label = bool(self._read_options.multi_label)
        described = self._network.run(
            words, lambda scores: describe_classes(self.labels, scores.logits, is_multi_label)
        )
        results = [
            Result(text=text.text, **classes)
            for text, classes in zip(texts, described, strict=True)
        ]
        for result in results if is_multi_label else ():
            likely = (label for label in self.labels if result.scores[label] > LABEL_THRESHOLD)
            result["labels"] = sorted(likely, key=result.scores.get, reverse=True)
        return results

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        is_multi_label = bool(self._read_options.multi_label)
        if not is_multi_label and corpus.examples[0].label is None:
            raise file_error(
                corpus.path, "the model gives each text one class", "Leave --multi_label out"
            )
        gold: list[Any] = (gold_label_sets if is_multi_label else gold_labels)(corpus, self.labels)
        results = self.predict([example.text or "" for example in corpus.examples])
        predicted: list[Any] = [
            sorted(one.labels) if is_multi_label else one.label for one in results
        ]
        mistakes = (
            {
                "line": example.line,
                "text": result.text,
                "gold": wanted,
                "predicted": found,
                "confidence": result.confidence,
            }
            for example, wanted, found, result in zip(
                corpus.examples, gold, predicted, results, strict=True
            )
            if wanted != found
        )
        return (score_label_sets if is_multi_label else score_labels)(gold, predicted), mistakes


def describe_classes(
    labels: Sequence[str], logits: Any, multi_label: bool = False
) -> list[dict[str, Any]]:
    """Returns the `label`, `confidence` and `scores` of each text."""
    logits = np.asarray(logits, np.float64)
    probabilities = np.exp(-np.logaddexp(0, -logits)) if multi_label else softmax(logits)
    rows = zip(probabilities.tolist(), probabilities.argmax(axis=1).tolist(), strict=True)
    return [
        {
            "label": labels[best],
            "confidence": row[best],
            "scores": dict(zip(labels, row, strict=True)),
        }
        for row, best in rows
    ]
