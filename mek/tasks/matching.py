"""Makes a row of two texts, and marks the words that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mek.runtime.batching import PREFIXES, ModelInput
from mek.text.plain import plain_word
from mek.text.vocabulary import cached_for_words

_UNMATCHED, _SAME_STEM, _SAME_WORD = 1, 2, 3
_STEM = 4


def row_of_two(
    first: Sequence[str], second: Sequence[str], marked: bool, origin: Any = None
) -> ModelInput:
    sides = zip(PREFIXES, (first, second), (second, first), strict=True)
    marks = {f"{prefix}marks": _marks(own, other) for prefix, own, other in sides if marked}
    return ModelInput((first, second), marks, origin)


@cached_for_words(2**15)
def fold(word: str) -> str:
    """Returns the spelling in which words are compared."""
    return plain_word(word).lower()


def _marks(own: Sequence[str], other: Sequence[str]) -> np.ndarray:
    words = set(map(fold, other))
    stems = {word[:_STEM] for word in words}
    return np.fromiter(
        (
            _SAME_WORD if word in words else _SAME_STEM if word[:_STEM] in stems else _UNMATCHED
            for word in map(fold, own)
        ),
        np.int32,
    )
