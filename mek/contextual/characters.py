"""ELMo's character ids: UTF-8 bytes and a few marks, all raised by one so that 0 is padding."""

from collections.abc import Sequence

import numpy as np

WIDTH = 50
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILL = range(257, 262)


def spell(words: Sequence[str], width: int = WIDTH) -> np.ndarray:
    """Returns `(words, width)` ids."""
    ids = np.full((len(words), width), FILL, np.int16)
    ids[:, 0] = WORD_START
    for row, word in zip(ids, words, strict=True):
        content = np.frombuffer(word.encode("utf-8", "ignore")[: width - 2], np.uint8)
        row[1 : len(content) + 1] = content + np.int16(1)
        row[len(content) + 1] = WORD_END
    return ids


def marker(mark: int, width: int = WIDTH) -> np.ndarray:
    """Returns the ids of the token that starts or ends a sentence."""
    return np.array([WORD_START, mark, WORD_END, *[FILL] * (width - 3)], np.int32)
