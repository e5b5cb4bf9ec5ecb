"""Lowers a class's confidence for text unlike the training data, by its share of new words.

A softmax only ranks the classes that it knows, so it can be sure of a text that is of none.
"""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

# Chosen on dev data. Together they leave nine in ten of the training data's own kind untouched.
FREE_WORDS = 2  # counted as known in every text, so that one new word cannot condemn a short one
POWER = 4
_QUANTILE = 0.1
_MOST_USUAL = 0.9  # however uniform the training data, a new text may have a typo or a name

_FEWEST_TEXTS = 50


def is_known(word: str, vocabulary: Container[str]) -> bool:
    return word in vocabulary or word.lower() in vocabulary or word.capitalize() in vocabulary


def known_share(known: Any, total: Any) -> Any:
    return (known + FREE_WORDS) / (total + FREE_WORDS)


def usual_share(texts: Sequence[Sequence[str]]) -> float | None:
    """Returns the share of known words that most new texts of this kind will reach.

    Each text stands in for a new one: its words are known if another text has them.
    """
    distinct = list(dict.fromkeys(tuple(map(str.lower, text)) for text in texts))
    if len(distinct) < _FEWEST_TEXTS:
        return None
    counts = Counter(word for text in distinct for word in set(text))
    shares = [known_share(sum(counts[word] > 1 for word in text), len(text)) for text in distinct]
    return round(min(float(np.quantile(shares, _QUANTILE)), _MOST_USUAL), 4)


def familiarity(
    texts: Sequence[Sequence[str]], vocabulary: Container[str], usual: float
) -> np.ndarray:
    """Returns a factor for each text's logits: 1 if it is familiar, and toward 0 if not."""
    unknown = {word for word in set().union(*texts) if not is_known(word, vocabulary)}
    totals = np.array(list(map(len, texts)))
    known = totals - [sum(map(unknown.__contains__, text)) for text in texts]
    return np.minimum(known_share(known, totals) / usual, 1) ** POWER
