"""Turns the `network.keras` of entailment, qa, srl or coref into ONNX nodes, without Keras."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from onnx import TensorProto

from mek.contextual.tensors import own_datasets
from mek.graphs import attention, layers, spans
from mek.graphs.graph import Graph, Port
from mek.graphs.layers import Layer, Value
from mek.graphs.session import start_session
from mek.runtime import folder as files

# Each layer is written for the ways in which these models use it.
_MODELS = ("esim", "biattentive_classifier", "attentive_reader", "role_labeller", "span_ranker")
_WRITERS = layers.WRITERS | attention.WRITERS | spans.WRITERS
_TYPES = {"int32": TensorProto.INT32, "float32": TensorProto.FLOAT}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, RuntimeError, zipfile.BadZipFile)


@dataclass(frozen=True)
class SavedNetwork:
    """A functional model's config, and each layer's weights by its name."""

    config: dict[str, Any]
    weights: dict[str, list[np.ndarray]]

    @classmethod
    def open(cls, path: Path) -> Self | None:
        """Returns None for another kind of model, which only Keras can run."""
        files.check_archive(path)
        try:
            with zipfile.ZipFile(path) as archive:
                config = json.loads(archive.read("config.json"))["config"]
                kinds = {layer["class_name"] for layer in config["layers"]}
                if config["name"] not in _MODELS or not kinds <= {"InputLayer", *_WRITERS}:
                    return None
                return cls(config, _read_weights(archive.read("model.weights.h5")))
        except _DAMAGE as error:
            raise files.damaged(path) from error

    @property
    def inputs(self) -> list[Port]:
        own = (one["config"] for one in self.config["layers"] if one["class_name"] == "InputLayer")
        return [(one["name"], _TYPES[one["dtype"]], one["batch_shape"]) for one in own]

    def write(self, node: Graph, inputs: Mapping[str, str]) -> dict[str, str]:
        """Returns the outputs by their layers' names."""
        by_name = {layer["name"]: layer for layer in self.config["layers"]}
        calls = {(name, 0): [Value(value)] for name, value in inputs.items()}

        def output(name: str, call: int, index: int) -> Value:
            if (name, call) not in calls:
                entry = by_name[name]
                (argument,) = entry["inbound_nodes"][call]["args"]
                tensors = argument if isinstance(argument, list) else [argument]
                given = [output(*tensor["config"]["keras_history"]) for tensor in tensors]
                layer = Layer(entry["config"], self.weights.get(name, []))
                written = _WRITERS[entry["class_name"]](node, layer, *given)
                calls[name, call] = written if isinstance(written, list) else [written]
            return calls[name, call][index]

        ends = self.config["output_layers"]
        return {
            end[0]: output(*end).name
            for end in (ends.values() if isinstance(ends, dict) else [ends])
        }

    def start(self) -> Callable[[Mapping[str, np.ndarray]], Any]:
        """Returns a function of a batch, which gives one output or a dict of them."""
        node, names = Graph(), [name for name, _, _ in self.inputs]
        outputs = self.write(node, dict(zip(names, names, strict=True)))
        ports = {value: (name, TensorProto.FLOAT, None) for name, value in outputs.items()}
        run = start_session(node, self.inputs, ports)

        def network(batch: Mapping[str, np.ndarray]) -> Any:
            found = run({name: batch[name] for name in names})
            return dict(zip(outputs, found, strict=True)) if found[1:] else found[0]

        return network


def _read_weights(content: bytes) -> dict[str, list[np.ndarray]]:
    """A layer's own weights come first, and then those of its parts in order of their paths."""
    groups: dict[str, list[Any]] = {}

    def note_layer(path: str, item: Any) -> None:
        if path.startswith("layers/") and path.split("/")[2:] == ["vars"]:
            groups[item.attrs["name"]] = path.split("/")[:2]

    def order(path: list[str]) -> tuple:
        return path[2] != "vars", path[:-1], int(path[-1])

    with h5py.File(io.BytesIO(content), "r") as file:
        file.visititems(note_layer)
        datasets = own_datasets(file)
        if sum(one.nbytes for one in datasets.values()) > len(content):
            raise ValueError("the weights are larger than their file")
        paths = [path.split("/") for path in datasets]
        return {
            name: [
                np.asarray(datasets["/".join(path)], np.float32)
                for path in sorted((one for one in paths if one[:2] == group), key=order)
            ]
            for name, group in groups.items()
        }
