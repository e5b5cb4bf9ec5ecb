"""The word and character n-grams that a linear classifier reads."""

import itertools
from collections.abc import Sequence

from mek.text.vocabulary import cached_for_words

CHARACTERS = "CHARS:"  # starts a character n-gram
START, END = "START", "END"  # pair with a text's first and last words
CAPITALS = "CAPITALS"  # a text has it if a word is in capitals

RUN_LENGTHS = (3, 4)  # of character n-grams
LONGEST_WORD = 64  # characters of a word that give n-grams


def text_ngrams(words: Sequence[str]) -> set[str]:
    """Returns a text's distinct words, pairs of words, and character n-grams within words.

    All are in lower case, so the markers in capitals cannot be mistaken for text.

    >>> sorted(text_ngrams(["Hi"]))
    ['CHARS: hi', 'CHARS: hi ', 'CHARS:hi ', 'START hi', 'hi', 'hi END']
    """
    return word_pairs(words).union(*map(word_ngrams, set(words)))


def word_pairs(words: Sequence[str]) -> set[str]:
    marked = [START, *map(str.lower, words), END] if words else []
    return set(map(" ".join, itertools.pairwise(marked)))


def is_word_pair(ngram: str) -> bool:
    return " " in ngram and not ngram.startswith(CHARACTERS)


@cached_for_words(2**14)
def word_ngrams(word: str) -> tuple[str, ...]:
    padded = f" {word.lower()[:LONGEST_WORD]} "
    runs = [
        CHARACTERS + padded[at : at + n] for n in RUN_LENGTHS for at in range(len(padded) - n + 1)
    ]
    return word.lower(), *runs, *[CAPITALS] * word.isupper()
