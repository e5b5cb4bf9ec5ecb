"""Finds the ids of texts' n-grams, without making each word's n-grams again at every use."""

import array
import itertools
from collections.abc import Iterable, Sequence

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
        of_word = {word: self._of_word(word) for word in set().union(*texts)}
        parts = [
            b"".join([_keys(word_pairs(words), self._ngrams), *map(of_word.__getitem__, words)])
            for words in texts
        ]
        keys = np.frombuffer(bytearray().join(parts), np.int64)
        found = IdLists(keys, np.array(list(map(len, parts))) // keys.itemsize)
        is_new, edges = np.ones(len(keys) + 1, bool), found.edges
        for start, end in itertools.pairwise(edges.tolist()):
            keys[start:end].sort()
        is_new[1:-1], is_new[edges] = keys[1:] != keys[:-1], True
        distinct = found.where(is_new[:-1])
        ids, counts = distinct.where(distinct.ids >= 0)
        return IdLists(ids.astype(np.int32), counts), distinct.counts


def _keys(ngrams: Iterable[str], known: Vocabulary) -> bytes:
    """An unknown n-gram is only counted, so a negative hash can stand for its id."""
    find = known.find
    return array.array("q", [find(one) or hash(one) | _NEGATIVE for one in ngrams]).tobytes()
