"""Splits the labelled data into training, dev and test data."""

import dataclasses
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from mek.tasks.settings import Settings
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.text.parsing.unknown_tags import known_tags
from mek.training.prepare.data import Data

_LITTLE_DATA = 5000  # examples; a tenth of fewer picks an epoch mostly by chance
_PLENTY = 20_000  # examples; with fewer, a tenth more still raises the score
_MOST_HELD_OUT = 5000


@dataclass(frozen=True)
class Splits:
    """`lent` is held-out data that serves as dev data at first, and is trained on afterwards."""

    training: Corpus
    dev: Corpus | None
    test: Corpus | None
    lent: Corpus | None = None

    @functools.cached_property
    def learnt(self) -> Corpus:
        lent = self.lent.examples if self.lent else []
        return dataclasses.replace(self.training, examples=[*self.training.examples, *lent])

    def lent_epochs(self, epochs: int) -> int:
        """With more data, the dev score is worth more and the lent examples less."""
        if not self.lent:
            return 0
        return epochs // 2 if len(self.learnt.examples) < _LITTLE_DATA else 2 * epochs // 3


def split_data(data: Data, settings: Settings, must_hold_out: bool) -> Splits:
    """Without dev data, holds some out. Unless there is plenty, that part rejoins training."""

    def share_of(corpus: Corpus) -> Corpus:
        return take_share(corpus, settings.train_share, settings.seed)

    if data.dev or not settings.holdout:
        return Splits(share_of(data.training), data.dev, data.test)
    last_epoch_is_best = settings.schedule == "cosine" and not settings.patience
    needs_all = len(data.training.examples) < _PLENTY and settings.train_share == 1
    lends = needs_all and last_epoch_is_best and not must_hold_out
    training, dev = hold_out(data.training, settings.holdout, settings.seed)
    has_nothing = not dev.examples or (count_labels(training) and not count_labels(dev))
    if has_nothing or (lends and settings.epochs < 2):
        return Splits(share_of(data.training), None, data.test)
    return Splits(share_of(training), dev, data.test, lent=dev if lends else None)


def hold_out(corpus: Corpus, share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Splits a corpus at random into training and dev.

    Marked documents stay together if their sizes allow, and otherwise the copies of one text. No
    label loses more than half of its examples, so training sees them all. Dev may thus be empty.
    """
    wanted = min(max(1, round(share * len(corpus.examples))), _MOST_HELD_OUT)
    held: set[int] = set()
    if documents := document_groups(corpus):
        held = _draw(corpus, [one for one in documents if len(one) <= wanted], wanted, seed)
    if 2 * len(held) < wanted:
        held = _draw(corpus, copy_groups(corpus), wanted, seed)
    parts: tuple[list[Example], list[Example]] = ([], [])
    for index, example in enumerate(corpus.examples):
        parts[index in held].append(example)
    training, dev = (dataclasses.replace(corpus, examples=part) for part in parts)
    return training, dev


def document_groups(corpus: Corpus) -> list[list[int]]:
    """Returns the places of each document's examples, or none if the corpus marks no documents."""
    numbers = itertools.accumulate(one.opens_document for one in corpus.examples)
    return _group(numbers) if corpus.has_documents else []


def copy_groups(corpus: Corpus, key: Callable[[str], str] = str) -> list[list[int]]:
    return _group(tuple(map(key, one.tokens or [one.text or ""])) for one in corpus.examples)


def _group(keys: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def _draw(corpus: Corpus, groups: list[list[int]], wanted: int, seed: int) -> set[int]:
    totals = Counter(label for example in corpus.examples for label in _labels(corpus, example))
    held: set[int] = set()
    taken: Counter[str] = Counter()
    shuffled = [groups[at] for at in np.random.default_rng(seed).permutation(len(groups))]
    # A spurious entity costs nothing where the tags are unknown, so those examples come last.
    for group in sorted(shuffled, key=lambda one: any(corpus.examples[at].unknown for at in one)):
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
