"""What a probe learns from: the words of a tagged corpus, or the texts of a classified one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mek.text.corpus import Corpus, Example
from mek.text.shapes import word_shape
from mek.text.tokenizer import Tokenizer

_MOST_CASES = 20_000
_MOST_TARGETS = 400
_MOST_TRUSTED_COUNT = 50
_SPELLING_FEATURES = 200
_BESIDE = 0.5  # what the tag of the token before or after counts for, against a word's own

Target = tuple[str, str]  # whose label it is, and the label


class Cases(NamedTuple):
    """Each array has a row for each of the `names`, which are words or texts.

    Attributes:
        targets: The share of its occurrences that have each label.
        spelling: What a model knows of it with no table. A classifier, which reads no characters,
            knows nothing.
        blocks: What each table says of it.
    """

    names: list[str]
    weights: np.ndarray
    targets: np.ndarray
    spelling: np.ndarray
    blocks: Sequence[np.ndarray]


def word_cases(corpus: Corpus) -> tuple[Cases, np.ndarray]:
    """Returns the commonest words, as yet with no tables, and how often each occurs.

    A word that is held out is new to the probe, so merely telling words apart gains nothing.
    """
    seen: Counter[str] = Counter()
    pairs: defaultdict[Target, Counter[str]] = defaultdict(Counter)
    tokenizer = Tokenizer()
    for example in corpus.examples:
        known = _words(example, tokenizer)
        seen.update(known.values())
        for target, word in _labelled_words(example, known):
            pairs[target][word] += 1
    words = [word for word, _ in seen.most_common(_MOST_CASES)]
    counts = np.array([seen[word] for word in words], np.float32)
    commonest = sorted(pairs, key=lambda target: -pairs[target].total())[:_MOST_TARGETS]
    targets = np.zeros((len(words), len(commonest)), np.float32)
    row_of = {word: row for row, word in enumerate(words)}
    for column, target in enumerate(commonest):
        worth = _BESIDE if target[0] in ("before", "after") else 1
        for word in pairs[target].keys() & row_of.keys():
            targets[row_of[word], column] = worth * pairs[target][word]
    weights = np.sqrt(np.minimum(counts, _MOST_TRUSTED_COUNT))
    spelling = _spelling(words) if corpus.has_tags else np.zeros((len(words), 0), np.float32)
    return Cases(words, weights, targets / counts[:, None], spelling, ()), counts


def text_cases(corpus: Corpus, words: list[str], blocks: Sequence[np.ndarray]) -> Cases:
    """A classifier learns much from which words it sees, so here telling them apart does count."""
    examples = corpus.examples[:: math.ceil(len(corpus.examples) / _MOST_CASES)]
    tokenizer, row_of = Tokenizer(), {word: row for row, word in enumerate(words)}
    pooled = [np.zeros((len(examples), block.shape[1]), np.float32) for block in blocks]
    for at, example in enumerate(examples):
        if rows := [row_of[word] for word in _words(example, tokenizer).values() if word in row_of]:
            for sums, block in zip(pooled, blocks, strict=True):
                sums[at] = block[rows].sum(axis=0) / math.sqrt(len(rows))
    classes = Counter(label for one in examples for label in one.classes).most_common(_MOST_TARGETS)
    targets = np.array([[name in one.classes for name, _ in classes] for one in examples], "f4")
    names = [one.text or " ".join(one.tokens or ()) for one in examples]
    nothing = np.zeros((len(examples), 0), np.float32)
    return Cases(names, np.ones(len(examples), np.float32), targets, nothing, pooled)


def _words(example: Example, tokenizer: Tokenizer) -> dict[int, str]:
    """Returns, by their places, the words whose labels are known."""
    tokens = example.tokens or tokenizer.split(example.text or "")
    return {at: word for at, word in enumerate(tokens) if at not in example.unknown}


def _labelled_words(example: Example, known: dict[int, str]) -> Iterator[tuple[Target, str]]:
    for label in example.classes:
        yield from ((("text", label), word) for word in known.values())
    for at, tag in enumerate(example.tags or ()):
        for whose, place in (("own", at), ("before", at + 1), ("after", at - 1)):
            if at in known and place in known:
                yield (whose, tag), known[place]


def _spelling(words: list[str]) -> np.ndarray:
    """Marks each word's shape and last letters, as far as those are common."""
    features = [
        {(0, word_shape(word)), *((size, word[-size:].lower()) for size in (1, 2, 3))}
        for word in words
    ]
    common = Counter(feature for found in features for feature in sorted(found))
    column_of = {
        feature: at for at, (feature, _) in enumerate(common.most_common(_SPELLING_FEATURES))
    }
    marks = np.zeros((len(words), len(column_of)), np.float32)
    for row, found in enumerate(features):
        marks[row, [column_of[feature] for feature in found if feature in column_of]] = 1
    return marks
