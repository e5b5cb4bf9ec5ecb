"""Splits words into a transformer's subwords, reads them in windows, and pools them again."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mek.text.tokenizer.subwords import WordSplitter
from mek.vectors.hub import read_tokenizer
from mek.vectors.hub.files import LocalFiles

_SPECIAL_TOKENS = (("[CLS]", "[SEP]", "[UNK]"), ("<s>", "</s>", "<unk>"))
_MOST_SUBWORDS = 32  # of one word, such as a line of base64


class Window(NamedTuple):
    """The subwords from `start` to `stop`, encoded together. Only those in `kept` are used."""

    start: int
    stop: int
    kept: range


class Subwords:
    def __init__(self, folder: Path, size: int, splits_chinese: bool = False) -> None:
        files = LocalFiles(folder)
        self._splitter = WordSplitter(read_tokenizer(files, splits_chinese))
        self._tokenizer = self._splitter.tokenizer
        self.splits_chinese = getattr(self._tokenizer.normalizer, "handle_chinese_chars", True)
        ids = self._tokenizer.get_vocab()
        marks = next((marks for marks in _SPECIAL_TOKENS if ids.keys() >= set(marks)), None)
        if marks is None or max(ids[mark] for mark in marks) >= size:
            raise files.damaged("tokenizer.json", "lacks the marks of a text's start and end")
        self.start, self.end, self._unknown = (ids[mark] for mark in marks)
        if (own := self._tokenizer.get_vocab_size(with_added_tokens=False)) > size:
            raise files.damaged("tokenizer.json", f"has {own:,} subwords, and the model {size:,}")
        self._size = size

    def definition(self) -> bytes:
        """Returns the tokeniser as a `tokenizer.json`."""
        return self._tokenizer.to_str().encode()

    def split(self, texts: Sequence[Sequence[str]]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Returns each text's subword ids, and how many each of its words has: at least one."""
        words = list(dict.fromkeys(itertools.chain(*texts)))
        pieces = {
            word: [one if one < self._size else self._unknown for one in ids[:_MOST_SUBWORDS]]
            or [self._unknown]
            for word, ids in zip(words, self._splitter(words), strict=True)
        }
        return [
            (
                np.array([one for word in text for one in pieces[word]], np.int32),
                np.array([len(pieces[word]) for word in text], np.int64),
            )
            for text in texts
        ]


def cut_windows(length: int, size: int) -> list[Window]:
    """Cuts overlapping windows, so each kept subword has an eighth of one on either side."""
    if length <= size:
        return [Window(0, length, range(length))]
    count = -(-(length - size // 4) // (size - size // 4))
    size = -(-(length + (count - 1) * (size // 4)) // count)  # no larger than they need be
    starts = [round(at * (length - size) / (count - 1)) for at in range(count)]
    middles = [(start + size + later) // 2 for start, later in itertools.pairwise(starts)]
    kept = itertools.starmap(range, itertools.pairwise([0, *middles, length]))
    return [Window(start, start + size, own) for start, own in zip(starts, kept, strict=True)]


def pool(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns the mean of each word's subwords."""
    firsts = np.cumsum(counts) - counts
    pooled = vectors[firsts]
    for word in np.flatnonzero(counts > 1).tolist():
        own = vectors[firsts[word] : firsts[word] + counts[word]]
        pooled[word] = own.mean(axis=0, dtype=np.float32)
    return pooled
