"""Whether two sets of runs differ by more than their seeds do."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mek.errors import MekError


@dataclass(frozen=True)
class Summary:
    """Some runs' scores, as a paper prints them. `std` is the sample standard deviation."""

    mean: float
    std: float
    runs: int

    @classmethod
    def of(cls, scores: Iterable[float]) -> Self:
        """Summarises scores. One score has a `std` of NaN."""
        values = np.fromiter(scores, float)
        if not len(values) or not np.isfinite(values).all():
            raise MekError(f"`scores` must be one or more numbers. Received: {values.tolist()}")
        std = float(values.std(ddof=1)) if len(values) > 1 else math.nan
        return cls(float(values.mean()), std, len(values))


@dataclass(frozen=True)
class Difference:
    """A `gain` in the mean, its confidence interval from `low` to `high`, and its `p_value`."""

    gain: float
    low: float
    high: float
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


def compare_scores(
    baseline: Summary | Iterable[float], other: Summary | Iterable[float], confidence: float = 0.95
) -> Difference:
    """Returns how far `other` is above `baseline`, by Welch's two-sided t-test over runs.

    It allows for the noise of seeds, not for that of drawing the test set.

    Args:
        baseline: The scores of two or more runs, or their summary.
        other: The same for the runs to compare.
    """
    from scipy import stats

    if not 0 < confidence < 1:
        raise MekError(f"`confidence` must be between 0 and 1. Received: confidence={confidence!r}")
    sides = [side if isinstance(side, Summary) else Summary.of(side) for side in (baseline, other)]
    if min(side.runs for side in sides) < 2:
        raise MekError(
            "Each side needs at least two runs, to show how seeds differ. "
            f"Received: {sides[0].runs} and {sides[1].runs}."
        )
    if not all(side.std >= 0 for side in sides):
        raise MekError(f"Each side needs a standard deviation of 0 or more. Received: {sides}.")
    gain = sides[1].mean - sides[0].mean
    variances = [side.std**2 / side.runs for side in sides]
    if not sum(variances):
        return Difference(gain, gain, gain, float(gain == 0))
    freedom = sum(variances) ** 2 / sum(
        variance**2 / (side.runs - 1) for variance, side in zip(variances, sides, strict=True)
    )
    error = math.sqrt(sum(variances))
    margin = error * float(stats.t.ppf((1 + confidence) / 2, freedom))
    p_value = 2 * float(stats.t.sf(abs(gain) / error, freedom))
    return Difference(gain, gain - margin, gain + margin, p_value)
