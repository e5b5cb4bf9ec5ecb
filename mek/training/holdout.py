"""Keeps some training examples back, to choose the best epoch by."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from mek.errors import file_error
from mek.text.corpus import Corpus, Example
from mek.text.unknown_tags import known_tags

_MOST_HELD_OUT = 5000


def hold_out(corpus: Corpus, share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Splits a corpus at random into training and dev.

    Marked documents stay together if their sizes allow, and otherwise the copies of one text. No
    label loses more than half of its examples, so training sees them all.
    """
    wanted = min(max(1, round(share * len(corpus.examples))), _MOST_HELD_OUT)
    held: set[int] = set()
    if corpus.has_documents:
        documents = _group(itertools.accumulate(one.opens_document for one in corpus.examples))
        held = _draw(corpus, [one for one in documents if len(one) <= wanted], wanted, seed)
    if 2 * len(held) < wanted:
        copies = _group(tuple(one.tokens or [one.text]) for one in corpus.examples)
        held = _draw(corpus, copies, wanted, seed)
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


def _group(keys: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def _draw(corpus: Corpus, groups: list[list[int]], wanted: int, seed: int) -> set[int]:
    totals = Counter(label for example in corpus.examples for label in _labels(corpus, example))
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
    return held


def _labels(corpus: Corpus, example: Example) -> set[str]:
    tags = {tag if corpus.scheme == "plain" else tag[2:] for tag in known_tags(example)}
    return tags | {f"class {label}" for label in example.classes}


def take_share(corpus: Corpus, share: float, seed: int) -> Corpus:
    """Keeps some examples, in their order. A larger share holds all that a smaller one does."""
    if share == 1:
        return corpus
    count = len(corpus.examples)
    kept = set(np.random.default_rng(seed).permutation(count)[: max(1, round(share * count))])
    # A gap ends a document, or --context would join sentences that were never neighbours.
    examples = [
        example if at - 1 in kept else dataclasses.replace(example, opens_document=True)
        for at, example in enumerate(corpus.examples)
        if at in kept
    ]
    return dataclasses.replace(corpus, examples=examples)
