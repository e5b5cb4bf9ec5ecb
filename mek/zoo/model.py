"""A trained model of the zoo."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mek.errors import MekError
from mek.runtime.features import Features
from mek.runtime.mixing import Reader
from mek.runtime.model import Model
from mek.runtime.results import Result, Results
from mek.runtime.weights import Weights
from mek.text.corpus import Corpus
from mek.zoo import CODECS
from mek.zoo.network import KerasNetwork


class ZooModel(Model):
    """Its task's codec says what it takes and gives. docs/zoo.md has the forms."""

    def __init__(
        self, folder: Path, manifest: dict[str, Any], weights: Weights, encoders: Sequence[Reader]
    ) -> None:
        super().__init__(folder, manifest, weights, encoders)
        self._codec = CODECS[self.task](self._splitter, self.labels, **manifest["codec"])
        features = Features.open(folder, manifest["features"])
        self._network = KerasNetwork(folder, features, weights, encoders)

    def _results(
        self, texts: Iterable[Any], tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]:
        if n_best is not None:
            raise MekError(f"n_best is for taggers, not for {self.task}.")
        items = [self._codec.parse(text, tokenized) for text in texts]
        return Results(self._codec.answer(items, self._network.run))

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        self._codec.check(corpus)
        scores, results = self._codec.evaluate(corpus.examples, self._network.run)
        return scores, (
            {"line": example.line, **mistake}
            for example, result in zip(corpus.examples, results, strict=True)
            if (mistake := self._codec.mistake(example, result))
        )
