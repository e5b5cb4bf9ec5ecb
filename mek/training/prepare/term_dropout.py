"""Hides some of a term list's matches in each epoch, so that the model can do without them."""

import itertools
import statistics
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mek.lexicon.matching import Lexicon, Match, term_key
from mek.runtime.token_features import TERM_FEATURES
from mek.text.corpus import Corpus, Example
from mek.text.schemes import spans_from_tags
from mek.text.vocabulary import Vocabulary

_STEEPNESS = 4  # so that a list with two thirds of the rare entities has a fifth of the chance


def hiding_chance(lexicon: Lexicon | None, training: Corpus, most: float) -> float:
    """Returns `most` for a list that has every rare entity of the training data, and else far less.

    Such a list was probably made with that data in view, and will have few of a new text's.
    """
    if not lexicon:
        return 0
    counts = Counter(
        "".join(map(term_key, mention))
        for example in training.examples
        for mention in _mentions(example, str(training.scheme))
    )
    are_listed = [key in lexicon for key, count in counts.items() if count == 1] or [True]
    return most * statistics.fmean(are_listed) ** _STEEPNESS


def _mentions(example: Example, scheme: str) -> list[list[str]]:
    words = example.tokens or []
    if scheme == "plain":
        return [[word] for word in words]
    return [words[start:end] for start, end, _ in spans_from_tags(example.tags or [], scheme)]


class TermDropout:
    """A term that occurs once is hidden with the whole `chance`, and commoner ones less often.

    Args:
        feature_ids: Each text's, with every match marked.
        own: How many of the texts, from the first, count toward a term's occurrences.
    """

    def __init__(
        self,
        feature_ids: Sequence[np.ndarray],
        matches: Sequence[Sequence[Match]],
        own: int,
        chance: float,
    ) -> None:
        self._ids = np.concatenate(feature_ids)
        self._starts = np.cumsum([0, *map(len, feature_ids)])[:-1]
        counts = Counter(one.key for one in itertools.chain(*matches[:own]))
        placed = [
            (at, one) for at, found in zip(self._starts, matches, strict=True) for one in found
        ]
        self._chances = chance / np.sqrt([counts[one.key] or 1 for _, one in placed])
        self._match_of_token = np.full(len(self._ids), len(placed))
        for number, (at, one) in enumerate(placed):
            self._match_of_token[at + one.start : at + one.end] = number

    def feature_ids(self, random: np.random.Generator) -> list[np.ndarray]:
        is_hidden = np.append(random.random(len(self._chances)) < self._chances, False)
        ids = self._ids.copy()
        ids[is_hidden[self._match_of_token], -TERM_FEATURES:] = Vocabulary.UNKNOWN
        return np.split(ids, self._starts[1:])
