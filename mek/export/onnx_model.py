"""Writes a model as one ONNX graph, from ids to decoded tags, classes or the zoo's scores.

Each operation writes its own nodes, because converters turn a masked LSTM into a slow general loop.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto

from mek.confidence.familiarity import FREE_WORDS, POWER
from mek.export.contents import ExportContents
from mek.export.reader import SIDES
from mek.export.tables import ExportedTable
from mek.graphs.graph import Graph, Port
from mek.runtime.batching import PREFIXES
from mek.runtime.ops import base
from mek.runtime.ops.base import IS_REAL, ZERO
from mek.runtime.ops.crf import decoding_nodes
from mek.runtime.ops.linear import NGRAM_IDS
from mek.runtime.ops.pooling import Pooling

_LARGEST_FILE = 1.9e9  # bytes; a protocol buffer cannot pass 2 GiB
_TINY = np.float32(1e-30)
_ZOO_AXES = {
    "logits": ["classes"],
    "boundaries": ["start_and_end", "first_time"],
    "tags": ["time", "classes"],
    "mentions": ["time", "widths"],
    "links": ["spans", "columns"],
}


def write_onnx(model: ExportContents, path: Path) -> None:
    """Writes `path`, and if the tables are too large for it, a file of them."""
    is_large = sum(table.size for table in model.tables) > _LARGEST_FILE
    node = Graph(data_file=path.with_name(f"{path.name}.data") if is_large else None)
    build = _build_for_the_zoo if model.network else _build
    path.write_bytes(build(node, model).SerializeToString())


def _build(node: Graph, model: ExportContents) -> onnx.ModelProto:
    inputs, values = _declare_ids(node, model), _write_operations(node, model)
    outputs: dict[str, Port] = {}
    for level in model.levels if model.tags else ():
        tags, confidences = _tag(node, model, base.CHAIN + level, values[base.CHAIN + level])
        outputs[tags] = (f"tags{level}", TensorProto.INT64, ["batch", "time"])
        outputs[confidences] = (f"confidences{level}", TensorProto.FLOAT, ["batch", "time"])
    if model.classes:
        logits = values[base.LOGITS]
        if model.usual_known_share:
            logits = node("Mul", logits, _familiarity(node, model, model.usual_known_share))
        probabilities = node("Sigmoid" if model.is_multi_label else "Softmax", logits)
        outputs[probabilities] = ("probabilities", TensorProto.FLOAT, ["batch", len(model.classes)])
    return node.as_model(inputs, outputs)


def _build_for_the_zoo(node: Graph, model: ExportContents) -> onnx.ModelProto:
    """Two texts go through the front end as one, so that the graph holds each table once."""
    assert model.network
    wanted = [name for name, _, _ in model.network.inputs]
    if is_pair := "second_words" in wanted:
        inputs = [port for side in SIDES for port in _declare_ids(node, model, side)]
        _join_sides(
            node, [name.removeprefix(SIDES[0]) for name, _, _ in inputs[: len(inputs) // 2]]
        )
    else:
        inputs = _declare_ids(node, model)
    vectors = _write_operations(node, model)[model.weights.operations[-1].name]
    vectors, given, start = node("Transpose", vectors, perm=[1, 0, 2]), {}, node.constant([0])
    for side, prefix in zip(SIDES if is_pair else [""], PREFIXES, strict=False):
        stop = node("Add", start, node("Shape", f"{side}words", start=1))
        given[f"{prefix}input_vectors"] = node("Slice", vectors, start, stop, [1])
        given[f"{prefix}words"], start = f"{side}words", stop
        for name, axes in (("marks", [f"{side}time"]), ("sentences", ["sentences", "longest"])):
            if prefix + name in wanted:
                inputs.append((side + name, TensorProto.INT64, ["batch", *axes]))
                given[prefix + name] = side + name
    outputs: dict[str, Port] = {
        value: (name, TensorProto.FLOAT, ["batch", *_ZOO_AXES[name]])
        for name, value in model.network.write(node, given).items()
    }
    return node.as_model(inputs, outputs)


def _join_sides(node: Graph, names: list[str]) -> None:
    """Puts each second text after the first one's padding."""
    shift = node("Mul", node("Shape", f"{SIDES[0]}words", start=1), [0, 1, 0])
    for name in names:
        first, second = (side + name for side in SIDES)
        if name.startswith("subwords"):
            node.name(node("Concat", first, node("Add", second, shift), axis=0), name)
        else:
            node.name(node("Concat", first, second, axis=1), name)


def _write_operations(node: Graph, model: ExportContents) -> dict[str, str]:
    """Returns each value by its name. That of the zoo's network is only its input."""
    values = _given_values(node, model)
    for operation in model.weights.operations:
        parts = [values[name] for name in operation.inputs]
        value = node("Concat", *parts, axis=-1) if len(parts) > 1 else parts[0]
        if not isinstance(operation, base.RunInKeras):
            value = operation.onnx_nodes(node, model.weights[operation.name], value)
        values[operation.name] = value
    return values


def _familiarity(node: Graph, model: ExportContents, usual: float) -> str:
    """Returns `(batch, 1)` factors, as `mek.confidence.familiarity` does."""
    flags = (
        node("Gather", model.known_words(), "words"),
        node.cast(node("Sign", "words"), np.float32),
    )
    known, total = (
        node("Add", node("ReduceSum", one, [1]), np.float32(FREE_WORDS)) for one in flags
    )
    share = node("Div", known, node("Mul", total, np.float32(usual)))
    return node("Pow", node("Min", share, np.float32(1)), np.float32(POWER))


