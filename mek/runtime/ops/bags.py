"""Turns texts into what a linear classifier reads: their n-grams and their mean vectors."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mek.runtime import folder as files
from mek.runtime.batching import runs_of_texts
from mek.runtime.features import Features
from mek.runtime.mixing import EncodesTexts
from mek.runtime.ops.id_lists import IdLists
from mek.runtime.ops.linear import Bags, Linear
from mek.runtime.ops.ngram_finder import NgramFinder
from mek.runtime.weights import Weights
from mek.text.vocabulary import Vocabulary
from mek.vectors.pooling import sum_rows

_WORDS_AT_ONCE = 8192
_ENCODED_AT_ONCE = 20_000  # tokens
_LONGEST_ENCODED = 512  # tokens; sentence encoders learn from shorter texts


@dataclass(frozen=True)
class BagMaker:
    """Makes `Bags` of texts that `Features.read` gave. `encoders` has each with its layer count."""

    ngrams: Vocabulary
    features: Features
    encoders: Sequence[tuple[EncodesTexts, int]] = ()

    @classmethod
    def open(
        cls,
        folder: Path,
        manifest: Mapping[str, Any],
        features: Features,
        weights: Weights,
        encoders: Sequence[EncodesTexts],
    ) -> Self:
        """Reads the n-grams, and checks that they and the tables fit the operations."""
        ngrams = Vocabulary(files.read_json(folder / files.NGRAMS))
        for one in (one for one in weights.operations if isinstance(one, Linear)):
            of_tables = one.widths[: len(one.widths) - len(encoders)]
            if (of_tables, len(weights[one.name]["ngram_kernel"])) != (
                features.widths,
                len(ngrams),
            ):
                raise weights.misfit(f"`{one.name}` is for other tables or n-grams")
        layers = [encoder["layers"] for encoder in manifest.get("encoders", ())]
        return cls(ngrams, features, list(zip(encoders, layers, strict=True)))

    @functools.cached_property
    def _find_ngrams(self) -> NgramFinder:
        return NgramFinder(self.ngrams)

    def __call__(self, texts: Sequence[Sequence[Any]]) -> Bags:
        known, counts = self._find_ngrams(texts)
        encoded = (_mean_states(texts, *encoder) for encoder in self.encoders)
        return Bags(
            known,
            np.maximum(counts, 1).astype(np.float32) ** -0.5,
            np.hstack([mean_rows(texts, self.features), *encoded]),
        )


def mean_rows(texts: Sequence[Sequence[str]], features: Features) -> np.ndarray:
    tokens = list(itertools.chain.from_iterable(texts))
    distinct = Vocabulary(tokens)
    words = IdLists(distinct.ids(tokens), np.array(list(map(len, texts)), np.int64))
    sums = np.zeros((len(texts), sum(features.widths)), np.float32)
    for start in range(0, len(distinct.words), _WORDS_AT_ONCE):
        rows = features.vectors(distinct.words[start : start + _WORDS_AT_ONCE])
        own = IdLists(words.ids - (Vocabulary.RESERVED + start), words.counts)
        if len(rows) < len(distinct.words):
            own = own.where((own.ids >= 0) & (own.ids < len(rows)))
        sums += sum_rows(rows, *own)
    return sums / np.maximum(words.counts, 1).astype(np.float32)[:, None]


def _mean_states(texts: Sequence[Sequence[str]], encoder: EncodesTexts, layers: int) -> np.ndarray:
    texts = [text[:_LONGEST_ENCODED] for text in texts]
    return np.stack(
        [
            states[:, -layers:].sum(axis=(0, 1), dtype=np.float32) / max(len(states) * layers, 1)
            for run in runs_of_texts(list(map(len, texts)), _ENCODED_AT_ONCE)
            for states in encoder.encode(texts[run])
        ]
    )
