import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mek import MekWarning
from mek.vectors import from_arrays
from mek.vectors.alignment import Lookup
from mek.vectors.filling import Filling

RANDOM = np.random.default_rng(0)
WORDS = [f"w{number}" for number in range(3000)]


def test_a_missing_row_comes_from_whichever_tables_have_the_word():
    first, second = RANDOM.normal(size=(2, 3000, 3))
    third = np.hstack([first, second]) @ RANDOM.normal(size=(6, 4)) + 2
    tables = [
        from_arrays(WORDS, first),
        from_arrays(WORDS[1:], second[1:]),
        from_arrays(WORDS[2:], third[2:]),
    ]
    lookup = Filling.fit(list(map(Lookup, tables)), []).lookups()[2]
    rows, found = lookup.rows(["w0", "w1", "w2", "nowhere"])
    from_first = np.linalg.lstsq(np.c_[first, np.ones(3000)], third)[0]
    assert_allclose(rows[:2], [np.r_[first[0], 1] @ from_first, third[1]], atol=0.08)
    assert_array_equal(rows[2:], [tables[2]["w2"], np.zeros(4)])
    assert found.tolist() == [True, True, True, False]


def test_a_lower_case_key_finds_the_name_in_a_cased_table():
    rows = RANDOM.normal(size=(3000, 2))
    lower, cased = from_arrays(WORDS[1:], rows[1:]), from_arrays(["Rome", *WORDS[1:]], rows)
    lookup = Filling.fit([Lookup(lower, "lower"), Lookup(cased, "exact")], []).lookups()[0]
    assert_allclose(lookup.rows(lookup.keys(["Rome"]))[0], rows[:1], rtol=0.05)


@pytest.mark.parametrize("starts", [[0], [0, 100]])
def test_tables_with_nothing_to_learn_from_say_so(starts):
    tables = [from_arrays(WORDS[at : at + 100], RANDOM.normal(size=(100, 2))) for at in starts]
    with pytest.warns(MekWarning, match="tables that share words"):
        assert Filling.fit(list(map(Lookup, tables)), WORDS) is None
