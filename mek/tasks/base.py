"""The class that every task extends. Training, loading and the commands use only this interface."""

import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from mek.errors import MekError
from mek.runtime.batching import ModelInput
from mek.runtime.manifest import Manifest
from mek.runtime.mixing import EncodesTexts
from mek.runtime.results import Result
from mek.runtime.splitting import Splitter
from mek.runtime.weights import Weights
from mek.tasks.settings import Settings
from mek.text.corpus import Corpus, ReadOptions
from mek.text.inputs import InputSource
from mek.text.parsing.fields import TEXT_NAMES, WORD_NAMES
from mek.text.tokenizer import Tokenizer
from mek.text.writers.layout import Layout

Recipe = dict[str, Any]  # values for `Settings`
Predict = Callable[..., list[Result]]  # `Model.predict`
Evaluation = tuple[dict[str, Any], Iterable[dict[str, Any]]]  # scores, and the wrong examples


@dataclass(frozen=True)
class Workload:
    """The size and kind of the training data, from which a recipe chooses its settings."""

    task: str
    examples: int
    tokens: int
    plain_tags: bool
    tables: Sequence[str]
    encoder: str | None  # if the user chose one
    has_documents: bool = False
    encoders: Sequence[str] = ()  # the kind of each contextual source
    trains_further: bool = False
    adds_labels: bool = False  # to those of the model that is trained further
    network_share: float = 1.0  # of that model's logits, if it is a blend
    has_default_tables: bool = False  # the user named none, so a recipe may narrow them

    def batch_size(self, most: int) -> int:
        """Returns a smaller batch size for little data, so that there are enough steps."""
        return min(max(8, self.examples // 60), most)

    def epochs(self, usual: int, at_tokens: int, least: int, most: int) -> int:
        """Returns `usual` for data of `at_tokens` tokens, and more epochs for less data."""
        return max(least, min(round(usual * (at_tokens / max(self.tokens, 1)) ** 0.3), most))


@dataclass(frozen=True)
class Task(abc.ABC):
    """How a task's data is read, learnt, predicted and scored. An instance has one model's labels.

    Extend `KerasTask`, whose network can be any Keras model, or `TextTask`, whose network runs in
    NumPy. Each implements most of the abstract methods.

    Attributes:
        name: Its key in the table of tasks.
        summary: Its line in `mek train --help`.
        has_tags: Whether an example has a tag for each token.
        has_overlaps: Whether its entities may overlap.
        has_classes: Whether a whole example has a class, or several.
        reader: A module with `read(source)` and the reading `OPTIONS` that it uses. With None, the
            task reads the formats of taggers and classifiers.
        default_tokenizer: Used when the training data has no tokens to fit one to.
        input_names: The texts of one input, each with the column names that it may have.
        settings: The `per_task` settings that apply to it.
        nonzero_settings: Those of them that must not be 0.
        architectures: The values that `--encoder` may have.
        can_use_context: Whether it can be trained to read neighbouring sentences.
        sentence_encoder: What the best recipe tries beside the default tables, in a linear model.
        takes_lexicon: Whether it can consult a term list.
        teachers: The contextual sources that its default teacher tries, each with how many blocks
            to run. It has none if it cannot be taught.
        runs_in_keras: Whether prediction needs Keras.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    has_tags: ClassVar[bool] = False
    has_overlaps: ClassVar[bool] = False
    has_classes: ClassVar[bool] = False
    reader: ClassVar[Any] = None
    default_tokenizer: ClassVar[Tokenizer] = Tokenizer()
    input_names: ClassVar[Mapping[str, Sequence[str]]] = {"text": (*TEXT_NAMES, *WORD_NAMES)}
    settings: ClassVar[Sequence[str]] = ()
    nonzero_settings: ClassVar[Sequence[str]] = ()
    architectures: ClassVar[Sequence[str]] = ("bilstm",)
    can_use_context: ClassVar[bool] = False
    sentence_encoder: ClassVar[str | None] = None
    takes_lexicon: ClassVar[bool] = False
    teachers: ClassVar[dict[str, int]] = {}
    runs_in_keras: ClassVar[bool]

    splitter: Splitter
    labels: list[str]

    @property
    def classes(self) -> Sequence[str]:
        """The names of the network's logits."""
        return self.labels

    @property
    def metric(self) -> str:
        """The dev score that picks the best epoch."""
        return "f1"

    @property
    def reads_context(self) -> bool:
        """Whether this model was trained to read neighbouring sentences."""
        return False

    @property
    def layout(self) -> Layout:
        """What its results hold, for thresholds and for formats other than JSON."""
        return Layout()

    # Recipes

    @classmethod
    def fast(cls, work: Workload) -> Recipe:
        """Adam with a cosine decay. Subclasses add the sizes and the number of epochs."""
        schedule = {"schedule": "cosine", "warmup": 0.04, "clip_norm": 5.0}
        return schedule | {"lower_copies": 0.15, "upper_copies": 0.15}

    @classmethod
    def best(cls, work: Workload) -> Recipe:
        """`fast`, with whatever else raised dev scores."""
        return cls.fast(work)

    @classmethod
    def paper(cls, work: Workload) -> Recipe:
        """The published settings, if the task has any."""
        return cls.fast(work)

    @classmethod
    def needs_no_network(cls, training: Corpus) -> bool:
        """Whether the data is so little that a network would add nothing to a sentence encoder."""
        return False

    # Training

    @classmethod  # noqa: B027
    def check_files(cls, parts: Sequence[Corpus]) -> None:
        """Raises an error if these files cannot be joined into one corpus."""

    @classmethod
    def fit_splitter(cls, splitter: Splitter, training: Corpus) -> Splitter:
        """Adapts to the training data how texts are split."""
        return splitter

    @classmethod
    @abc.abstractmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        """Takes the labels from the data, and from `base`: the manifest of `--start_from`."""

    def check_targets(self, training: Corpus) -> None:  # noqa: B027
        """Raises an error for labels that the model could never give. It may import Keras."""

    @abc.abstractmethod
    def training_pairs(self, example: Any) -> Iterable[tuple[ModelInput, Any]]:
        """Returns the rows to learn from, each with its target: an array, or one per output."""

    @abc.abstractmethod
    def dev_rows(self, example: Any) -> list[ModelInput]:
        """Returns the rows that prediction would make of an example, without its labels."""

    @abc.abstractmethod
    def gold(self, corpus: Corpus) -> Any:
        """Returns a corpus's labels for `score_outputs`. Labels of another kind are an error."""

    @abc.abstractmethod
    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        """Scores what `TaskBuilder.decode` gave for each of `dev_rows`. Outputs may be padded."""

    # The model folder

    def to_manifest(self) -> dict[str, Any]:
        """Returns the task's keys of the manifest."""
        return {"task": self.name, "labels": self.labels, "text": self.splitter.to_config()}

    @classmethod
    @abc.abstractmethod
    def from_manifest(cls, manifest: Manifest) -> Self: ...

    @abc.abstractmethod
    def open_network(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> Any:
        """Returns the `network` that `predict` and `evaluate` take."""

    # Prediction

    @abc.abstractmethod
    def read_inputs(
        self,
        path: InputSource,
        options: ReadOptions,
        trained: ReadOptions,
        tokenized: bool,
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Yields each input of a file, or of standard input, with its row's other fields."""

    @abc.abstractmethod
    def example_input(self) -> Any:
        """Returns an input of the form that the model takes, for the server's page."""

    @property
    def lazily(self) -> Self:
        """The same task, whose results make their `tokens` only when those are read."""
        return self

    def predict(
        self, network: Any, texts: Iterable[Any], tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]:
        """Checks the arguments of `Model.predict`, and returns its results."""
        if isinstance(texts, str | dict):
            one = "string" if isinstance(texts, str) else "dict"
            raise MekError(f"`texts` must be a list. Received one {one}: call `predict([text])`.")
        if context and not self.reads_context:
            raise MekError("this model reads each text alone. For context, train with --context.")
        if n_best is not None and not self.has_tags:
            hint = " A result's `scores` rank all its labels." * self.has_classes
            raise MekError(f"n_best is for taggers, not for {self.name}.{hint}")
        if n_best is not None and n_best < 1:
            raise MekError(f"`n_best` must be at least 1. Received: n_best={n_best!r}")
        return self._predict(network, texts, tokenized, n_best, context)

    @abc.abstractmethod
    def _predict(
        self, network: Any, texts: Iterable[Any], tokenized: bool, n_best: int | None, context: bool
    ) -> list[Result]: ...

    @abc.abstractmethod
    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        """Returns a loaded model's scores, and a record of each example that it gets wrong.

        A task that measures its confidences finds the threshold that gives this precision.
        """

    def explain(self, network: Any, text: Any, label: str | None, top: int) -> dict[str, Any]:
        raise MekError(f"only a classifier can show its words' weights, not a {self.name} model.")

    def top_words(self, network: Any, label: str | None, top: int) -> dict[str, Any]:
        return self.explain(network, "", label, top)
