"""Builds an ONNX graph one node at a time."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operations

_OPSET = 17
_IR_VERSION = 8
_SMALLEST_OUTSIDE = 1024  # bytes
_ALIGNMENT = 4096

Port = tuple[str, int, Sequence[int | str] | None]  # a name, a type and a shape


class Graph:
    """With a `data_file`, large constants go straight there, and never into a protocol buffer."""

    def __init__(self, names: Iterator[str] | None = None, data_file: Path | None = None) -> None:
        self._data_file = data_file
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = names or (f"value_{number}" for number in itertools.count())

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and names its output. An input that is not a name becomes a constant."""
        return self._several(1, operation, *inputs, **attributes)[0]

    def cast(self, value: str, dtype: type) -> str:
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def split(self, value: str, widths: Sequence[int]) -> list[str]:
        """Cuts the last axis into parts."""
        return self._several(len(widths), "Split", value, widths, axis=-1)

    def top(self, value: str, count: str, largest: bool = True) -> list[str]:
        """Returns the most extreme values along the last axis, in order, and their places."""
        return self._several(2, "TopK", value, count, largest=int(largest))

    def places(self, value: str, axis: int) -> str:
        """Counts from 0 along an axis."""
        return self("Range", 0, self("Gather", self("Shape", value), axis), 1)

    def zero_rows(self, vector: str, width: int) -> str:
        """Returns a row for each of a vector's values."""
        return self("ConstantOfShape", self("Concat", self("Shape", vector), [width], axis=0))

    def name(self, value: str, name: str) -> None:
        """Makes a value known by another name too."""
        self._nodes.append(helper.make_node("Identity", [value], [name]))

    def scan(
        self, step: Callable[..., tuple[str, str]], state: str, inputs: list[str], backwards: bool
    ) -> str:
        """Adds a loop over the first axis of one input of floats, and optionally one of booleans.

        `step` takes the loop's graph, the state and each input, and gives a state and an output.
        """
        body = Graph(self._names)  # it may read this graph's values
        names = self._new_names(1 + len(inputs))
        kinds = (TensorProto.FLOAT, TensorProto.FLOAT, TensorProto.BOOL)
        outputs = [(name, TensorProto.FLOAT, None) for name in step(body, *names)]
        ports = [(name, kind, None) for name, kind in zip(names, kinds, strict=False)]
        return self._several(
            2,
            "Scan",
            state,
            *inputs,
            body=body._as_graph(ports, outputs),
            num_scan_inputs=len(inputs),
            scan_input_directions=[int(backwards)] * len(inputs),
            scan_output_directions=[int(backwards)],
        )[1]

    def fixed_point(self, step: Callable[["Graph", str], str], state: str) -> str:
        """Adds a loop that applies `step` to floats until they no longer change."""
        body = Graph(self._names)
        turn, goes_on, before = self._new_names(3)
        after = step(body, before)
        change = body("ReduceMax", body("Abs", body("Sub", after, before)), keepdims=0)
        inputs: list[Port] = [
            (turn, TensorProto.INT64, []),
            (goes_on, TensorProto.BOOL, []),
            (before, TensorProto.FLOAT, None),
        ]
        has_changed: Port = (body.cast(change, np.bool_), TensorProto.BOOL, [])
        loop = body._as_graph(inputs, [has_changed, (after, TensorProto.FLOAT, None)])
        return self("Loop", "", np.True_, state, body=loop)

    def _several(self, count: int, operation: str, *inputs: Any, **attributes: Any) -> list[str]:
        """Adds a node that has several outputs."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = self._new_names(count)
        self._nodes.append(helper.make_node(operation, names, outputs, **attributes))
        return outputs

    def _new_names(self, count: int) -> list[str]:
        return list(itertools.islice(self._names, count))

    def _as_graph(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> onnx.GraphProto:
        ports = (
            [helper.make_tensor_value_info(*port) for port in side] for side in (inputs, outputs)
        )
        return helper.make_graph(self._nodes, "mek", next(ports), next(ports), self._constants)

    def as_model(self, inputs: Sequence[Port], outputs: Mapping[str, Port]) -> onnx.ModelProto:
        """`outputs` maps a value to the port that it becomes."""
        for value, (name, _, _) in outputs.items():
            self.name(value, name)
        opsets = [helper.make_opsetid("", _OPSET)]
        opsets += [helper.make_opsetid(RUNTIME, 1)] * any(one.domain for one in self._nodes)
        graph = self._as_graph(inputs, list(outputs.values()))
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def constant(self, value: Any, name: str | None = None) -> str:
        """Adds a constant. One with an input's name is that input's default."""
        array, name = np.asarray(value), name or next(self._names)
        if self._data_file and array.nbytes >= _SMALLEST_OUTSIDE:
            self._constants.append(_append(array, name, self._data_file))
        else:
            self._constants.append(numpy_helper.from_array(array, name))
        return name


def _append(array: np.ndarray, name: str, path: Path) -> TensorProto:
    with path.open("ab") as file:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        place = {"location": path.name, "offset": file.tell(), "length": array.nbytes}
        file.write(np.ascontiguousarray(array).data)
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key=k, value=str(v)) for k, v in place.items()],
    )
