"""The contextual encoders in 8 bits. Each gives a text float16 `(tokens, layers, dim)`."""

from collections.abc import Callable, Sequence

import numpy as np
from onnx import TensorProto

from mek.contextual import characters
from mek.contextual.cove_files import CoveWeights, tensor_names
from mek.contextual.elmo_files import ElmoOptions
from mek.contextual.tensors import Tensors
from mek.contextual.transformer_files import POSITIONS, SEGMENTS, WORDS, TransformerOptions
from mek.graphs.graph import RUNTIME, Graph, Port
from mek.graphs.products import product_in_8_bits
from mek.graphs.recurrence import Cell, lstm_in_8_bits
from mek.graphs.session import Run, start_session
from mek.runtime.batching import stack_padded
from mek.text.vocabulary import Vocabulary

_LARGEST = np.float32(np.finfo(np.float16).max)
_LENGTHS: Port = ("lengths", TensorProto.INT64, ["batch"])


def transformer(
    options: TransformerOptions, tensors: Tensors
) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
    """The result takes each window's subword ids. Only attention works on padded windows."""
    node, words = Graph(), tensors.pop(WORDS)
    places = tensors[POSITIONS][options.first_position :]
    places = places + tensors[SEGMENTS][0] if options.segments else places

    def dense(values: str, *names: str) -> str:
        kernel, bias = (
            np.concatenate([tensors.pop(f"{name}.{end}") for name in names])
            for end in ("weight", "bias")
        )
        return product_in_8_bits(node, values, kernel.T, bias)

    def norm(values: str, name: str) -> str:
        gamma, beta = (tensors[f"{name}.LayerNorm.{end}"] for end in ("weight", "bias"))
        return node("LayerNormalization", values, gamma, beta, epsilon=options.epsilon)

    def residual(states: str, update: str, name: str) -> str:
        return norm(node("Add", states, dense(update, f"{name}.dense")), name)

    def attend(states: str, name: str) -> str:
        parts = dense(states, *(f"{name}.{part}" for part in ("query", "key", "value")))
        given = *node.split(node("Gather", parts, "padded"), [options.width] * 3), "", "mask"
        attended = node("MultiHeadAttention", *given, num_heads=options.heads, domain=RUNTIME)
        return node("Gather", node("Flatten", attended, axis=2), "real")

    layers = [norm("embeddings", "embeddings")]
    for name in (f"encoder.layer.{at}" for at in range(options.layers)):
        attended = attend(layers[-1], f"{name}.attention.self")
        states = residual(layers[-1], attended, f"{name}.attention.output")
        inner = dense(states, f"{name}.intermediate.dense")
        if options.activation == "relu":
            inner = node("Relu", inner)
        else:
            kind = "Gelu" if options.activation == "gelu" else "FastGelu"
            inner = node(kind, inner, domain=RUNTIME)
        layers.append(residual(states, inner, f"{name}.output"))
    inputs: list[Port] = [
        ("embeddings", TensorProto.FLOAT, ["tokens", options.width]),
        ("mask", TensorProto.INT32, ["batch", "time"]),
        ("padded", TensorProto.INT64, ["batch", "time"]),
        ("real", TensorProto.INT64, ["tokens"]),
    ]
    run = _start(node, inputs, layers)

    def encode(windows: Sequence[np.ndarray]) -> list[np.ndarray]:
        mask = stack_padded(list(map(np.ones_like, windows)))
        padded = mask.cumsum(dtype=np.int64).reshape(mask.shape) - 1
        embeddings = words[np.concatenate(windows)] + places[mask.nonzero()[1]]
        given = {"embeddings": embeddings, "mask": mask, "real": np.flatnonzero(mask)}
        return np.split(run(given | {"padded": padded})[0], padded[1:, 0])

    return encode


