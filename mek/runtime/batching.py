"""Groups texts of similar length, so that little work is spent on padding."""

import numpy as np

PREDICTION_BATCH_SIZE = 128
PREDICTION_BATCH_TOKENS = 2048


def cut_batches(
    order: np.ndarray, lengths: np.ndarray, max_size: int, max_tokens: int
) -> list[np.ndarray]:
    """Cuts `order` into runs of at most `max_size` texts and `max_tokens` tokens with padding.

    A text longer than `max_tokens` is a batch of its own.
    """
    batches, start, longest = [], 0, 0
    for position, length in enumerate(lengths[order].tolist()):
        size = position - start + 1
        if size > 1 and (size > max_size or size * max(longest, length) > max_tokens):
            batches.append(order[start:position])
            start, longest = position, 0
        longest = max(longest, length)
    return [*batches, order[start:]] if len(order) else []


def prediction_batches(lengths: np.ndarray) -> list[np.ndarray]:
    """Returns batches of indices, with the longest text first in each."""
    order = np.argsort(-lengths, kind="stable")
    return cut_batches(order, lengths, PREDICTION_BATCH_SIZE, PREDICTION_BATCH_TOKENS)
