"""Training's recurrence, against plain float64 arithmetic and its numerical gradient."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mek import native

EDGES = np.cumsum([0, 3, 0, 1, 5, 2, 4, 4, 1, 3])


def plain_states(gates, recurrent, backwards):
    states = np.empty((len(gates), len(recurrent)))
    for text in itertools.pairwise(EDGES):
        state = cell = np.zeros(len(recurrent))
        for token in range(*text)[:: -1 if backwards else 1]:
            opened = np.split(gates[token] + state @ recurrent, 4)
            i, f, _, o = (1 / (1 + np.exp(-gate)) for gate in opened)
            cell = f * cell + i * np.tanh(opened[2])
            states[token] = state = o * np.tanh(cell)
    return states


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("units", [1, 19])
def test_states_and_gradients(units, backwards, each_kind_of_kernels):
    if not (kernels := native.kernels()):
        pytest.skip("without the kernels, TensorFlow does this")
    random = np.random.default_rng(0)
    given, recurrent = (random.normal(0, 0.6, (rows, 4 * units)) for rows in (EDGES[-1], units))
    gates, of_gates = given.astype("f4"), np.empty(given.shape, "f4")
    cells, states, of_states = random.normal(size=(3, EDGES[-1], units)).astype("f4")
    kernels.recur_forward(gates, cells, EDGES, *native.pack(recurrent), states, units, backwards)
    assert_allclose(states, plain_states(given, recurrent, backwards), atol=5e-4)

    packed = native.pack(recurrent.T)
    kernels.recur_backward(gates, cells, EDGES, *packed, of_states, of_gates, units, backwards)
    for nudge in random.normal(0, 1e-6, (8, *given.shape)):
        after, before = (plain_states(given + n, recurrent, backwards) for n in (nudge, -nudge))
        change = ((after - before) * of_states).sum() / 2
        assert (of_gates * nudge).sum() == pytest.approx(change, abs=1e-8)
