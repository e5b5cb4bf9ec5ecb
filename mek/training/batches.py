"""Examples as ids, and padded batches of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mek.runtime.batching import cut_batches
from mek.runtime.features import Features
from mek.runtime.traits import Token, Traits, word_of
from mek.text.vocabulary import Vocabulary
from mek.training.settings import Settings


def spell_vocabulary(features: Features) -> np.ndarray:
    """Returns the character ids of each word id."""
    return np.pad(features.spell(features.vocabulary.words), [(Vocabulary.RESERVED, 0), (0, 0)])


class Examples:
    """Some texts as word ids, with their targets if they are for training.

    Args:
        spellings: From `spell_vocabulary`; None if the model reads no characters.
    """

    def __init__(
        self,
        texts: Sequence[Sequence[Token]],
        vocabulary: Vocabulary,
        spellings: np.ndarray | None,
        traits: Traits | None = None,
        targets: Sequence[Any] = (),
    ) -> None:
        self._ids = [vocabulary.ids(map(word_of, text)) for text in texts]
        self._traits = [traits.ids(text) for text in texts] if traits and traits.count else None
        self._spellings = spellings
        self._word_lengths = None if spellings is None else np.count_nonzero(spellings, axis=1)
        self._targets = targets
        self.lengths = np.array([len(text) for text in texts])

    def inputs(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        words = _stack([self._ids[index] for index in indices])
        inputs = {"words": words}
        if self._spellings is not None and self._word_lengths is not None:
            longest = self._word_lengths[words].max(initial=1)
            inputs["characters"] = self._spellings[words, :longest]
        if self._traits is not None:
            inputs["traits"] = _stack([self._traits[index] for index in indices])
        return inputs

    def targets(self, indices: np.ndarray) -> Any:
        """Returns an array, or one for each of the model's outputs."""
        rows = [self._targets[index] for index in indices]
        if isinstance(rows[0], dict):
            return {name: _stack([row[name] for row in rows]) for name in rows[0]}
        return _stack(rows)

    def epoch(self, number: int, settings: Settings) -> list[np.ndarray]:
        """Returns batches of similar length, in an order that only the seed and epoch decide."""
        grouping = np.random.default_rng([settings.seed, number if settings.rebatch else 0, 0])
        order = np.lexsort((grouping.random(len(self.lengths)), self.lengths))
        batches = cut_batches(order, self.lengths, settings.batch_size, settings.batch_tokens)
        shuffled = np.random.default_rng([settings.seed, number, 1]).permutation(len(batches))
        return [batches[index] for index in shuffled]


def _stack(rows: list[np.ndarray]) -> np.ndarray:
    """Stacks arrays, padding their first axis with zeros to the longest, and at least to 1."""
    if rows[0].ndim == 0:
        return np.stack(rows)
    longest = max(1, *map(len, rows))
    stacked = np.zeros((len(rows), longest, *rows[0].shape[1:]), rows[0].dtype)
    for target, row in zip(stacked, rows, strict=True):
        target[: len(row)] = row
    return stacked