def cove(weights: CoveWeights) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The result takes padded word vectors, and the sentences' lengths."""
    node = Graph()

    def direction(inputs: str, layer: int, backwards: bool) -> str:
        kernel, recurrent, *biases = map(
            weights.tensors.__getitem__, tensor_names(layer, backwards)
        )
        cell = Cell(kernel.T, recurrent.T, np.add(*biases))
        return lstm_in_8_bits(node, inputs, "lengths", cell, backwards)

    layers = [node("Mul", "vectors", np.float32(weights.scale))]
    for at in range(weights.layers):
        both = (direction(layers[-1], at, backwards) for backwards in (False, True))
        layers.append(node("Concat", *both, axis=2))
    vectors: Port = ("vectors", TensorProto.FLOAT, ["time", "batch", weights.input_dim])
    run = _start(node, [vectors, _LENGTHS], layers[1:])

    def encode(vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return run({"vectors": vectors.swapaxes(0, 1), "lengths": lengths})[0].swapaxes(0, 1)

    return encode


def elmo(options: ElmoOptions, tensors: Tensors) -> Callable[[Sequence[Sequence[str]]], np.ndarray]:
    """The result takes sentences. It spells each distinct word of them once."""
    node = Graph()
    tokens = node("Gather", _elmo_words(node, options, tensors), "places")

    def direction(backwards: bool) -> list[str]:
        states = [tokens]
        for at in range(options.layers):
            kernels, bias, *projection = map(tensors.pop, options.lstm_shapes(int(backwards), at))
            # The files leave out the 1 that the forget gate adds.
            bias = bias + np.repeat(np.array([0, 0, 1, 0], np.float32), options.units)
            kernel, recurrent = np.split(kernels, 2)
            clips = options.cell_clip, options.projection_clip
            cell = Cell(kernel, recurrent, bias, next(iter(projection), None), "icfo", *clips)
            read = lstm_in_8_bits(node, states[-1], "lengths", cell, backwards)
            states.append(
                node("Add", read, states[-1]) if at and options.skip_connections else read
            )
        return states

    pairs = zip(direction(False), direction(True), strict=True)
    inputs = [
        ("characters", TensorProto.INT32, ["words", "longest"]),
        ("places", TensorProto.INT32, ["time", "batch"]),
        _LENGTHS,
    ]
    run = _start(node, inputs, [node("Concat", *pair, axis=2) for pair in pairs])
    marks = characters.SENTENCE_START, characters.SENTENCE_END
    markers = [characters.marker(mark, options.max_characters) for mark in marks]

    def encode(sentences: Sequence[Sequence[str]]) -> np.ndarray:
        words = Vocabulary(word for sentence in sentences for word in sentence)
        # The markers take the vocabulary's two reserved ids.
        spelt = np.vstack([*markers, characters.spell(words.words, options.max_characters)])
        rows = [np.r_[0, words.ids(sentence), 1].astype(np.int32) for sentence in sentences]
        # Past the longest word, one window of fill has the same maximum as many.
        longest = (spelt < characters.FILL).sum(axis=1).max() + max(options.filters)[0]
        given = {"characters": spelt[:, :longest], "places": stack_padded(rows).T}
        return run(given | {"lengths": np.array(list(map(len, rows)))})[0][1:].swapaxes(0, 1)

    return encode


def _elmo_words(node: Graph, options: ElmoOptions, tensors: Tensors) -> str:
    def dense(vectors: str, group: str, part: str) -> str:
        kernel, bias = (tensors.pop(f"{group}/{kind}_{part}") for kind in "Wb")
        return product_in_8_bits(node, vectors, kernel, bias)

    table = np.pad(tensors["char_embed"], [(1, 0), (0, 0)])
    spelt, groups = node("Transpose", node("Gather", table, "characters"), perm=[0, 2, 1]), []
    for at in range(len(options.filters)):
        scores = node("Conv", spelt, tensors[f"CNN/W_cnn_{at}"][0].T, tensors[f"CNN/b_cnn_{at}"])
        groups.append(node("ReduceMax", scores, axes=[2], keepdims=0))
    vectors = node(options.activation.title(), node("Concat", *groups, axis=1))
    for group in (f"CNN_high_{at}" for at in range(options.highways)):
        gate = node("Sigmoid", dense(vectors, group, "carry"))
        change = node("Sub", node("Relu", dense(vectors, group, "transform")), vectors)
        vectors = node("Add", vectors, node("Mul", gate, change))
    return dense(vectors, "CNN_proj", "proj") if "CNN_proj/W_proj" in tensors else vectors


def _start(node: Graph, inputs: Sequence[Port], layers: Sequence[str]) -> Run:
    halves = (node.cast(node("Clip", one, -_LARGEST, _LARGEST), np.float16) for one in layers)
    stacked = node("Concat", *(node("Unsqueeze", one, [-2]) for one in halves), axis=-2)
    return start_session(node, inputs, {stacked: ("states", TensorProto.FLOAT16, None)})
