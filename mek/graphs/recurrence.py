"""An LSTM whose products are in 8 bits. ONNX's own has no projection, and one scale a batch."""

from typing import NamedTuple

import numpy as np

from mek.graphs.graph import Graph
from mek.graphs.products import product_in_8_bits


class Cell(NamedTuple):
    """One direction's weights. A clip of 0 means no clipping."""

    kernel: np.ndarray
    recurrent: np.ndarray
    bias: np.ndarray
    projection: np.ndarray | None = None
    gate_order: str = "ifco"
    cell_clip: float = 0.0
    projection_clip: float = 0.0


def lstm_in_8_bits(node: Graph, inputs: str, lengths: str, cell: Cell, backwards: bool) -> str:
    """Takes and gives `(time, batch, width)`, padded at the end. `lengths` is int64."""
    width, units = len(cell.recurrent), len(cell.bias) // 4

    def in_order(values: str) -> str:
        return node("ReverseSequence", values, lengths) if backwards else values

    def step(body: Graph, carried: str, gates: str) -> tuple[str, str]:
        state, memory = body.split(carried, [width, units])
        gates = body("Add", gates, product_in_8_bits(body, state, cell.recurrent))
        parts = dict(zip(cell.gate_order, body.split(gates, [units] * 4), strict=True))
        i, f, o = (body("Sigmoid", parts[gate]) for gate in "ifo")
        memory = body("Add", body("Mul", f, memory), body("Mul", i, body("Tanh", parts["c"])))
        memory = _clip(body, memory, cell.cell_clip)
        state = body("Mul", o, body("Tanh", memory))
        if cell.projection is not None:
            projected = product_in_8_bits(body, state, cell.projection)
            state = _clip(body, projected, cell.projection_clip)
        return body("Concat", state, memory, axis=1), state

    gates = product_in_8_bits(node, in_order(inputs), cell.kernel, cell.bias)
    return in_order(node.scan(step, node.zero_rows(lengths, width + units), [gates], False))


def _clip(node: Graph, values: str, limit: float) -> str:
    return node("Clip", values, np.float32(-limit), np.float32(limit)) if limit else values
