"""The zoo's layers of attention as ONNX nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mek.graphs.graph import Graph
from mek.graphs.layers import Layer, Value, masked, pool
from mek.runtime.ops.base import LOW


def _biattention(node: Graph, layer: Layer, own: Value, other: Value) -> Value:
    scores = _scores(node, own.name, other.name, node("Unsqueeze", other.mask, [1]))
    context = node("MatMul", node("Softmax", scores), other.name)
    parts = [own.name, node("Sub", own.name, context), node("Mul", own.name, context)]
    parts += [context] * layer.options["with_context"]
    return Value(node("Concat", *parts, axis=2), own.mask)


def _trilinear_attention(node: Graph, layer: Layer, own: Value, *question: Value) -> Value:
    ((of_own, of_other, of_both),), (other,) = layer.weights, question or [own]
    allowed = node("Unsqueeze", other.mask, [1])
    if not question:
        times = node.places(own.name, 1)
        is_itself = node("Equal", node("Unsqueeze", times, [1]), times)
        allowed = node("And", allowed, node("Not", is_itself))
    queries = node("Add", node("Mul", own.name, of_both), of_other)
    scores = _scores(node, queries, other.name, allowed)
    # A token with nothing to attend to gets zeros.
    counts = node("ReduceSum", node.cast(other.mask, np.float32), [1])
    has_any = node.cast(node("Greater", counts, np.float32(not question)), np.float32)
    context = node("MatMul", node("Softmax", scores), other.name)
    context = node("Mul", context, node("Unsqueeze", has_any, [2]))
    parts = [own.name, context, node("Mul", own.name, context)]
    if question:
        best = node("ReduceMax", scores, axes=[2], keepdims=0)
        best = node("Add", best, node("MatMul", own.name, of_own))
        parts.append(node("Mul", _weighted_mean(node, own, best, 4 * LOW), context))
    return Value(node("Concat", *parts, axis=2), own.mask)


def _four_pools(node: Graph, layer: Layer, value: Value) -> Value:
    value = Value(masked(node, value), value.mask)
    scores = node("MatMul", value.name, layer.weights[0][:, 0])
    attended = node("Squeeze", _weighted_mean(node, value, scores, LOW), [1])
    pools = (pool(node, value, reduction) for reduction in ("Max", "Min", "Mean"))
    return Value(node("Concat", *pools, attended, axis=1))


def _scores(node: Graph, queries: str, keys: str, allowed: str) -> str:
    products = node("MatMul", queries, node("Transpose", keys, perm=[0, 2, 1]))
    return node("Where", allowed, products, LOW)


def _weighted_mean(node: Graph, value: Value, scores: str, low: np.float32) -> str:
    """Returns `(batch, 1, width)`, by a softmax of the real steps' scores."""
    shares = node("Softmax", node("Where", value.mask, scores, low))
    return node("MatMul", node("Unsqueeze", shares, [1]), value.name)


WRITERS: dict[str, Callable[..., Any]] = {
    "Biattention": _biattention,
    "FourPools": _four_pools,
    "TrilinearAttention": _trilinear_attention,
}
