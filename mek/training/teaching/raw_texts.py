"""Draws the raw texts for a teacher to label, in one pass over files of any size."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mek.tasks.text_task import TextTask
from mek.text.cleaning import text_key
from mek.text.corpus import Corpus, Example

_CHARACTERS_A_TOKEN = 8  # at most, in text without spaces
_LEAST_LIMIT = 200  # on a text's tokens; longer labelled texts raise it


def draw_texts(texts: Iterable[Any], most_tokens: int, seed: int) -> list[Any]:
    """Returns a random sample of the distinct texts, with about `most_tokens`.

    A text's rank depends on it alone, so a larger sample starts with the smaller one.
    """
    heap: list[tuple[int, int, Any]] = []
    held, tokens = set[int](), 0
    for text in texts:
        whole = text if isinstance(text, str) else " ".join(text)
        key = text_key(whole).encode(errors="replace")
        digest = hashlib.blake2b(key, digest_size=8, salt=int(seed).to_bytes(8)).digest()
        rank = int.from_bytes(digest)
        if not key or rank in held or (tokens >= most_tokens and rank < heap[0][0]):
            continue
        size = max(len(whole.split()), len(whole) // _CHARACTERS_A_TOKEN)
        heapq.heappush(heap, (rank, size, text))
        held.add(rank)
        tokens += size
        while len(heap) > 1 and tokens - heap[0][1] >= most_tokens:
            rank, size, _ = heapq.heappop(heap)
            held.remove(rank)
            tokens -= size
    return [text for *_, text in sorted(heap, reverse=True)]


def new_examples(task: TextTask, texts: Iterable[Any], labelled: Sequence[Corpus]) -> list[Example]:
    """Splits texts as the model would, and leaves out repeats and those of any labelled data."""
    known = [example for corpus in labelled for example in corpus.examples]
    seen = {text_key(text) for one in known for text in (*one.texts, one.text or "")}
    longest = max([_LEAST_LIMIT, *(len(task.words(one)) for one in known)])
    parts = (task.unlabelled_examples(one.text, longest) for one in known if one.text)
    seen.update(text_key(part.texts[0]) for own in parts for part in own)  # a document's sentences
    examples = []
    for text in texts:
        if isinstance(text, str) and text_key(text) in seen:
            continue
        for example in task.unlabelled_examples(text, longest):
            if (key := text_key(example.texts[0])) not in seen and task.words(example):
                seen.add(key)
                examples.append(example)
    return examples


def first_tokens(task: TextTask, examples: Iterable[Example], count: int) -> Iterator[Example]:
    """Yields examples until they have `count` tokens."""
    for example in examples:
        if count <= 0:
            return
        count -= len(task.words(example))
        yield example
