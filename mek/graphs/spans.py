"""The layers of coreference as ONNX nodes. `mek.layers.span_ranking` explains them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mek.graphs.graph import Graph
from mek.graphs.layers import ONE, Layer, Value, bilstm
from mek.runtime.ops.base import DISTANCE_EDGES, LOW


def _sentence_bilstm(node: Graph, layer: Layer, sentences: Value, *parts: Value) -> list[Value]:
    places = node.cast(sentences.name, np.int64)
    words = node("Concat", *(one.name for one in parts), axis=2)
    read = _gather_steps(node, words, node("Max", node("Sub", places, 1), 0))
    by_sentence = node("Concat", [-1], node("Shape", read, start=2), axis=0)
    real = node("Flatten", node("Greater", places, 0), axis=2)
    states, _ = bilstm(node, layer, Value(node("Reshape", read, by_sentence), real))

    # Each token's slot among its row's padded sentences, from 1. Column 0 takes the padding.
    flat = node("Flatten", places, axis=1)
    numbered = node("Expand", node("Add", node.places(flat, 1), 1), node("Shape", flat))
    empty = node.cast(node("ConstantOfShape", node("Shape", words, end=2)), np.int64)
    slots = node("ScatterElements", node("Pad", empty, [0, 1, 0, 0]), flat, numbered, axis=1)
    slots = node("Slice", slots, [1], [np.iinfo(np.int64).max], [1])

    by_row = node("Concat", node("Shape", flat), [-1], axis=0)
    states = node("Pad", node("Reshape", states, by_row), [0, 1, 0, 0, 0, 0])
    longest = node("Shape", places, start=2)
    numbers = node("Div", node("Add", slots, node("Sub", longest, 1)), longest)
    return [Value(_gather_steps(node, states, slots)), Value(numbers)]


def _mention_scorer(node: Graph, layer: Layer, *tokens: Value) -> Value:
    states, words, heads, sentences = (one.name for one in tokens)
    first_kernel, last_kernel, word_kernel, width_bias, *scoring = layer.weights
    widths = len(width_bias)
    lasts = node("Add", node("Unsqueeze", node.places(states, 1), [1]), np.arange(widths))

    def following(values: str, axes: int = 3) -> str:
        pads = [0] * (axes + 1) + [widths - 1] + [0] * (axes - 2)
        return node("Gather", node("Pad", values, pads), lasts, axis=1)

    scores = node("Transpose", following(heads), perm=[0, 1, 3, 2])
    shares = node("Softmax", node("Where", np.tri(widths, dtype=bool), scores, LOW))
    product = node(
        "Sum",
        node("MatMul", shares, following(node("MatMul", words, word_kernel))),
        following(node("MatMul", states, last_kernel)),
        node("Unsqueeze", node("MatMul", states, first_kernel), [2]),
        width_bias,
    )
    own = node("Unsqueeze", sentences, [2])
    fits = node("And", node("Greater", own, 0), node("Equal", following(sentences, 2), own))
    return Value(node("Where", fits, _score(node, product, scoring), LOW))


def _antecedent_scorer(node: Graph, layer: Layer, *tokens: Value) -> Value:
    states, words, heads, sentences, mentions = (one.name for one in tokens)
    width_vectors, *projection, own_kernel, other_kernel, both_kernel, by_distance = layer.weights[
        :-4
    ]
    widths, distances = len(width_vectors), np.arange(layer.options["antecedents"]) + 1

    lengths = node("ReduceSum", node("Sign", sentences), [1])
    ids = _best_spans(node, mentions, widths, lengths, round(1000 * layer.options["ratio"]))
    kept = node("Max", ids, 0)
    first, extent = node("Div", kept, widths), node("Mod", kept, widths)
    last_token = node("Sub", node("Shape", states, start=1, end=2), 1)
    inside = node("Min", node("Add", node("Unsqueeze", first, [2]), np.arange(widths)), last_token)
    within = node("Gather", np.tri(widths, dtype=bool), extent)
    scores = _gather_steps(node, node("Squeeze", heads, [2]), inside)
    shares = node("Unsqueeze", node("Softmax", node("Where", within, scores, LOW)), [2])
    spans = node(
        "Concat",
        _gather_steps(node, states, first),
        _gather_steps(node, states, node("Add", first, extent)),
        node("Squeeze", node("MatMul", shares, _gather_steps(node, words, inside)), [2]),
        node("Gather", width_vectors, extent),
        axis=2,
    )
    spans = node("MatMul", spans, *projection) if projection else spans

    places = node("Sub", node("Unsqueeze", node.places(ids, 1), [1]), distances)

    def preceding(values: str) -> str:
        return node("Gather", values, node("Max", places, 0), axis=1)

    pairs = node("Mul", preceding(spans), node("Unsqueeze", spans, [2]))
    product = node(
        "Sum",
        node("MatMul", pairs, both_kernel),
        preceding(node("MatMul", spans, other_kernel)),
        node("Unsqueeze", node("MatMul", spans, own_kernel), [2]),
        by_distance[np.searchsorted(DISTANCE_EDGES, distances, "right")],
    )
    own = node("GatherElements", node("Flatten", mentions, axis=1), kept, axis=1)
    ids, own_column = (node("Unsqueeze", one, [2]) for one in (ids, own))
    scores = node("Sum", _score(node, product, layer.weights[-4:]), own_column, preceding(own))
    exists = node("And", node("GreaterOrEqual", places, 0), node("GreaterOrEqual", ids, 0))
    columns = node.cast(ids, np.float32), own_column, node("Where", exists, scores, LOW)
    return Value(node("Concat", *columns, axis=2))


def _best_spans(node: Graph, scores: str, widths: int, lengths: str, thousandths: int) -> str:
    """As `mek.layers._spans.best_spans`."""
    most, wanted = (
        node("Add", node("Div", node("Mul", size, thousandths), 1000), 1)
        for size in (node("Shape", scores, start=1, end=2), lengths)
    )
    twice = node("Mul", most, 2)
    flat = node("Pad", node("Flatten", scores, axis=1), node("Mul", twice, [0, 0, 0, 1]), LOW)
    values, ids = node.top(flat, twice)
    ranks = node.places(ids, 1)
    is_early = node("Less", ranks, node("Mul", wanted, 2))
    considered = node.cast(node("And", node("Greater", values, LOW / 2), is_early), np.float32)

    first = node("Div", ids, widths)
    edges = [
        node.cast(one, np.int32) for one in (first, node("Add", first, node("Mod", ids, widths)))
    ]
    (first, last), (other_first, other_last) = (
        [node("Unsqueeze", one, [axis]) for one in edges] for axis in (2, 1)
    )
    starts_inside = node(
        "And", node("Less", first, other_first), node("LessOrEqual", other_first, last)
    )
    runs_into = node("And", starts_inside, node("Less", last, other_last))
    crosses = node("Or", runs_into, node("Transpose", runs_into, perm=[0, 2, 1]))
    yields_to = node("Trilu", node.cast(crosses, np.float32), upper=0)

    def settle(body: Graph, kept: str) -> str:
        rivals = body("Squeeze", body("MatMul", yields_to, body("Unsqueeze", kept, [2])), [2])
        return body("Mul", considered, body("Sub", ONE, body("Sign", rivals)))

    kept = node.cast(node.fixed_point(settle, considered), np.int64)
    is_kept = node(
        "And", node.cast(kept, np.bool_), node("LessOrEqual", node("CumSum", kept, 1), wanted)
    )
    none = np.iinfo(np.int64).max
    ordered, _ = node.top(node("Where", is_kept, ids, none), most, largest=False)
    return node("Where", node("Less", ordered, none), ordered, -1)


def _score(node: Graph, product: str, weights: Sequence[np.ndarray]) -> str:
    hidden_kernel, hidden_bias, kernel, bias = weights
    hidden = node("Add", node("MatMul", node("Relu", product), hidden_kernel), hidden_bias)
    return node("Add", node("Squeeze", node("MatMul", node("Relu", hidden), kernel), [-1]), bias)


def _gather_steps(node: Graph, values: str, places: str) -> str:
    return node("GatherND", values, node("Unsqueeze", places, [-1]), batch_dims=1)


WRITERS: dict[str, Callable[..., Any]] = {
    "AntecedentScorer": _antecedent_scorer,
    "MentionScorer": _mention_scorer,
    "SentenceBiLSTM": _sentence_bilstm,
}
