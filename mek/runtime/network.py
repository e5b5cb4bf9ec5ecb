"""Runs a model's ONNX graphs on tokenised texts."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from mek.runtime import folder as files
from mek.runtime.batching import prediction_batches
from mek.runtime.features import Features
from mek.text.vocabulary import Vocabulary

Result = TypeVar("Result")

_WORDS_SPELT_AT_ONCE = 512
_MAX_THREADS = 8


class Network:
    """Computes tag or class scores. Each distinct word is looked up and spelt once a call."""

    def __init__(self, folder: Path, features: Features, reads_characters: bool) -> None:
        self._features = features
        self._encoder = _open(folder / files.NETWORK)
        self._speller = _open(folder / files.CHARACTER_NETWORK) if reads_characters else None
        self._input_dim = self._encoder.get_inputs()[0].shape[-1]

    def run(
        self,
        texts: Sequence[Sequence[str]],
        finish: Callable[[np.ndarray, np.ndarray, np.ndarray], Result],
    ) -> Iterator[tuple[np.ndarray, Result]]:
        """Yields each batch's indices into `texts`, with `finish(indices, scores, lengths)`.

        A batch has its longest text first. A tagger's scores are `(time, batch, tags)`, and a
        classifier's `(batch, classes)`.
        """
        distinct = Vocabulary(word for text in texts for word in text)
        vectors = self._word_vectors(distinct.words)
        lengths = np.array([len(text) for text in texts], np.int32)

        def run_batch(indices: np.ndarray) -> tuple[np.ndarray, Result]:
            ids = distinct.encode([texts[index] for index in indices])
            inputs = {"vectors": vectors[ids.T], "lengths": lengths[indices]}
            return indices, finish(indices, self._encoder.run(None, inputs)[0], lengths[indices])

        batches = prediction_batches(lengths)
        if len(batches) == 1:
            yield run_batch(batches[0])
            return
        # A batch a core beats a batch split over cores, and overlaps the work done in Python.
        with ThreadPoolExecutor(min(core_count(), _MAX_THREADS)) as pool:
            yield from pool.map(run_batch, batches)

    def _word_vectors(self, words: list[str]) -> np.ndarray:
        """Returns the encoder's input for each id of a `Vocabulary` of `words`."""
        padded = np.zeros((Vocabulary.RESERVED + len(words), self._input_dim), np.float32)
        vectors = padded[Vocabulary.RESERVED :]
        self._features.fill_vectors(words, vectors)
        if self._speller is not None:
            by_length = np.argsort([len(word) for word in words])
            for start in range(0, len(words), _WORDS_SPELT_AT_ONCE):
                group = by_length[start : start + _WORDS_SPELT_AT_ONCE]
                inputs = {"characters": self._features.spell([words[index] for index in group])}
                vectors[group, self._features.dim :] = self._speller.run(None, inputs)[0]
        return padded


def _open(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(
            path.read_bytes(), options, providers=["CPUExecutionProvider"]
        )
    except PermissionError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise files.damaged(path) from error


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
