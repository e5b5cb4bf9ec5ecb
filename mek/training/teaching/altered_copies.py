"""Makes texts for a teacher to label out of the training data, when there is no raw text."""

import random
from collections import defaultdict
from collections.abc import Iterator

from mek.tasks.text_task import TextTask
from mek.text.corpus import Corpus, Example
from mek.text.schemes import Span, spans_from_tags

_COPIES = 10
_SWAPPED = 0.6  # of the mentions
_DROPPED, _REPLACED = 0.1, 0.15  # of the other words


def altered_copies(task: TextTask, training: Corpus, seed: int) -> Iterator[list[str]]:
    """Yields copies with mentions swapped for others of their type, and words dropped or replaced.

    Every example has a first copy before any has a second.
    """
    chance = random.Random(int(seed))
    texts = [(task.words(one), _mentions(one, training.scheme)) for one in training.examples]
    of_type, others = defaultdict(list), list[str]()
    for words, mentions in texts:
        for start, end, label in mentions.values():
            of_type[label].append(words[start:end])
        inside = {at for one in mentions.values() for at in range(one.start, one.end)}
        others += [word for at, word in enumerate(words) if at not in inside]
    for _ in range(_COPIES):
        for words, mentions in chance.sample(texts, len(texts)):
            copy, at = [], 0
            while at < len(words):
                draw = chance.random()
                if mention := mentions.get(at):
                    own = words[mention.start : mention.end]
                    copy += chance.choice(of_type[mention.label]) if draw < _SWAPPED else own
                elif draw >= _DROPPED:
                    copy.append(chance.choice(others) if draw > 1 - _REPLACED else words[at])
                at = mention.end if mention else at + 1
            yield copy


def _mentions(example: Example, scheme: str | None) -> dict[int, Span]:
    if scheme is None or scheme == "plain":
        return {}
    return {span.start: span for span in spans_from_tags(example.tags or [], scheme)}
