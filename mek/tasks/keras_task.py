"""The base of the tasks whose network is any Keras model."""

import abc
import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from mek.runtime.batching import ModelInput
from mek.runtime.features import Features
from mek.runtime.manifest import Manifest
from mek.runtime.mixing import EncodesTexts
from mek.runtime.results import Result, Results
from mek.runtime.splitting import Splitter, SplitText
from mek.runtime.weights import Weights
from mek.tasks.base import Evaluation, Predict, Recipe, Task, Workload
from mek.tasks.inputs import ParsingTask
from mek.tasks.keras_network import KerasNetwork
from mek.tasks.settings import Settings
from mek.text.audit import count_labels
from mek.text.corpus import Corpus

Run = Callable[[Iterable[ModelInput]], Iterator[Any]]  # yields each row's output, with its padding


@dataclass(frozen=True)
class KerasTask(ParsingTask):
    """Turns an input into an item, the item into rows, and the rows' outputs into a result.

    A long item may make a row for each window.
    A subclass's own fields are stored with the model. One named as a setting gets its value.
    """

    runs_in_keras = True

    @classmethod
    def fast(cls, work: Workload) -> Recipe:
        shared = {"table_std": (0.4,), "locked_dropout": True, "weight_decay": 0.05}
        return super().fast(work) | shared

    @classmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        labels = sorted({*base.get("labels", ()), *count_labels(training)})
        values = vars(settings) | cls.fields_from_data(training, settings)
        task = cls(splitter, labels, **{name: values[name] for name in cls._own_fields()})
        task.check(training)
        return task

    @classmethod
    def fields_from_data(cls, training: Corpus, settings: Settings) -> dict[str, Any]:
        """Returns the values of the fields that depend on the training data."""
        return {}

    @classmethod
    def _own_fields(cls) -> dict[str, Any]:
        """Returns the type of each field that the subclass adds."""
        own = dataclasses.fields(cls)[len(dataclasses.fields(Task)) :]
        return {field.name: field.type for field in own}

    def check(self, corpus: Corpus) -> None:
        """Raises an error for a corpus that the model cannot be scored on."""

    @abc.abstractmethod
    def input_of(self, example: Any) -> Any:
        """Returns the item of a labelled example."""

    @abc.abstractmethod
    def rows(self, item: Any) -> list[ModelInput]: ...

    @abc.abstractmethod
    def result(self, item: Any, outputs: Iterable[tuple[ModelInput, Any]]) -> Result: ...

    @abc.abstractmethod
    def score(self, examples: Sequence[Any], results: Sequence[Result]) -> dict[str, Any]: ...

    @abc.abstractmethod
    def mistake(self, example: Any, result: Result) -> dict[str, Any] | None:
        """Describes a wrong result, with the keys `gold` and `predicted` among others."""

    def answer(self, items: Sequence[Any], run: Run) -> list[Result]:
        """Returns each item's result. Outputs are streamed, so few are in memory at once."""
        ours, theirs = itertools.tee(map(self.rows, items))
        outputs = run(itertools.chain.from_iterable(theirs))
        return [
            self.result(item, zip(rows, outputs, strict=False))
            for item, rows in zip(items, ours, strict=True)
        ]

    def answer_and_score(
        self, examples: Sequence[Any], run: Run
    ) -> tuple[dict[str, Any], list[Result]]:
        results = self.answer(list(map(self.input_of, examples)), run)
        return self.score(examples, results), results

    def dev_rows(self, example: Any) -> list[ModelInput]:
        return self.rows(self.input_of(example))

    def gold(self, corpus: Corpus) -> list[Any]:
        self.check(corpus)
        return corpus.examples

    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        remaining = iter(outputs)
        return self.score(gold, self.answer(list(map(self.input_of, gold)), lambda _: remaining))

    def to_manifest(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in self._own_fields()}
        return super().to_manifest() | {"classes": self.classes, "codec": own}

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        stored = msgspec.defstruct("Fields", cls._own_fields().items(), forbid_unknown_fields=True)
        own = msgspec.structs.asdict(manifest.convert("codec", stored))
        return cls(Splitter.from_config(manifest["text"]), manifest["labels"], **own)

    def open_network(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> KerasNetwork:
        return KerasNetwork(folder, Features.open(folder, manifest["features"]), weights, encoders)

    def _predict(
        self, network: Any, texts: Iterable[Any], tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]:
        return Results(self.answer([self.parse(text, tokenized) for text in texts], network.run))

    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        scores, results = self.answer_and_score(self.gold(corpus), network.run)
        return scores, (
            {"line": example.line, **mistake}
            for example, result in zip(corpus.examples, results, strict=True)
            if (mistake := self.mistake(example, result))
        )


def tokens_at(text: SplitText, start: int, end: int) -> tuple[int, int]:
    """Returns the first token that these characters touch, and the one after the last."""
    return bisect.bisect_right(text.ends, start), bisect.bisect_left(text.starts, end)


def describe_span(text: SplitText, first: int, stop: int, **more: Any) -> Result:
    """Returns the text and character offsets of the tokens from `first` up to `stop`."""
    start, end = text.starts[first], text.ends[stop - 1]
    return Result(text=text.text[start:end], start=start, end=end, **more)
