"""What differs between training a tagger and a classifier, short of the Keras model."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from mek.errors import file_error
from mek.runtime.evaluation import gold_labels, gold_tags, score_known_tags
from mek.runtime.splitting import Splitter
from mek.runtime.tag_set import TagSet
from mek.text.audit import count_labels, line_of_token
from mek.text.corpus import Corpus, Example
from mek.text.cut_tokens import spread_tags, whole_tokens
from mek.text.scoring import score_labels


class Task(abc.ABC):
    """Knows a training corpus's labels, and how to number and score them."""

    name: str
    metric: str  # the dev score that picks the best epoch
    labels: list[str]

    def __init__(self, training: Corpus, splitter: Splitter) -> None:
        self.splitter = splitter

    @abc.abstractmethod
    def words(self, example: Example) -> list[str]:
        """Returns the words that the model reads."""

    def words_to_predict(self, example: Example) -> list[str]:
        """Returns the words that it would read without knowing the example's labels."""
        return self.words(example)

    @abc.abstractmethod
    def target(self, example: Example) -> np.ndarray:
        """Returns what the loss compares a training example with; time, if any, is axis 0."""

    @abc.abstractmethod
    def gold(self, corpus: Corpus) -> list[Any]:
        """Returns a corpus's labels for `score`, and refuses those of another kind."""

    @abc.abstractmethod
    def score(self, gold: Sequence[Any], predicted_ids: Sequence[np.ndarray]) -> dict[str, Any]:
        """Scores each example's predicted ids, which may run on into padding."""

    def check_targets(self, training: Corpus) -> None:  # noqa: B027
        """Refuses labels that the model could never give. This may import TensorFlow."""

    def describe(self) -> dict[str, Any]:
        """Returns the task's part of the model's manifest."""
        return {"task": self.name, "labels": self.labels, "text": self.splitter.to_config()}


class Tagging(Task):
    name = "tagger"

    def __init__(self, training: Corpus, splitter: Splitter) -> None:
        super().__init__(training, splitter)
        self.tags = TagSet(count_labels(training), str(training.scheme))
        self._is_partial = any(example.unknown for example in training.examples)
        self.labels = self.tags.labels
        self.metric = "accuracy" if self.tags.scheme == "plain" else "f1"
        if len(self.tags.names) < 2:
            raise file_error(
                training.path,
                "every token has the same tag, so there is nothing to learn",
                "If the tags are in another column, set --tag_column",
            )

    def words(self, example: Example) -> list[str]:
        return example.tokens or []

    def words_to_predict(self, example: Example) -> list[str]:
        return whole_tokens(example)

    def target(self, example: Example) -> np.ndarray:
        if self._is_partial:
            return self.tags.allowed(example.tags or [], example.unknown)
        return np.array(self.tags.encode(example.tags or []), np.int32)

    def gold(self, corpus: Corpus) -> list[Any]:
        return list(zip(corpus.examples, gold_tags(corpus, self.tags), strict=True))

    def score(self, gold: Sequence[Any], predicted_ids: Sequence[np.ndarray]) -> dict[str, Any]:
        scheme, predicted = self.tags.scheme, []
        for (example, _), ids in zip(gold, predicted_ids, strict=True):
            tags, _ = self.tags.decode(ids[: len(whole_tokens(example))].tolist())
            predicted.append(spread_tags(example, tags, scheme))
        return score_known_tags([tags for _, tags in gold], predicted, scheme)

    def check_targets(self, training: Corpus) -> None:
        from mek.crf.constraints import build_constraints
        from mek.crf.gold_paths import forbidden_paths

        # The reader has named any slips in fully labelled sentences, and `encode` mends them.
        partial = [example for example in training.examples if example.unknown]
        constraints = build_constraints(self.tags.names, self.tags.learnt_scheme)
        targets = [self.target(example) for example in partial]
        for sentence, token, problem in forbidden_paths(constraints, self.tags.names, targets):
            raise file_error(
                training.path,
                f"no tags for the unknown tokens make this sentence valid: {problem}",
                "Correct the tags, or mark more of them as unknown",
                line_of_token(training, partial[sentence], token),
            )

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "scheme": self.tags.scheme}


class Classifying(Task):
    name = "classifier"
    metric = "accuracy"

    def __init__(self, training: Corpus, splitter: Splitter) -> None:
        super().__init__(training, splitter)
        self.labels = sorted({example.label or "" for example in training.examples})
        self._ids = {label: index for index, label in enumerate(self.labels)}
        if len(self.labels) < 2:
            raise file_error(
                training.path,
                "every text has the same class, so there is nothing to learn",
                "Add texts of another class, or set --label_column",
            )

    def words(self, example: Example) -> list[str]:
        text = example.text or ""
        return self.splitter.words_to_classify(text, self.splitter.tokenizer.split(text))

    def target(self, example: Example) -> np.ndarray:
        return np.array(self._ids[example.label or ""], np.int32)

    def gold(self, corpus: Corpus) -> list[Any]:
        return gold_labels(corpus, self.labels)

    def score(self, gold: Sequence[Any], predicted_ids: Sequence[np.ndarray]) -> dict[str, Any]:
        return score_labels(gold, [self.labels[int(index)] for index in predicted_ids])


TASKS: dict[str, type[Task]] = {Tagging.name: Tagging, Classifying.name: Classifying}
