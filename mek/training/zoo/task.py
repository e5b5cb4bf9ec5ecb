"""Trains a task of the zoo through its codec."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from mek.runtime.batching import Row
from mek.runtime.splitting import Splitter
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.training.settings import Settings
from mek.training.task import Task
from mek.zoo import CODECS


class ZooTask(Task):
    def __init__(
        self, training: Corpus, splitter: Splitter, known: Sequence[str], settings: Settings
    ) -> None:
        super().__init__(splitter)
        self.labels = sorted({*known, *count_labels(training)})
        self.codec = CODECS[training.task].fit(
            training, splitter, self.labels, dataclasses.asdict(settings)
        )
        self.codec.check(training)
        self.name, self.metric, self.classes = training.task, self.codec.metric, self.codec.classes

    def lessons(self, example: Example) -> Iterable[tuple[Row, Any]]:
        return self.codec.lessons(example)

    def rows(self, example: Example) -> list[Row]:
        return self.codec.rows(self.codec.pose(example))

    def gold(self, corpus: Corpus) -> list[Example]:
        self.codec.check(corpus)
        return corpus.examples

    def score(self, gold: Any, predicted: Sequence[Any]) -> dict[str, Any]:
        outputs = iter(predicted)
        results = self.codec.answer(list(map(self.codec.pose, gold)), lambda _: outputs)
        return self.codec.score(gold, results)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "classes": self.classes, "codec": self.codec.to_config()}
