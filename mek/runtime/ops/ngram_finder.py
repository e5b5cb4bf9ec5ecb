"""Finds the ids of texts' n-grams, without making each word's n-grams again at every use."""

import array
from collections.abc import Collection, Sequence

import numpy as np

from mek.runtime.ops.id_lists import IdLists
from mek.text.ngrams import word_ngrams, word_pairs
from mek.text.vocabulary import Vocabulary, cached_for_words

_WORDS_KEPT = 2**15
_NEGATIVE = -(2**63)


class NgramFinder:
    """Finds what `text_ngrams` gives. Threads may share it."""

    def __init__(self, ngrams: Vocabulary) -> None:
        self._ngrams = ngrams
        self._of_word = cached_for_words(_WORDS_KEPT)(lambda one: _keys(word_ngrams(one), ngrams))

    def __call__(self, texts: Sequence[Sequence[str]]) -> tuple[IdLists, np.ndarray]:
        """Returns each text's known n-grams in order of id, and its number of n-grams in all."""
        known, counts = [], []
        for words in texts:
            parts = _keys(word_pairs(words), self._ngrams), *map(self._of_word, set(words))
            keys = np.sort(np.frombuffer(b"".join(parts), np.int64))
            distinct = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
            known.append(distinct[distinct.searchsorted(0) :].astype(np.int32))
            counts.append(len(distinct))
        return IdLists.of(known), np.array(counts)


def _keys(ngrams: Collection[str], known: Vocabulary) -> bytes:
    """An unknown n-gram is only counted, so a negative hash can stand for its id."""
    ids = zip(known.ids(ngrams).tolist(), ngrams, strict=True)
    keys = [hash(one) | _NEGATIVE if id_ == Vocabulary.UNKNOWN else id_ for id_, one in ids]
    return array.array("q", keys).tobytes()
