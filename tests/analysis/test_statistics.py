import numpy as np
import pytest
from scipy import stats

from mek import MekError
from mek.analysis import Summary, compare_scores


@pytest.mark.parametrize("seed", range(5))
def test_equals_scipys_welch_test(seed):
    random = np.random.default_rng(seed)
    baseline, other = random.normal(90, 0.2, 3 + seed), random.normal(90.4, 0.5, 10)
    expected = stats.ttest_ind(other, baseline, equal_var=False)
    found = compare_scores(Summary.of(baseline), other, 0.9)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))
    assert found.significant == (expected.pvalue < 0.1)


def test_identical_runs_give_no_nan():
    assert compare_scores([1, 1], [1, 1]).p_value == 1


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ([1], "at least two runs"),
        ([], "one or more"),
        ([1, np.nan], "one or more"),
        (Summary(1, np.nan, 10), "standard deviation"),
    ],
)
def test_scores_that_cannot_be_compared(baseline, message):
    with pytest.raises(MekError, match=message):
        compare_scores(baseline, [1, 2])
