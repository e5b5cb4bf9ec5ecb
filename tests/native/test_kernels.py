"""Products, sums and the recurrence, compiled and in NumPy, against plain float64 arithmetic."""

import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mek import native
from mek.runtime.dense import Dense
from mek.runtime.ops.lstm import Gates, Recurrence
from mek.vectors.pooling import mean_rows
from mek.vectors.precision import DTYPES, narrow

pytestmark = pytest.mark.usefixtures("each_kind_of_kernels")


@pytest.mark.parametrize(("count", "rows", "columns"), [(0, 3, 2), (1, 1, 1), (53, 701, 35)])
@pytest.mark.parametrize("order", "CF")
def test_a_product(count, rows, columns, order):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(count, rows)) * 10.0 ** random.integers(-3, 4, (count, 1))
    kernel, bias = random.normal(size=(rows, columns)), random.normal(size=columns)
    found = Dense(kernel.astype("f4", order), bias.astype("f4"))(inputs.astype("f4"))
    scale = np.linalg.norm(inputs, axis=1, keepdims=True)
    assert (np.abs(found - inputs @ kernel - bias) < 2e-3 * scale + 1e-6).all()


def test_the_largest_sums_do_not_overflow_and_gates_saturate():
    ones = np.ones((3000, 1), np.float32)
    dense = Dense(ones * [1, -1, 0])
    assert_allclose(dense(np.vstack([ones.T, 0 * ones.T])), [[3000, -3000, 0], [0] * 3], rtol=2e-3)
    assert dense.gates(ones.T).tolist() == [[32767, -32767, 0]]


def expit(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(("bits", "error"), [(16, 1e-3), (8, 2e-2)])
@pytest.mark.parametrize(("directions", "units"), [(1, 1), (2, 13), (2, 64)])
def test_the_recurrence(directions, units, bits, error):
    random = np.random.default_rng(0)
    weights = random.normal(0, units**-0.5, (directions, units, 4 * units)).astype("f4")
    edges = np.cumsum([0, *random.integers(0, 9, 20), 60])
    stored, fresh = random.normal(0, 2000, (2, 5, directions * 4 * units)).astype(np.int16)
    gates = Gates(stored, fresh, random.integers(-5, 5, edges[-1], np.int32))
    recurrence = Recurrence(weights, bits)
    found = recurrence(gates, edges)

    given = np.vstack([stored, fresh[::-1]])[gates.ids].reshape(edges[-1], directions, -1) / 1024
    expected = np.empty((edges[-1], directions, units))
    for direction, text in itertools.product(range(directions), itertools.pairwise(edges)):
        state = cell = np.zeros(units)
        for token in range(*text)[:: 1 - 2 * direction]:
            i, f, c, o = np.split(given[token, direction] + state @ weights[direction], 4)
            cell = expit(f) * cell + expit(i) * np.tanh(c)
            expected[token, direction] = state = expit(o) * np.tanh(cell)
    assert_allclose(found, expected.reshape(edges[-1], -1), atol=error)
    if native.kernels():
        alone = recurrence(gates._replace(ids=gates.ids[-60:]), np.array([0, 60]))
        assert_array_equal(alone, found[-60:])


@pytest.mark.parametrize("units", [3, 128, 256])
def test_the_largest_sums_of_bytes_do_not_overflow(units):
    """Every state is parallel to every column, and has the greatest length that it can."""
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), units)
    weights = np.outer(signs, np.tile(signs, 4))[None] / units
    opened = np.concatenate([np.full(2 * units, 9), 9 * signs, np.full(units, 1)])
    gates, edges = Gates.of_tokens(np.int16([1024 * opened] * 4)), np.array([0, 4])
    coarse, fine = (Recurrence(weights, bits)(gates, edges) for bits in (8, 16))
    assert_allclose(coarse, fine, atol=0.02)
    assert (coarse != fine).any() == bool(native.kernels() and native.kernels().has_8_bits())


def test_a_row_that_does_not_exist_is_refused():
    rows = np.zeros((2, 4), np.int16)
    for bad in (2, -3):
        with pytest.raises((ValueError, IndexError)):
            Recurrence(np.ones((1, 1, 4), "f4"))(Gates(rows, rows, np.int32([bad])), np.arange(2))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("dim", [1, 37])
def test_means_of_rows(dtype, dim):
    random = np.random.default_rng(0)
    rows, counts = random.normal(size=(9, dim)).astype("f4"), np.array([0, 3, 1, 0, 40, 3, 0])
    ids = random.integers(9, size=counts.sum())
    expected = [rows[own].sum(0) / max(len(own), 1) for own in np.split(ids, counts.cumsum()[:-1])]
    found = mean_rows(narrow(rows, dtype), ids, counts)
    assert_allclose(found, expected, atol={"float32": 1e-6, "float16": 2e-3, "int8": 2e-2}[dtype])
    assert_array_equal(mean_rows(narrow(rows, dtype), ids[-3:], counts[-2:]), found[-2:])
    assert mean_rows(narrow(rows, dtype), ids[:0], counts[:1]).tolist() == [[0] * dim]
    with pytest.raises((ValueError, IndexError)):
        mean_rows(narrow(rows, dtype), np.array([9]), np.array([1]))


def test_a_long_list_of_rows_is_summed_in_bounded_memory():
    rows, ids = np.ones((2, 512), np.float32), np.zeros(100_000, np.int32)
    tracemalloc.start()
    found = mean_rows(rows, ids, np.array([1, len(ids) - 1]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(found, rows)
    assert peak < 20e6


def _arguments():
    """For each C function: a call that fits, with one token, one unit and one tag."""
    floats, gates, edges = np.zeros(1, "f4"), np.zeros(4, "i2"), np.arange(2)
    ids, packed, scores = np.zeros(1, "i4"), np.zeros(32, "i2"), np.ones(3)
    fours, wide = np.zeros(4, "f4"), np.zeros(64, "i2")
    return {
        "pack": [floats, packed, floats.copy(), 1, False],
        "recur_forward": [fours, floats, edges, packed, fours.copy(), floats.copy(), 1, False],
        "recur_backward": [fours, floats, edges, wide, floats, floats, fours.copy(), 1, False],
        "multiply": [floats, packed, floats, floats, floats.copy(), 1, False],
        "recur": [gates, gates, ids, edges, packed, np.ones(4, "f4"), floats, 1],
        "decode": [floats, edges, scores, scores, ids, scores.copy(), 1],
        "sum_rows": [floats, ids, edges, floats.copy(), 1, False],
    }


@pytest.mark.parametrize("name", _arguments())
def test_an_array_of_another_type_or_byte_order_is_refused(name):
    if not native.kernels():
        pytest.skip("only the C kernels read bare memory")
    function, arguments = getattr(native.kernels(), name), _arguments()[name]
    function(*arguments)
    for at, array in enumerate(arguments):
        if isinstance(array, np.ndarray):
            for wrong in (f"u{array.itemsize}", array.dtype.newbyteorder()):
                with pytest.raises(TypeError, match=f"array {at + 1} must"):
                    function(*arguments[:at], array.view(wrong), *arguments[at + 1 :])


@pytest.mark.parametrize("name", ["pack", "recur_forward", "recur_backward"])
def test_an_array_of_another_size_is_refused(name):
    if not native.kernels():
        pytest.skip("only the C kernels read bare memory")
    function, arguments = getattr(native.kernels(), name), _arguments()[name]
    for at, array in enumerate(arguments):
        if isinstance(array, np.ndarray):
            with pytest.raises(ValueError, match="do not fit"):
                function(*arguments[:at], array[:-1], *arguments[at + 1 :])