def _declare_ids(node: Graph, model: ExportContents, side: str = "") -> list[Port]:
    """Returns the inputs of one text, with `side` in front of their names."""
    time = f"{side}time"
    shapes: dict[str, list[int | str]] = {"words": ["batch", time]}
    for name in filter(None, model.subword_inputs):  # with a default, so a caller may give none
        node.constant(np.zeros((0, 3), np.int64), side + name)
        shapes[name] = [f"count_of_{side}{name}", 3]
    if model.weights.reads(base.CHARACTER_IDS):
        shapes["characters"] = ["batch", time, "length"]
    if model.weights.reads(base.FEATURE_IDS):
        shapes["traits"] = ["batch", time, model.features.token_features.count]
    if model.weights.reads(base.BAG):
        shapes[NGRAM_IDS] = ["count_of_ngrams", 2]
    return [(side + name, TensorProto.INT64, shape) for name, shape in shapes.items()]


def _given_values(node: Graph, model: ExportContents) -> dict[str, str]:
    """Returns the values that operations start from, time first."""
    node.name(node("Transpose", node("Greater", "words", 0)), IS_REAL)
    node.name(node("ReduceSum", node.cast(IS_REAL, np.int32), [0], keepdims=0), base.LENGTHS)
    rows = [_look_up(node, *one) for one in zip(model.tables, model.subword_inputs, strict=True)]
    values = {base.TABLE_ROWS: node("Concat", *rows, axis=2)} if rows else {}
    for value, port in ((base.CHARACTER_IDS, "characters"), (base.FEATURE_IDS, "traits")):
        if model.weights.reads(value):
            values[value] = port
    values = {name: node("Transpose", values[name], perm=[1, 0, 2]) for name in values}
    if model.weights.reads(base.BAG):
        mean = Pooling(name=base.BAG, inputs=[base.TABLE_ROWS], mode="mean")
        values[base.BAG] = mean.onnx_nodes(node, {}, values[base.TABLE_ROWS])
    return values


def _look_up(node: Graph, table: ExportedTable, subwords: str | None) -> str:
    """Returns `(batch, time, dim)` for the input `words`.

    `subwords` names an `(n, 3)` input of a text, a position and a subword. A token that has any
    there is built from them, whatever its word.
    """
    words = node("Reshape", "words", [-1])
    edges = node.constant(table.piece_starts)
    starts = node("Gather", edges, words)
    counts = node("Sub", node("Gather", edges, node("Add", words, 1)), starts)
    if subwords:
        text, position, subword = (node("Gather", subwords, at, axis=1) for at in range(3))
        given = node("Add", node("Mul", text, node("Shape", "words", start=1)), position)
        zeros = node("Mul", words, 0)
        ones = node("Expand", 1, node("Shape", given))
        given_counts = node("ScatterElements", zeros, given, ones, reduction="add")
        counts = node("Where", node("Greater", given_counts, 0), 0, counts)

    slots = node("Range", 0, node("ReduceMax", counts, keepdims=0), 1)
    filled = node("NonZero", node("Less", slots, node("Unsqueeze", counts, [1])))
    owners, slots = (node("Gather", filled, at) for at in range(2))
    pieces = node("Gather", table.pieces, node("Add", node("Gather", starts, owners), slots))
    pieces = node.cast(pieces, np.int64)
    if subwords:
        pieces = node("Concat", pieces, node("Add", subword, table.first_subword), axis=0)
        owners, counts = node("Concat", owners, given, axis=0), node("Add", counts, given_counts)

    trained = node("Gather", table.trained, node("Gather", table.trained_ids, words))
    counts = node.cast(node("Unsqueeze", counts, [1]), np.float32)
    sums = _sum_rows(node, table.pretrained, pieces, owners, node("Shape", trained))
    built = _scaled(node, table, node("Div", sums, node("Max", counts, np.float32(1))))
    vectors = node("Where", node("Greater", counts, np.float32(0)), built, trained)
    return node("Reshape", vectors, node("Concat", node("Shape", "words"), [-1], axis=0))


def _sum_rows(node: Graph, rows: np.ndarray, pieces: str, owners: str, shape: str) -> str:
    """ScatterND would be shorter, but ONNX Runtime's threads race on a repeated index."""
    values = node.cast(node("Gather", rows, pieces), np.float32)
    places = node("Expand", node("Unsqueeze", owners, [1]), node("Shape", values))
    return node("ScatterElements", node("ConstantOfShape", shape), places, values, reduction="add")


def _scaled(node: Graph, table: ExportedTable, means: str) -> str:
    if table.equal_size:
        sizes = node("Sqrt", node("ReduceMean", node("Mul", means, means), axes=[1]))
        means = node("Div", means, node("Max", sizes, _TINY))
    return node("Mul", means, np.float32(table.scale * (table.equal_size or 1)))


def _tag(node: Graph, model: ExportContents, chain: str, emissions: str) -> tuple[str, str]:
    assert model.tags is not None
    path, marginals = decoding_nodes(node, model.weights[chain], emissions)
    _, groups = model.tags.grouping()
    alike = node("Gather", (groups[:, None] == groups).astype(np.float32), path)
    confidences = node("ReduceSum", node("Mul", marginals, alike), [2], keepdims=0)
    return (
        node("Transpose", node("Where", IS_REAL, node("Gather", groups, path), -1)),
        node("Transpose", node("Where", IS_REAL, confidences, ZERO)),
    )
