"""The base of the tasks that read one text, and predict without Keras."""

import abc
import contextlib
import gc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from mek.runtime.batching import ModelInput
from mek.runtime.manifest import Manifest
from mek.runtime.mixing import EncodesTexts
from mek.runtime.network import Network, Scores
from mek.runtime.results import Result, Results
from mek.runtime.splitting import SplitText
from mek.runtime.weights import Weights
from mek.tasks.base import Recipe, Task, Workload
from mek.tasks.settings import DEFAULT_TABLES
from mek.text.corpus import Example, ReadOptions, read_texts
from mek.text.inputs import InputSource

SoftLabels = dict[str, np.ndarray]  # a text's "emissions", its classes' "probabilities", or both

# With the default tables, a recipe adds these for a small model that trains quickly.
NARROW_TABLES: Recipe = {"table_dim": tuple(DEFAULT_TABLES.values()), "equal_rows": (True,)}
SMALL_NETWORK = NARROW_TABLES | {"units": 128, "precompute": 5000}

# Bounds the memory of a call, however many texts it is given.
_TOKENS_AT_ONCE = 100_000


@dataclass(frozen=True)
class TextTask(Task):
    """Makes one row of each example. Every layer of its network needs a runtime operation."""

    settings: ClassVar[Sequence[str]] = (
        "layers",
        "lstm_range",
        "precompute",
        "lstm_bits",
        "context",
        "rehearsal",
    )
    runs_in_keras = False
    needs_offsets: ClassVar[bool] = True

    @classmethod
    def paper(cls, work: Workload) -> Recipe:
        """The settings that all the models of Lester et al. (2020) share."""
        cases = tuple("web" if name.startswith("w2v-30m") else "lower" for name in work.tables)
        return {
            "case": cases or ("lower",),
            "finetune": (True,),
            "missing": "random",
            "rebatch": False,
            "batch_tokens": 2**30,
        }

    @abc.abstractmethod
    def words(self, example: Example) -> list[str]:
        """Returns the words that the model reads in training."""

    def words_to_predict(self, example: Example) -> list[str]:
        """Returns the words that it would read without knowing the example's labels."""
        return self.words(example)

    @abc.abstractmethod
    def target(self, example: Example) -> Any: ...

    def training_pairs(self, example: Example) -> Iterable[tuple[ModelInput, Any]]:
        return [(ModelInput([example.with_features(self.words(example))]), self.target(example))]

    def dev_rows(self, example: Example) -> list[ModelInput]:
        return [ModelInput([example.with_features(self.words_to_predict(example))])]

    # Teaching

    @abc.abstractmethod
    def unlabelled_examples(self, text: Any, longest: int) -> list[Example]:
        """Returns the parts of a raw text that the model reads apart, cut to `longest` tokens."""

    def soft_labels(self, network: Network, examples: Sequence[Example]) -> list[SoftLabels]:
        """Returns what this model, as a teacher, makes of each example."""
        return network.run(list(map(self.words, examples)), self._soft_labels)

    @abc.abstractmethod
    def _soft_labels(self, scores: Scores) -> list[SoftLabels]: ...

    @abc.abstractmethod
    def as_student(self, chain: Any) -> Self:
        """Returns the task whose `target` has the form of its `soft_target`.

        Args:
            chain: The `Chain.to_lists` of the teacher's CRF, if it has one.
        """

    @abc.abstractmethod
    def soft_target(self, labels: SoftLabels) -> Any: ...

    # Prediction

    def open_network(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> Network:
        return Network(folder, manifest, weights, encoders)

    def read_inputs(
        self,
        path: InputSource,
        options: ReadOptions,
        trained: ReadOptions,
        tokenized: bool,
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        return read_texts(path, options, trained)

    def example_input(self) -> Any:
        if features := self.splitter.features:
            return [[word, *features] for word in ("Ana", "left")]
        return "Ana left Rome."

    def _predict(
        self, network: Any, texts: Iterable[Any], tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]:
        split = self.splitter.split if self.needs_offsets else self.splitter.split_without_offsets
        splits = (split(text, tokenized) for text in texts)
        results = Results()
        with _collector_paused():
            for chunk in _chunks(splits, context):
                results += self._predict_chunk(network, chunk, n_best, context)
        return results

    @abc.abstractmethod
    def _predict_chunk(
        self, network: Any, texts: list[SplitText], n_best: int | None, context: bool
    ) -> list[Result]: ...


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses garbage collection, which would rescan the growing results though none has a cycle."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _chunks(texts: Iterable[SplitText], context: bool) -> Iterator[list[SplitText]]:
    chunk, tokens = [], 0
    for text in texts:
        chunk.append(text)
        tokens += len(text.tokens) + 1
        within_a_document = context and text.tokens
        if tokens >= _TOKENS_AT_ONCE * (10 if within_a_document else 1):
            yield chunk
            chunk, tokens = [], 0
    if chunk:
        yield chunk
