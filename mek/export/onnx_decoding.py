"""A CRF's best path and marginals, as ONNX nodes. All is time-major, and padded at the end."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from mek.export.onnx_graph import Graph
from mek.runtime.weights import Layer

_FORBIDDEN = np.float32(-1e9)  # -inf would give NaN where it meets itself
_ZERO = np.float32(0)


def decode(node: Graph, chain: Layer, emissions: str, is_real: str) -> tuple[str, str]:
    """Returns `(time, batch)` tags and `(time, batch, tags)` marginals, arbitrary at padding."""
    moves, start, end = (
        np.maximum(chain[name], _FORBIDDEN) for name in ("transitions", "start", "end")
    )
    after_the_end = node("Pad", is_real, [0, 0, 1, 0])
    goes_on = node("Unsqueeze", node("Slice", after_the_end, [1], [2**62], [0]), [2])
    emissions = node("Add", emissions, node("Where", goes_on, _ZERO, end))
    zeros = node("Mul", node("Gather", emissions, 0), _ZERO)

    def forward(reduction: str) -> str:
        def step(body: Graph, reaching: str, emission: str) -> tuple[str, str]:
            scores = _rescaled(body, body("Add", reaching, emission))
            return _through(body, reduction, scores, moves), scores

        return _scan(node, step, node("Add", zeros, start), [emissions])

    def trace(body: Graph, moves_to_next: str, scores: str, more: str) -> tuple[str, str]:
        scores = body("Add", scores, body("Where", more, moves_to_next, _ZERO))
        tag = body("ArgMax", scores, axis=1, keepdims=0)
        return body("Gather", moves.T, tag), body("Cast", tag, to=TensorProto.FLOAT)

    def backward(body: Graph, onward: str, emission: str, more: str) -> tuple[str, str]:
        rest = body("Where", more, _through(body, "ReduceLogSumExp", onward, moves.T), _ZERO)
        return _rescaled(body, body("Add", rest, emission)), rest

    path = _scan(node, trace, zeros, [forward("ReduceMax"), goes_on], backwards=True)
    rest = _scan(node, backward, zeros, [emissions, goes_on], backwards=True)
    marginals = node("Softmax", node("Add", forward("ReduceLogSumExp"), rest))
    return node("Cast", path, to=TensorProto.INT64), marginals


def _through(node: Graph, reduction: str, scores: str, moves: np.ndarray) -> str:
    return node(reduction, node("Add", node("Unsqueeze", scores, [2]), moves), axes=[1], keepdims=0)


def _rescaled(node: Graph, scores: str) -> str:
    """Keeps a long text's scores small, where float32 is exact enough."""
    return node("Sub", scores, node("ReduceMax", scores, axes=[1]))


def _scan(
    node: Graph,
    step: Callable[..., tuple[str, str]],
    state: str,
    inputs: list[str],
    backwards: bool = False,
) -> str:
    """`step` takes the state and each input, the second a boolean. It gives a state and output."""
    body = node.inner()
    names = body.new_names(1 + len(inputs))
    kinds = (TensorProto.FLOAT, TensorProto.FLOAT, TensorProto.BOOL)
    outputs = [(name, TensorProto.FLOAT, None) for name in step(body, *names)]
    ports = [(name, kind, None) for name, kind in zip(names, kinds, strict=False)]
    return node.several(
        2,
        "Scan",
        state,
        *inputs,
        body=body.as_body(ports, outputs),
        num_scan_inputs=len(inputs),
        scan_input_directions=[int(backwards)] * len(inputs),
        scan_output_directions=[int(backwards)],
    )[1]
