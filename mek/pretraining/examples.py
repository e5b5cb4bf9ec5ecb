"""Batches for the language model and the translator."""

import abc
from typing import Any

import numpy as np

from mek.contextual import characters
from mek.pretraining.sentences import BOUNDARY, Sentences
from mek.runtime.batching import cut_batches
from mek.text.vocabulary import Vocabulary
from mek.vectors.alignment import Lookup

_MOST_HELD_OUT = 500
_SCORED_AT_ONCE = 512  # tokens, each of which gets a score for every word


class Part(abc.ABC):
    """Some of a text's sentences, whose words are to be predicted."""

    def __init__(self, text: Sentences, chosen: np.ndarray, vocabulary: Vocabulary) -> None:
        self.chosen, self._text, self._classes = chosen, text, text.classes(vocabulary)
        self.predictions = int(text.lengths[chosen].sum()) + len(chosen)  # each end counts too

    @abc.abstractmethod
    def inputs(self, indices: np.ndarray) -> Any: ...

    def targets(self, indices: np.ndarray) -> np.ndarray:
        return self._classes[self._text.ids(indices)]

    def batches(self, size: int, tokens: int, random: np.random.Generator) -> list[np.ndarray]:
        """Returns sentences of like length together. There are as many batches every time."""
        lengths = self._text.lengths
        order = self.chosen[np.lexsort((random.random(len(self.chosen)), lengths[self.chosen]))]
        batches = cut_batches(order, lengths, size, tokens)
        return [batches[at] for at in random.permutation(len(batches))]

    def scoring_batches(self) -> list[np.ndarray]:
        return self.batches(_SCORED_AT_ONCE, _SCORED_AT_ONCE, np.random.default_rng(0))

    def unigram_perplexity(self, log_unigram: np.ndarray) -> float:
        total = len(self.chosen) * float(log_unigram[BOUNDARY])
        for classes in map(self.targets, self.scoring_batches()):
            total += log_unigram[classes[classes != BOUNDARY]].sum(dtype=np.float64)
        return float(np.exp(-total / self.predictions))


class SpeltPart(Part):
    def __init__(self, text: Sentences, chosen: np.ndarray, vocabulary: Vocabulary) -> None:
        super().__init__(text, chosen, vocabulary)
        self._spellings = np.pad(characters.spell(text.words[1:]), [(1, 0), (0, 0)])

    def inputs(self, indices: np.ndarray) -> np.ndarray:
        return self._spellings[self._text.ids(indices)]


class ParallelPart(Part):
    """Its `text` holds the translations of `source`."""

    def __init__(
        self,
        source: Sentences,
        text: Sentences,
        chosen: np.ndarray,
        vocabulary: Vocabulary,
        lookup: Lookup,
    ) -> None:
        super().__init__(text, chosen, vocabulary)
        self._source, self._lookup = source, lookup

    def inputs(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        ids = self._source.ids(indices)
        distinct, places = np.unique(ids, return_inverse=True)
        rows, _ = self._lookup.rows([self._source.words[at] for at in distinct.tolist()])
        return {"vectors": rows[places.reshape(ids.shape)], "mask": ids > 0}


def hold_out(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the places of the sentences to train on, and of a few for dev."""
    size = min(_MOST_HELD_OUT, max(1, count // 10))
    dev = np.random.default_rng(seed).choice(count, size, replace=False)
    return np.delete(np.arange(count), dev), np.sort(dev)
