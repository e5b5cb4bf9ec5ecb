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

    Copies of one text stay together, so dev holds nothing that training has seen. No label loses
    more than half of its examples, so training sees them all.
    """
    copies = defaultdict(list)
    for index, example in enumerate(corpus.examples):
        copies[tuple(example.tokens or [example.text])].append(index)
    groups = list(copies.values())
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
