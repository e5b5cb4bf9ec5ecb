"""The zoo's plain and recurrent layers as ONNX nodes. Each does what its Keras class does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mek.graphs.graph import Graph
from mek.runtime.ops.base import LOW, ZERO
from mek.runtime.ops.lstm import lstm_arrays, lstm_node

ONE = np.float32(1)


class Layer(NamedTuple):
    options: dict[str, Any]
    weights: list[np.ndarray]


class Value(NamedTuple):
    """`mask` names `(batch, time)` booleans, true up to the text's end; "" if it has none."""

    name: str
    mask: str = ""


def join(node: Graph, *parts: Value) -> Value:
    if len(parts) == 1:
        return parts[0]
    return Value(node("Concat", *(one.name for one in parts), axis=-1), parts[0].mask)


def masked(node: Graph, value: Value, fill: Any = ZERO) -> str:
    return node("Where", node("Unsqueeze", value.mask, [2]), value.name, fill)


def swap_first_axes(node: Graph, value: str) -> str:
    return node("Transpose", value, perm=[1, 0, 2])


def pool(node: Graph, value: Value, reduction: str) -> str:
    """Takes Max, Min or Mean of the real steps, or zeros if there are none."""
    counts = node("ReduceSum", node.cast(value.mask, np.float32), [1])
    if reduction == "Mean":
        sums = node("ReduceSum", masked(node, value), [1], keepdims=0)
        return node("Div", sums, node("Max", counts, ONE))
    filled = masked(node, value, LOW if reduction == "Max" else -LOW)
    return node(
        "Mul", node(f"Reduce{reduction}", filled, axes=[1], keepdims=0), node("Sign", counts)
    )


def bilstm(node: Graph, layer: Layer, *parts: Value) -> Value:
    arrays = lstm_arrays([layer.weights[:3], layer.weights[3:]])
    return _recur(node, parts, lambda inputs, lengths: lstm_node(node, arrays, inputs, lengths))


def _bigru(node: Graph, layer: Layer, value: Value) -> Value:
    backward, forward = layer.weights[:3], layer.weights[3:]
    kernel, recurrent, bias = map(np.stack, zip(forward, backward, strict=True))
    weights = kernel.swapaxes(1, 2), recurrent.swapaxes(1, 2), bias.reshape(2, -1)
    options = {"direction": "bidirectional", "linear_before_reset": 1}

    def run(inputs: str, lengths: str) -> str:
        states = node("GRU", inputs, *weights, lengths, hidden_size=len(forward[1]), **options)
        return node("Reshape", node("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])

    return _recur(node, [value], run)


def _highway_lstm(node: Graph, layer: Layer, *parts: Value) -> Value:
    kernel, carry_kernel, bias, recurrent = layer.weights
    units = len(recurrent)

    def step(body: Graph, carried: str, terms: str) -> tuple[str, str]:
        state, cell = body.split(carried, [units] * 2)
        terms, passing = body.split(terms, [5 * units, units])
        i, f, c, o, r = body.split(body("Gemm", state, recurrent, terms), [units] * 5)
        i, f, o, r = (body("Sigmoid", gate) for gate in (i, f, o, r))
        cell = body("Add", body("Mul", f, cell), body("Mul", i, body("Tanh", c)))
        change = body("Sub", body("Mul", o, body("Tanh", cell)), passing)
        state = body("Add", passing, body("Mul", r, change))
        return body("Concat", state, cell, axis=1), state

    def run(inputs: str, lengths: str) -> str:
        def in_order(values: str) -> str:
            if not layer.options["backwards"]:
                return values
            return node("ReverseSequence", values, node.cast(lengths, np.int64))

        products = node("MatMul", in_order(inputs), np.hstack([kernel, carry_kernel]))
        terms = node("Add", products, np.pad(bias, (0, units)))
        return in_order(node.scan(step, node.zero_rows(lengths, 2 * units), [terms], False))

    return _recur(node, parts, run)


def _recur(node: Graph, parts: Any, run: Callable[[str, str], str]) -> Value:
    """`run` takes `(time, batch, width)` and the lengths, of which none is 0."""
    inputs, mask = join(node, *parts)
    lengths = node(
        "Max", node("ReduceSum", node.cast(mask, np.int32), [1], keepdims=0), np.int32(1)
    )
    states = swap_first_axes(node, run(swap_first_axes(node, inputs), lengths))
    return Value(masked(node, Value(states, mask)), mask)


def _dense(node: Graph, layer: Layer, value: Value) -> Value:
    kernel, *bias = layer.weights
    result = node("MatMul", value.name, kernel)
    result = node("Add", result, *bias) if bias else result
    activation = {"linear": "Identity", "relu": "Relu", "tanh": "Tanh"}[layer.options["activation"]]
    return Value(node(activation, result), value.mask)


def _maxout(node: Graph, layer: Layer, value: Value) -> Value:
    kernel, bias = layer.weights
    pieces = node("Gemm", value.name, kernel.reshape(len(kernel), -1), bias.ravel())
    return Value(node("ReduceMax", node("Reshape", pieces, [0, *bias.shape]), axes=[1], keepdims=0))


def _batch_normalisation(node: Graph, layer: Layer, value: Value) -> Value:
    epsilon = layer.options["epsilon"]
    return Value(node("BatchNormalization", value.name, *layer.weights, epsilon=epsilon))


def _frozen_states(node: Graph, _: Layer, states: Value, ids: Value) -> Value:
    return Value(states.name, node.cast(ids.name, np.bool_))


def _embedding(node: Graph, layer: Layer, ids: Value) -> Value:
    return Value(node("Gather", *layer.weights, ids.name), node.cast(ids.name, np.bool_))


def _padded_scores(node: Graph, layer: Layer, scores: Value) -> Value:
    return Value(masked(node, scores, np.array(layer.options["fill"], np.float32)))


WRITERS: dict[str, Callable[..., Any]] = {
    "Add": lambda node, _, one, other: Value(node("Add", one.name, other.name), one.mask),
    "BatchNormalization": _batch_normalisation,
    "BiGRU": _bigru,
    "BiLSTM": bilstm,
    "Concatenate": lambda node, _, *parts: join(node, *parts),
    "Dense": _dense,
    "Dropout": lambda node, _, value: value,
    "Embedding": _embedding,
    "FrozenStates": _frozen_states,
    "HighwayLSTM": _highway_lstm,
    "Maxout": _maxout,
    "PaddedScores": _padded_scores,
    "Permute": lambda node, layer, value: Value(
        node("Transpose", value.name, perm=[0, *layer.options["dims"]])
    ),
    "Pooling": lambda node, layer, value: Value(pool(node, value, layer.options["mode"].title())),
}
