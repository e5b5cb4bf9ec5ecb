"""Keeps some training examples back, to choose the best epoch by."""

import dataclasses
from collections import Counter, defaultdict

import numpy as np

from mek.errors import file_error
from mek.text.corpus import Corpus, Example
from mek.text.unknown_tags import known_tags

_MOST_HELD_OUT = 5000


def hold_out(corpus: Corpus, share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Splits a corpus at random into training and dev.

    A marked document stays together, or in a file with none, the copies of one text. No label loses
    more than half of its examples, so training sees them all.
    """
    together = defaultdict(list)
    document, by_document = 0, corpus.has_documents
    for index, example in enumerate(corpus.examples):
        document += example.opens_document
        together[document if by_document else tuple(example.tokens or [example.text])].append(index)
    groups = list(together.values())
    totals = Counter(label for example in corpus.examples for label in _labels(corpus, example))
    wanted = min(max(1, round(share * len(corpus.examples))), _MOST_HELD_OUT)

    held: set[int] = set()
    taken: Counter[str] = Counter()
    for choice in np.random.default_rng(seed).permutation(len(groups)):
        group = groups[choice]
        labels = Counter(label for at in group for label in _labels(corpus, corpus.examples[at]))
        if all(2 * (taken[label] + count) <= totals[label] for label, count in labels.items()):
            taken += labels
            held.update(group)
        if len(held) >= wanted:
            break
    if not held:
        raise file_error(
            corpus.path,
            "there are too few different examples to keep any back for dev",
            "Add examples, or give --dev",
        )
    parts: tuple[list[Example], list[Example]] = ([], [])
    for index, example in enumerate(corpus.examples):
        parts[index in held].append(example)
    training, dev = (dataclasses.replace(corpus, examples=part) for part in parts)
    return training, dev


def _labels(corpus: Corpus, example: Example) -> set[str]:
    tags = {tag if corpus.scheme == "plain" else tag[2:] for tag in known_tags(example)}
    return tags | {f"class {label}" for label in example.classes}
