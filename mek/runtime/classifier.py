"""A trained classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mek.runtime.evaluation import gold_labels
from mek.runtime.model import Model
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.text.corpus import Corpus
from mek.text.scoring import score_labels


class Classifier(Model):
    """Gives a text one label, and every label a probability."""

    task = "classifier"

    def _predict(self, texts: list[SplitText], n_best: int | None) -> list[Result]:
        words = [self._splitter.words_to_classify(text.text, text.tokens) for text in texts]
        probabilities = np.empty((len(texts), len(self.labels)))
        for indices, scores in self._network.run(words, lambda _, scores, __: scores):
            probabilities[indices] = scores
        return [
            Result(
                text=text.text,
                label=self.labels[best],
                confidence=row[best],
                scores=dict(zip(self.labels, row, strict=True)),
            )
            for text, row, best in zip(
                texts, probabilities.tolist(), probabilities.argmax(axis=1).tolist(), strict=True
            )
        ]

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        gold = gold_labels(corpus, self.labels)
        results = self.predict([example.text or "" for example in corpus.examples])
        mistakes = (
            {
                "line": example.line,
                "text": result.text,
                "gold": label,
                "predicted": result.label,
                "confidence": result.confidence,
            }
            for example, label, result in zip(corpus.examples, gold, results, strict=True)
            if label != result.label
        )
        return score_labels(gold, [result.label for result in results]), mistakes
