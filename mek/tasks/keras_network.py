"""Runs a saved Keras network on rows. NumPy computes the token vectors, so any word works."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.devices import random_state_restored, start_keras
from mek.runtime import folder as files
from mek.runtime.batching import (
    PREFIXES,
    ModelInput,
    on_all_cores,
    prediction_batches,
    stack_named,
    unstack,
)
from mek.runtime.features import Features
from mek.runtime.mixing import EncodesTexts, Mixer
from mek.runtime.token_vectors import TokenVectors
from mek.runtime.weights import Weights

_TOKENS_AT_ONCE = 20_000
_WORDS_AT_ONCE = 1000


class KerasNetwork:
    """Starts when it first has a row to run. Threads may share it.

    mek's own networks run in ONNX Runtime, and any other in Keras.
    """

    def __init__(
        self, folder: Path, features: Features, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> None:
        self._path = folder / files.NETWORK
        self._vectors, self._mixer = TokenVectors(features, weights), Mixer(encoders, weights)
        self._features = features
        self._lock = threading.Lock()
        self._built: Callable[..., Any] | None = None

    def run(self, rows: Iterable[ModelInput]) -> Iterator[Any]:
        """Yields each row's output, in order, and holds only a few batches at once."""
        chunk, tokens = [], 0
        for row in rows:
            chunk.append(row)
            tokens += 1 + sum(map(len, row.texts))
            if tokens >= _TOKENS_AT_ONCE:
                yield from self._run_chunk(chunk)
                chunk, tokens = [], 0
        yield from self._run_chunk(chunk) if chunk else ()

    def _run_chunk(self, rows: list[ModelInput]) -> list[Any]:
        network, outputs = self._network(), [None] * len(rows)
        read = self._read({tuple(text) for row in rows for text in row.texts})

        def inputs(row: ModelInput) -> dict[str, np.ndarray]:
            sides = zip(PREFIXES, map(tuple, row.texts), strict=False)
            own = {prefix + name: one for prefix, text in sides for name, one in read[text].items()}
            return own | dict(row.extras)

        def run_batch(batch: np.ndarray) -> None:
            given = network(stack_named([inputs(rows[at]) for at in batch]))
            for at, output in zip(batch.tolist(), unstack(given), strict=True):
                outputs[at] = output

        lengths = np.array([max(map(len, row.texts)) for row in rows])
        list(on_all_cores(run_batch, prediction_batches(lengths)))
        return outputs

    def _read(self, distinct: set[tuple]) -> dict[tuple, dict[str, np.ndarray]]:
        """Returns the network's inputs for each text."""
        written = sorted(distinct)
        texts = list(map(self._features.read, written))
        tokens = list(itertools.chain(*texts))
        words = sorted(dict.fromkeys(tokens or [""]), key=len)
        starts = range(0, len(words), _WORDS_AT_ONCE)
        table = np.vstack([self._vectors(words[at : at + _WORDS_AT_ONCE]) for at in starts])
        row_of = {word: row for row, word in enumerate(words)}
        mixes = self._mixer(texts) if self._mixer.places else {}
        static = table[np.fromiter(map(row_of.get, tokens), int)]
        arrays = {
            "words": np.ones(len(tokens), np.int32),
            "input_vectors": np.hstack([static, mixes["input"]]) if "input" in mixes else static,
        } | ({"output_vectors": mixes["output"]} if "output" in mixes else {})
        edges = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
        return {
            text: {name: array[start:end] for name, array in arrays.items()}
            for text, (start, end) in zip(written, edges, strict=True)
        }

    def _network(self) -> Callable[..., Any]:
        with self._lock:
            if self._built is None:
                self._built = self._load()
            return self._built

    def _load(self) -> Callable[..., Any]:
        from mek.graphs.saved_network import SavedNetwork

        if (saved := SavedNetwork.open(self._path)) is None:
            return self._load_in_keras()
        try:
            return saved.start()
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise files.damaged(self._path) from error

    @random_state_restored()
    def _load_in_keras(self) -> Callable[..., Any]:
        start_keras()
        from mek.models.keras_file import load_keras_model
        from mek.models.running import traced

        model = load_keras_model(self._path)
        return traced(lambda inputs: model(inputs, training=False), model.input)
