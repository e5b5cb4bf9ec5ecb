"""Writes a trained Keras model's layers as the two ONNX graphs that prediction runs.

The first holds all that depends on a word alone, so that it runs once for each distinct word. That
takes in the first LSTM's input product, which is most of the arithmetic. The graphs are written
node by node because converters turn a masked LSTM into a slow general loop.
"""

import itertools
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from onnx import TensorProto

from mek.layers import CRF, BiLSTM, CharacterCNN, ConcatEmbedding, GatedEmbedding
from mek.layers._projected import ProjectedEmbedding
from mek.layers.fused_lstm import FusedLSTM
from mek.layers.pooling import Pooling
from mek.layers.trait_embedding import TraitEmbedding
from mek.layers.word_convolution import WordConvolution
from mek.models.front_end import CHARACTER_SKIP
from mek.runtime import folder as files
from mek.runtime.chain import Chain
from mek.text.vocabulary import Vocabulary
from mek.training.onnx_graph import Graph, Port

_FORBIDDEN_BELOW = -1e9


def write_graphs(model: keras.Model, folder: Path, multi_label: bool) -> None:
    """Writes all that follows the word tables: the networks and, for a tagger, the CRF's chain."""
    first_lstm = next((layer for layer in model.layers if _directions(layer)), None)
    words, width = _word_graph(model, first_lstm)
    onnx.save(words, folder / files.WORD_NETWORK)
    onnx.save(_text_graph(model, width, first_lstm, multi_label), folder / files.TEXT_NETWORK)
    if crf := _find(model, CRF):
        scores = [keras.ops.convert_to_numpy(part) for part in crf.chain_scores()]
        chain = Chain(*(np.where(part < _FORBIDDEN_BELOW, -np.inf, part) for part in scores))
        chain.save(folder / files.CHAIN)


def _find(model: keras.Model, kind: type) -> Any:
    return next((layer for layer in model.layers if isinstance(layer, kind)), None)


def _directions(layer: Any) -> list[FusedLSTM]:
    if isinstance(layer, BiLSTM):
        return list(layer.directions)
    return [layer] if isinstance(layer, FusedLSTM) else []


def _word_graph(model: keras.Model, first_lstm: Any) -> tuple[onnx.ModelProto, int]:
    """Returns the graph, and the width of its output."""
    node, tables = Graph(), _find(model, ConcatEmbedding)
    inputs: list[Port] = [("vectors", TensorProto.FLOAT, ["words", sum(tables.table_widths)])]
    parts, width = [_combine(node, tables)], tables.output.shape[-1]
    if characters := _find(model, CharacterCNN):
        skip = next((layer for layer in model.layers if layer.name == CHARACTER_SKIP), None)
        inputs.append(("characters", TensorProto.INT32, ["words", "characters"]))
        parts.append(_spell(node, characters, skip))
        width += characters.filters
    if traits := _find(model, TraitEmbedding):
        (rows,) = traits.get_weights()
        rows[: Vocabulary.RESERVED] = 0
        inputs.append(("traits", TensorProto.INT32, ["words", "traits"]))
        parts.append(node("ReduceSum", node("Gather", rows, "traits"), [1], keepdims=0))
        width += traits.dim
    value = node("Concat", *parts, axis=1)
    if weights := [direction.lstm.get_weights() for direction in _directions(first_lstm)]:
        kernels, _, biases = zip(*weights, strict=True)
        value, width = (
            node("Gemm", value, np.hstack(kernels), np.hstack(biases)),
            sum(map(len, biases)),
        )
    return node.as_model(inputs, {value: ("words", TensorProto.FLOAT, ["words", width])}), width


def _combine(node: Graph, layer: ConcatEmbedding) -> str:
    if not isinstance(layer, ProjectedEmbedding):
        return "vectors"
    kernel = layer.kernel.numpy()
    if not isinstance(layer, GatedEmbedding):
        return node("MatMul", "vectors", kernel)
    parts = [
        node("MatMul", node("Slice", "vectors", [start], [end], [1]), kernel[start:end])
        for start, end in itertools.pairwise([0, *itertools.accumulate(layer.table_widths)])
    ]
    projected = node("Concat", *(node("Unsqueeze", part, [1]) for part in parts), axis=1)
    scores = node("Add", node("MatMul", projected, layer.gate.numpy()), layer.bias.numpy())
    shares = node("Mul", node("Softmax", scores, axis=1), np.float32(len(parts)))
    return node("ReduceSum", node("Mul", projected, shares), [1], keepdims=0)


def _spell(node: Graph, layer: CharacterCNN, skip: keras.layers.Dense | None) -> str:
    embeddings, kernel, bias = layer.get_weights()
    embeddings[0] = 0
    vectors = node("Transpose", node("Gather", embeddings, "characters"), perm=[0, 2, 1])
    padding = node("Unsqueeze", node("Equal", "characters", np.int32(0)), [1])
    scores = node("Where", padding, np.float32(-1e4), _convolve(node, vectors, kernel, bias))
    spelt = node("Tanh", node("ReduceMax", scores, axes=[2], keepdims=0))
    return spelt if skip is None else node("Add", spelt, _dense(node, skip, spelt))


