"""What differs between the tasks in training, short of the Keras model."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any

from mek.runtime.batching import Row
from mek.runtime.splitting import Splitter
from mek.text.corpus import Corpus, Example


class Task(abc.ABC):
    """Knows a training corpus's labels, and how to number and score them."""

    name: str
    metric: str  # the dev score that picks the best epoch
    labels: list[str]
    classes: Sequence[str] = ()  # the names of the model's logits

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter

    @abc.abstractmethod
    def lessons(self, example: Example) -> Iterable[tuple[Row, Any]]:
        """Gives the rows to learn from, each with an array for the loss, or one for each output."""

    @abc.abstractmethod
    def rows(self, example: Example) -> list[Row]:
        """Returns the rows that prediction would make, without knowing the example's labels."""

    @abc.abstractmethod
    def gold(self, corpus: Corpus) -> Any:
        """Returns a corpus's labels for `score`, and refuses those of another kind."""

    @abc.abstractmethod
    def score(self, gold: Any, predicted: Sequence[Any], /) -> dict[str, Any]:
        """Scores what the model gave for each of `rows`, which may run on into padding."""

    def check_targets(self, training: Corpus) -> None:  # noqa: B027
        """Refuses labels that the model could never give. This may import TensorFlow."""

    def describe(self) -> dict[str, Any]:
        """Returns the task's part of the model's manifest."""
        return {"task": self.name, "labels": self.labels, "text": self.splitter.to_config()}
