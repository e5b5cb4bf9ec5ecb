"""Runs a model's ONNX graphs on tokenised texts."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from mek.cores import core_count
from mek.runtime import folder as files
from mek.runtime.batching import prediction_batches
from mek.runtime.features import Features
from mek.text.vocabulary import Vocabulary

Result = TypeVar("Result")

_WORDS_AT_ONCE = 512
_MAX_THREADS = 8


class Network:
    """Computes tag or class scores. What depends on a word alone is computed once a call."""

    def __init__(self, folder: Path, features: Features) -> None:
        self._features = features
        self._word_network = _open(folder / files.WORD_NETWORK)
        self._text_network = _open(folder / files.TEXT_NETWORK)
        self._reads_characters = "characters" in (
            port.name for port in self._word_network.get_inputs()
        )
        self._width = self._word_network.get_outputs()[0].shape[-1]

    def run(
        self,
        texts: Sequence[Sequence[Any]],
        finish: Callable[[np.ndarray, list[np.ndarray], np.ndarray], Result],
    ) -> list[tuple[np.ndarray, Result]]:
        """Returns each batch's indices into `texts`, with `finish(indices, outputs, lengths)`.

        A text is a list of `Token`s, and a batch has its longest first. The outputs are the
        `(time, batch, tags)` scores, the `(batch, classes)` probabilities, or both.
        """
        # In order of length, a group of words is spelt with little padding.
        distinct = Vocabulary(sorted(dict.fromkeys(itertools.chain(*texts)), key=len))
        self._features.traits.question(distinct.words)
        words = self._encode_words(distinct.words)
        lengths = np.array([len(text) for text in texts], np.int32)

        def run_batch(indices: np.ndarray) -> tuple[np.ndarray, Result]:
            ids = distinct.encode([texts[index] for index in indices])
            inputs = {"words": words, "ids": ids.T, "lengths": lengths[indices]}
            return indices, finish(indices, self._text_network.run(None, inputs), lengths[indices])

        return _on_all_cores(run_batch, prediction_batches(lengths))

    def _encode_words(self, words: list[str]) -> np.ndarray:
        """Returns the text network's row for each id of a `Vocabulary` of `words`."""
        padded = np.zeros((Vocabulary.RESERVED + len(words), self._width), np.float32)
        rows = padded[Vocabulary.RESERVED :]

        def encode_group(start: int) -> None:
            group = words[start : start + _WORDS_AT_ONCE]
            inputs = self._features.word_inputs(group, self._reads_characters)
            rows[start : start + len(group)] = self._word_network.run(None, inputs)[0]

        _on_all_cores(encode_group, range(0, len(words), _WORDS_AT_ONCE))
        return padded


def _on_all_cores(work: Callable[[Any], Result], parts: Sequence[Any]) -> list[Result]:
    """A part a core beats a part split over cores, and overlaps the work done in Python."""
    if len(parts) <= 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(min(core_count(), _MAX_THREADS)) as pool:
        return list(pool.map(work, parts))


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