def _text_graph(
    model: keras.Model, width: int, first_lstm: Any, multi_label: bool
) -> onnx.ModelProto:
    """Takes the word graph's rows, and `(time, batch)` ids of them. Row 0 is zeros, for padding."""
    node = Graph()
    value = (
        _recur_on_gates(node, _directions(first_lstm))
        if first_lstm
        else node("Gather", "words", "ids")
    )
    for layer in model.layers:
        if _directions(layer) and layer is not first_lstm:
            value = _recur(node, _directions(layer), value)
        elif isinstance(layer, WordConvolution):
            value = _convolve_words(node, layer, value)

    outputs: dict[str, Port] = {}
    if crf := _find(model, CRF):
        scores = _dense(node, crf, value)
        outputs[scores] = ("scores", TensorProto.FLOAT, ["time", "batch", crf.tag_count])
    if pooling := _find(model, Pooling):
        value = _pool(node, pooling.mode, value)
        for layer in model.layers:
            if isinstance(layer, keras.layers.Dense) and layer.name != CHARACTER_SKIP:
                value = _dense(node, layer, value)
        value = node("Sigmoid" if multi_label else "Softmax", value)
        classes = model.get_layer("logits").units
        outputs[value] = ("probabilities", TensorProto.FLOAT, ["batch", classes])
    inputs: list[Port] = [
        ("words", TensorProto.FLOAT, ["words", width]),
        ("ids", TensorProto.INT32, ["time", "batch"]),
        ("lengths", TensorProto.INT32, ["batch"]),
    ]
    return node.as_model(inputs, outputs)


def _recur_on_gates(node: Graph, directions: list[FusedLSTM]) -> str:
    """An LSTM whose input product is done, which ONNX's own LSTM cannot take."""
    units = directions[0].units
    gates = node("Reshape", "words", [-1, 4 * units])  # a row for each word and direction
    is_word = node("Cast", node("Greater", "ids", np.int32(0)), to=TensorProto.FLOAT)
    mask = node("Unsqueeze", is_word, [2])
    zeros = node("ConstantOfShape", node("Concat", node("Shape", "lengths"), [units], axis=0))
    states = []
    for backward, direction in enumerate(directions):
        rows = node("Add", node("Mul", "ids", np.int32(len(directions))), np.int32(backward))
        *_, state = node.several(
            3,
            "Scan",
            *(zeros, zeros, rows, mask),
            body=_lstm_step(node.inner(), gates, direction.lstm.get_weights()[1]),
            num_scan_inputs=2,
            scan_input_directions=[backward, backward],
            scan_output_directions=[backward],
        )
        states.append(state)
    return node("Concat", *states, axis=2)


def _lstm_step(node: Graph, gates: str, recurrent: np.ndarray) -> onnx.GraphProto:
    state, cell, rows, mask = names = node.new_names(4)
    summed = node("Gemm", state, recurrent, node("Gather", gates, rows))
    i, f, c, o = node.several(4, "Split", summed, axis=1)
    kept, added = (
        node("Mul", node("Sigmoid", f), cell),
        node("Mul", node("Sigmoid", i), node("Tanh", c)),
    )
    # An empty cell gives a zero state, so the backward direction starts afresh after the padding.
    cell = node("Mul", node("Add", kept, added), mask)
    state = node("Mul", node("Sigmoid", o), node("Tanh", cell))
    outputs = [state, cell, node("Identity", state)]
    return node.as_body(
        [(name, TensorProto.INT32 if name == rows else TensorProto.FLOAT, None) for name in names],
        [(name, TensorProto.FLOAT, None) for name in outputs],
    )


def _dense(node: Graph, layer: Any, value: str) -> str:
    value = node("Add", node("MatMul", value, layer.kernel.numpy()), layer.bias.numpy())
    is_relu = getattr(layer, "activation", None) is keras.activations.relu
    return node("Relu", value) if is_relu else value


def _recur(node: Graph, directions: list[FusedLSTM], value: str) -> str:
    def reorder(weight: np.ndarray) -> np.ndarray:
        i, f, c, o = np.split(weight.T, 4)
        return np.concatenate([i, o, f, c])

    weights = zip(*(direction.lstm.get_weights() for direction in directions), strict=True)
    kernel, recurrent, bias = (np.stack([reorder(one) for one in both]) for both in weights)
    states = node(
        "LSTM",
        value,
        kernel,
        recurrent,
        np.concatenate([bias, np.zeros_like(bias)], axis=1),
        node("Max", "lengths", np.int32(1)),
        hidden_size=directions[0].units,
        direction="bidirectional" if len(directions) == 2 else "forward",
    )
    return node("Reshape", node("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])


def _convolve(node: Graph, channels_first: str, kernel: np.ndarray, bias: np.ndarray) -> str:
    width = len(kernel)
    return node("Conv", channels_first, kernel.T, bias, pads=[(width - 1) // 2, width // 2])


def _convolve_words(node: Graph, layer: WordConvolution, value: str) -> str:
    value = node("Transpose", value, perm=[1, 2, 0])
    filtered = [_convolve(node, value, *part.get_weights()) for part in layer.convolutions]
    return node("Transpose", node("Relu", node("Concat", *filtered, axis=1)), perm=[2, 0, 1])


def _pool(node: Graph, mode: str, value: str) -> str:
    steps = node("Cast", node("Gather", node("Shape", value), 0), to=TensorProto.INT32)
    times = node("Unsqueeze", node("Range", np.int32(0), steps, np.int32(1)), [1, 2])
    last = node("Unsqueeze", node("Sub", "lengths", np.int32(1)), [1])
    chosen = node("LessOrEqual" if mode == "max" else "Equal", times, last)
    pooled = node("ReduceMax", node("Where", chosen, value, np.float32(-1e4)), axes=[0], keepdims=0)
    return node("Where", node("Less", last, np.int32(0)), np.float32(0), pooled)
