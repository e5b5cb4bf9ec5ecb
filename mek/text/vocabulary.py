"""Ids for words, and for characters."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from mek.text.plain import plain_word

Found = TypeVar("Found")

_LONGEST_CACHED = 24  # characters
_PADDING_NAMES = {"", "[pad]", "<pad>"}
_UNKNOWN_NAMES = {"[unk]", "<unk>"}


class Vocabulary:
    """Numbers words in the order they first appear. Id 0 is padding, and id 1 any other word.

    Example:
        >>> Vocabulary(["the", "cat", "the"]).encode([["the", "dog"], ["cat"]]).tolist()
        [[2, 1], [3, 0]]

    Args:
        words: The words of the training data.
        unseen: Further words, which training will not see. They get only pretrained rows.
        exact: If not, a word is read in its plain spelling, and else in any case that has an id.
    """

    PADDING = 0
    UNKNOWN = 1
    RESERVED = 2

    def __init__(
        self, words: Iterable[str], unseen: Iterable[str] = (), *, exact: bool = True
    ) -> None:
        distinct = dict.fromkeys(words if exact else map(plain_word, words))
        self.seen_count, self.exact = len(distinct), exact
        self.words = list(distinct | dict.fromkeys(unseen))
        self._ids: dict[Hashable, int] = {
            word: index for index, word in enumerate(self.words, self.RESERVED)
        }

    def __len__(self) -> int:
        return self.RESERVED + len(self.words)

    def __iter__(self) -> Iterator[str]:
        """Gives the entry at each id, named as Keras's `TextVectorization` names them."""
        return iter(["", "[UNK]", *self.words])

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    @property
    def find(self) -> Callable[[str], int | None]:
        """A quick function that gives the id of a word in exactly that spelling, if it has one."""
        return self._ids.get

    def ids(self, words: Iterable[Any]) -> np.ndarray:
        """Returns one id for each word."""
        if not self.exact:
            return np.fromiter(map(self._nearest_id, words), np.int32)
        return np.fromiter(map(self._ids.get, words, itertools.repeat(self.UNKNOWN)), np.int32)

    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Returns `(sentences, longest)` ids, padded on the right and at least one wide."""
        lengths = np.fromiter(map(len, sentences), int, len(sentences))
        ids = np.zeros((len(sentences), lengths.max(initial=1)), np.int32)
        real = np.arange(ids.shape[1]) < lengths[:, None]
        ids[real] = self.ids(itertools.chain.from_iterable(sentences))
        return ids

    def _nearest_id(self, word: str) -> int:
        word = plain_word(word)
        found = self._ids.get(word) or self._ids.get(word.lower())
        return found or self._ids_by_lower_case.get(word.lower(), self.UNKNOWN)

    @functools.cached_property
    def _ids_by_lower_case(self) -> dict[str, int]:
        """Maps a lower-cased word to the id of its first spelling with capitals."""
        return {
            word.lower(): self._ids[word] for word in reversed(self.words) if not word.islower()
        }


def reserved_ids(entries: Sequence[str]) -> tuple[bool, int]:
    """Tells from their usual names whether id 0 is padding, and how many ids precede the words."""
    padded = bool(entries) and entries[0].lower() in _PADDING_NAMES
    has_unknown = len(entries) > padded and entries[padded].lower() in _UNKNOWN_NAMES
    return padded, padded + has_unknown


def cached_for_words(count: int) -> Callable[[Callable[[str], Found]], Callable[[str], Found]]:
    """An `lru_cache` that leaves out long strings, so that its size has a bound."""

    def decorate(function: Callable[[str], Found]) -> Callable[[str], Found]:
        cached = functools.lru_cache(count)(function)
        return lambda word: cached(word) if len(word) <= _LONGEST_CACHED else function(word)

    return decorate
