"""Bootstrap intervals: how much a score would vary over other samples of the same size."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

# What one example adds to a ratio, or to each label's: (label, numerator, denominator).
Terms = tuple[tuple[str, int, int], ...]

_RESAMPLES, _AT_ONCE = 2000, 50
_ENDS = (0.025, 0.975)


def share_right(right: int, total: int = 1) -> Terms:
    return (("", right, total),)


def pooled_f1(wanted: Collection[Any], found: Collection[Any]) -> Terms:
    return (("", 2 * len({*wanted} & {*found}), len(wanted) + len(found)),)


def macro_f1(wanted: Sequence[str], found: Sequence[str]) -> Terms:
    counts = sorted(Counter([*wanted, *found]).items())
    return tuple((label, 2 * (count - 1), count) for label, count in counts)


def bootstrap(score: str, examples: Iterable[Terms]) -> dict[str, Any]:
    """Returns the 95% interval of a score that is a ratio of sums, or the mean of several."""
    from scipy.sparse import csr_array  # slow to import

    # Examples that add the same are drawn as one kind, so the time hardly grows with their number.
    kinds = Counter(examples)
    counts = np.array(list(kinds.values()))
    terms = [(row, *term) for row, kind in enumerate(kinds) for term in kind] or [(0, "", 0, 0)]
    rows, labels, *values = zip(*terms, strict=True)
    names, columns = np.unique(labels, return_inverse=True)
    tops, bottoms = (csr_array((one, (rows, columns)), (len(kinds), len(names))) for one in values)
    random, scores = np.random.default_rng(0), []
    for _ in range(_RESAMPLES // _AT_ONCE):
        drawn = random.multinomial(counts.sum(), counts / counts.sum(), _AT_ONCE)
        wholes = drawn @ bottoms
        ratios = (drawn @ tops) / np.maximum(wholes, 1)
        scores.append(ratios.sum(axis=1) / np.maximum(np.count_nonzero(wholes, axis=1), 1))
    low, high = np.quantile(scores, _ENDS).tolist()
    return {"score": score, "low": low, "high": high}
