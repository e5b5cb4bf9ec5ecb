"""What a loaded tagger and a loaded classifier share."""

import abc
import contextlib
import dataclasses
import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from mek.errors import MekError
from mek.runtime import folder as files
from mek.runtime.evaluation import check_errors_file, pass_on_warnings, write_errors
from mek.runtime.features import Features
from mek.runtime.inventory import identity
from mek.runtime.mixing import Reader
from mek.runtime.network import Network
from mek.runtime.results import Result, Results
from mek.runtime.splitting import Splitter, SplitText, Text
from mek.runtime.weights import Weights
from mek.text.corpus import Corpus, ReadOptions, read_corpus

# Bounds the memory of a call, however many texts it is given.
_TOKENS_AT_ONCE = 100_000


class Model(abc.ABC):
    """A trained model, from `mek.load` or `mek.train`.

    Attributes:
        task: "tagger", "classifier" or "joint".
        folder: Where it is stored.
        labels: Its entity types, plain tags or classes.
    """

    task: ClassVar[str]

    def __init__(
        self, folder: Path, manifest: dict[str, Any], weights: Weights, encoders: Sequence[Reader]
    ) -> None:
        self.folder = folder.absolute()
        self._identity = identity(manifest)
        self.labels: list[str] = manifest["labels"]
        self._splitter = Splitter.from_config(manifest["text"])
        self._read_options = ReadOptions(**manifest["reading"])
        self._reads_context = bool(manifest["training"]["settings"]["context"])
        features = Features.open(folder, manifest["features"])
        self._network = Network(folder, features, weights, encoders)

    @property
    def scores(self) -> dict[str, Any]:
        """The scores from training: `"dev"`, and `"test"` if there was a test file."""
        return files.read_json(self.folder / files.SCORES)

    def predict(
        self,
        texts: Iterable[Text],
        *,
        tokenized: bool = False,
        n_best: int | None = None,
        context: bool = False,
    ) -> list[Result]:
        """Returns one result for each text, in order.

        Args:
            texts: Strings, or lists of tokens. If the model was trained with feature columns, each
                token is `(word, *features)`.
            tokenized: Whether to split strings on spaces only.
            n_best: For a tagger, also list this many of the likeliest taggings, under `"n_best"`.
            context: For a tagger trained with context, whether the texts are a document's
                sentences, in order. An empty text ends a document.
        """
        if isinstance(texts, str):
            raise MekError("`texts` must be a list. Received one string: call `predict([text])`.")
        if n_best is not None and self.task == "classifier":
            raise MekError("n_best is for taggers. A classifier's `scores` rank all its labels.")
        if n_best is not None and n_best < 1:
            raise MekError(f"`n_best` must be at least 1. Received: n_best={n_best!r}")
        if context and not self._reads_context:
            raise MekError("this model reads each text alone. For context, train with --context.")
        splits = (self._splitter.split(text, tokenized) for text in texts)
        results = Results()
        with _collector_paused():
            for chunk in _chunks(splits, context):
                results += self._predict(chunk, n_best, context)
        return results

    def evaluate(
        self,
        data: str | os.PathLike[str] | Corpus,
        *,
        errors: str | os.PathLike[str] | None = None,
        context: bool = True,
        **read_options: Any,
    ) -> dict[str, Any]:
        """Scores the model on a labelled file, and returns what `mek evaluate --json` prints.

        Args:
            data: The file. It is read with the columns that training used.
            errors: A file to write the mistakes to, one JSON object for each example that has any.
            context: Whether a tagger trained with context reads sentences with their neighbours.
            **read_options: The reading flags of `mek evaluate`, such as `tag_column`.
        """
        if unknown := set(read_options) - set(vars(self._read_options)):
            raise MekError(f"there is no flag {min(unknown)!r}. `mek evaluate --help` lists them.")
        if not isinstance(data, Corpus):
            options = dataclasses.replace(self._read_options, **read_options)
            data = read_corpus(data, self.task, options, self._splitter.tokenizer)
            pass_on_warnings(data)
        if errors is not None:
            check_errors_file(Path(errors).expanduser())
        if self._reads_context and not context:
            alone = [dataclasses.replace(one, opens_document=True) for one in data.examples]
            data = dataclasses.replace(data, examples=alone)
        scores, mistakes = self._evaluate(data)
        if errors is not None:
            write_errors(Path(errors).expanduser(), mistakes)
        return scores

    @abc.abstractmethod
    def _predict(
        self, texts: list[SplitText], n_best: int | None, context: bool
    ) -> list[Result]: ...

    @abc.abstractmethod
    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        """Returns the scores, and a record of each example with a mistake."""

    def __repr__(self) -> str:
        return f"<mek {self.task} with {len(self.labels)} labels, from {self.folder}>"


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Results hold no cycles, yet Python would search them again and again as they grow."""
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
