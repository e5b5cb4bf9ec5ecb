import numpy as np

from mek.vectors import from_arrays
from mek.vectors.alignment import Lookup


def test_equal_rows_keep_their_directions_and_zeros_stay_zeros():
    table = from_arrays(["rare", "common", "blank"], [[0.01, -0.01], [0, 30], [0, 0]])
    rows, found = Lookup.scaled(table, "exact", 0.4, True).rows([*table, "absent"])
    np.testing.assert_allclose(rows, [[0.4, -0.4], [0, 0.4 * 2**0.5], [0, 0], [0, 0]], rtol=1e-5)
    assert found.tolist() == [True, True, True, False]
