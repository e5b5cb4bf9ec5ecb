"""Writes a trained Keras model's layers as the ONNX graphs that prediction runs.

They are written node by node because converters turn a masked LSTM into a slow general loop.
"""

import itertools
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mek.layers import CRF, BiLSTM, CharacterCNN
from mek.layers.fused_lstm import FusedLSTM
from mek.layers.pooling import Pooling
from mek.layers.word_convolution import WordConvolution
from mek.models.front_end import CHARACTER_SKIP
from mek.runtime import folder as files
from mek.runtime.chain import Chain

_OPSET = 17
_IR_VERSION = 8
_FORBIDDEN_BELOW = -1e9


def write_graphs(model: keras.Model, word_dim: int, folder: Path) -> None:
    """Writes all that follows the word tables: the networks and, for a tagger, the CRF's chain."""
    input_dim = word_dim
    for layer in model.layers:
        if isinstance(layer, CharacterCNN):
            skip = next((other for other in model.layers if other.name == CHARACTER_SKIP), None)
            onnx.save(_character_graph(layer, skip), folder / files.CHARACTER_NETWORK)
            input_dim += layer.filters
        if isinstance(layer, CRF):
            scores = [keras.ops.convert_to_numpy(part) for part in layer.chain_scores()]
            chain = Chain(*(np.where(part < _FORBIDDEN_BELOW, -np.inf, part) for part in scores))
            chain.save(folder / files.CHAIN)
    onnx.save(_encoder_graph(model, input_dim), folder / files.NETWORK)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"value_{number}" for number in itertools.count())

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and names its output. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = next(self._names)
        self._nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name

    def finish(self, inputs: list[tuple], result: str, output: tuple) -> onnx.ModelProto:
        """Inputs and the output are each a name, a type and a shape."""
        self._nodes.append(helper.make_node("Identity", [result], [output[0]]))
        graph = helper.make_graph(
            self._nodes,
            "mek",
            [helper.make_tensor_value_info(*value) for value in inputs],
            [helper.make_tensor_value_info(*output)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _character_graph(layer: CharacterCNN, skip: keras.layers.Dense | None) -> onnx.ModelProto:
    node = _Graph()
    embeddings, kernel, bias = layer.get_weights()
    embeddings[0] = 0
    vectors = node("Transpose", node("Gather", embeddings, "characters"), perm=[0, 2, 1])
    padding = node("Unsqueeze", node("Equal", "characters", np.int32(0)), [1])
    scores = node("Where", padding, np.float32(-1e4), _convolve(node, vectors, kernel, bias))
    spelt = node("Tanh", node("ReduceMax", scores, axes=[2], keepdims=0))
    if skip is not None:
        spelt = node("Add", spelt, _dense(node, skip, spelt))
    return node.finish(
        [("characters", TensorProto.INT32, ["words", "characters"])],
        spelt,
        ("vectors", TensorProto.FLOAT, ["words", layer.filters]),
    )


def _encoder_graph(model: keras.Model, input_dim: int) -> onnx.ModelProto:
    """Takes `(time, batch, input_dim)` vectors, which are zero past each text's length."""
    node = _Graph()
    value = "vectors"
    for layer in model.layers:
        if isinstance(layer, BiLSTM):
            value = _recur(node, layer.directions, value)
        elif isinstance(layer, FusedLSTM):
            value = _recur(node, [layer], value)
        elif isinstance(layer, WordConvolution):
            value = _convolve_words(node, layer, value)
        elif isinstance(layer, Pooling):
            value = _pool(node, layer.mode, value)
        elif isinstance(layer, (keras.layers.Dense, CRF)) and layer.name != CHARACTER_SKIP:
            value = _dense(node, layer, value)

    last = model.layers[-1]
    if isinstance(last, CRF):
        output = ("scores", TensorProto.FLOAT, ["time", "batch", last.tag_count])
    else:
        value = node("Softmax", value)
        output = ("probabilities", TensorProto.FLOAT, ["batch", last.units])
    inputs = [
        ("vectors", TensorProto.FLOAT, ["time", "batch", input_dim]),
        ("lengths", TensorProto.INT32, ["batch"]),
    ]
    return node.finish(inputs, value, output)


def _dense(node: _Graph, layer: Any, value: str) -> str:
    value = node("Add", node("MatMul", value, layer.kernel.numpy()), layer.bias.numpy())
    is_relu = getattr(layer, "activation", None) is keras.activations.relu
    return node("Relu", value) if is_relu else value


def _recur(node: _Graph, directions: list[FusedLSTM], value: str) -> str:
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


def _convolve(node: _Graph, channels_first: str, kernel: np.ndarray, bias: np.ndarray) -> str:
    width = len(kernel)
    return node("Conv", channels_first, kernel.T, bias, pads=[(width - 1) // 2, width // 2])


def _convolve_words(node: _Graph, layer: WordConvolution, value: str) -> str:
    value = node("Transpose", value, perm=[1, 2, 0])
    filtered = [_convolve(node, value, *part.get_weights()) for part in layer.convolutions]
    return node("Transpose", node("Relu", node("Concat", *filtered, axis=1)), perm=[2, 0, 1])


def _pool(node: _Graph, mode: str, value: str) -> str:
    steps = node("Cast", node("Gather", node("Shape", value), 0), to=TensorProto.INT32)
    times = node("Unsqueeze", node("Range", np.int32(0), steps, np.int32(1)), [1, 2])
    last = node("Unsqueeze", node("Sub", "lengths", np.int32(1)), [1])
    chosen = node("LessOrEqual" if mode == "max" else "Equal", times, last)
    pooled = node("ReduceMax", node("Where", chosen, value, np.float32(-1e4)), axes=[0], keepdims=0)
    return node("Where", node("Less", last, np.int32(0)), np.float32(0), pooled)
