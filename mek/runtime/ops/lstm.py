"""An LSTM, in one direction or both."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mek import native
from mek.runtime.batching import tokens_by_step
from mek.runtime.dense import Dense
from mek.runtime.ops.base import LENGTHS, Arrays, Graph, ProductFirst, Step, Taken

_MOST_UNITS = 256  # in 8 bits: the more there are, the coarser each must be for their sum to fit


class LSTM(ProductFirst, tag="lstm"):
    """Its arrays have the gates in Keras's order, and the forward direction first."""

    directions: Literal[1, 2]
    bits: Literal[8, 16] = 16  # of the recurrence's product, where the processor gains by 8

    keras_layers = ("BiLSTM", "FusedLSTM")
    takes = ("words", "tokens")
    shapes = {
        "recurrent": "directions units 4*units",
        "kernel": "input directions*4*units",
        "bias": "directions*4*units",
    }
    width = "directions*units"
    takes_gates = True

    @classmethod
    def from_keras(cls, layer: Any) -> Taken | None:
        directions = getattr(layer, "directions", [layer])
        if directions[0].backwards:
            return None
        weights = (direction.lstm.get_weights() for direction in directions)
        return Taken(lstm_arrays(weights), {"directions": len(directions)})

    def sizes(self) -> dict[str, int]:
        return {"directions": self.directions}

    def after_product(self, arrays: Arrays) -> Step:
        return Recurrence(arrays["recurrent"], self.bits)

    def step(self, arrays: Arrays) -> Step:
        product, recur = Dense(*self.product(arrays)), self.after_product(arrays)
        return lambda inputs, edges: recur(Gates.of_tokens(product.gates(inputs)), edges)

    def onnx_nodes(self, node: Graph, arrays: Arrays, value: str) -> str:
        return lstm_node(node, arrays, value, node("Max", LENGTHS, np.int32(1)))


def lstm_arrays(directions: Iterable[Sequence[np.ndarray]]) -> Arrays:
    """Takes each direction's weights as Keras has them."""
    kernels, recurrent, biases = zip(*directions, strict=True)
    return {
        "kernel": np.hstack(kernels),
        "recurrent": np.stack(recurrent),
        "bias": np.hstack(biases),
    }


def lstm_node(node: Graph, arrays: Arrays, value: str, lengths: str) -> str:
    """Takes and gives `(time, batch, width)`. No length may be 0."""
    directions, units, _ = arrays["recurrent"].shape

    def reorder(by_gate: np.ndarray) -> np.ndarray:
        """Keras's gates run i, f, c, o, and ONNX's i, o, f, c."""
        gates = by_gate.reshape(directions, 4, units, -1)[:, [0, 3, 1, 2]]
        return gates.reshape(directions, 4 * units, -1)

    bias = reorder(arrays["bias"])[..., 0]
    states = node(
        "LSTM",
        value,
        reorder(arrays["kernel"].T),
        reorder(arrays["recurrent"].transpose(0, 2, 1)),
        np.hstack([bias, np.zeros_like(bias)]),
        lengths,
        hidden_size=units,
        direction="bidirectional" if directions == 2 else "forward",
    )
    return node("Reshape", node("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])


class Gates(NamedTuple):
    """The input product of each token, without a copy for each use of a word.

    Token `t` has row `ids[t]` of `stored`, or if that is negative, row `~ids[t]` of `fresh`.
    """

    stored: np.ndarray
    fresh: np.ndarray
    ids: np.ndarray

    @classmethod
    def of_tokens(cls, rows: np.ndarray) -> "Gates":
        return cls(rows, rows, np.arange(len(rows), dtype=np.int32))

    def by_token(self) -> np.ndarray:
        rows = np.empty((len(self.ids), self.fresh.shape[1]), self.fresh.dtype)
        is_fresh = self.ids < 0
        rows[is_fresh] = self.fresh[~self.ids[is_fresh]]
        rows[~is_fresh] = self.stored[self.ids[~is_fresh]]
        return rows


class Recurrence:
    """An LSTM after its input product. It takes `(directions, units, 4 * units)` weights."""

    def __init__(self, recurrent: np.ndarray, bits: int = 16) -> None:
        self.directions, self._units, _ = recurrent.shape
        self._recurrent = recurrent
        self._native = native.kernels()
        if self._native:
            self._has_8_bits = (
                bits == 8 and self._units <= _MOST_UNITS and self._native.has_8_bits()
            )
            pack = native.pack_bytes if self._has_8_bits else native.pack
            self._packed = list(map(np.stack, zip(*map(pack, recurrent), strict=True)))

    def __call__(self, gates: Gates, edges: np.ndarray) -> np.ndarray:
        """Returns `(tokens, directions * units)` states."""
        states = np.empty((len(gates.ids), self.directions * self._units), np.float32)
        if self._native:
            self._native.recur(*gates, edges, *self._packed, states, self._units, self._has_8_bits)
            return states
        given = np.split(gates.by_token(), self.directions, axis=1)
        for direction, out in enumerate(np.split(states, self.directions, axis=1)):
            steps = tokens_by_step(edges, backwards=direction == 1)
            _recur(given[direction], self._recurrent[direction], steps, out)
        return states


def _recur(
    gates: np.ndarray, weights: np.ndarray, steps: list[np.ndarray], out: np.ndarray
) -> None:
    units = len(weights)
    # sigmoid(x) is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
    halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    state = cell = np.zeros((len(steps[0]) if steps else 0, units), np.float32)
    for tokens in steps:
        opened = state[: len(tokens)] @ weights
        opened += gates[tokens] * np.float32(1 / native.GATE_SCALE)
        opened *= halves
        np.tanh(opened, out=opened)
        opened *= halves
        opened += 1 - halves
        i, f, c, o = opened.reshape(-1, 4, units).swapaxes(0, 1)
        cell = f * cell[: len(tokens)] + i * c
        out[tokens] = state = o * np.tanh(cell)
