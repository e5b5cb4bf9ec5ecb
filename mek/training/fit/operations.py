"""Turns a trained Keras model into the list of operations that prediction and exports run."""

import itertools
import json
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import keras
import numpy as np

from mek.errors import MekError
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.ops import OPERATIONS
from mek.runtime.ops.base import (
    CHARACTER_IDS,
    FEATURE_IDS,
    LOGITS,
    TABLE_ROWS,
    Arrays,
    Operation,
    RunInKeras,
)
from mek.runtime.ops.characters import CharacterSkip
from mek.runtime.ops.lstm import LSTM
from mek.runtime.ops.mix import Mix
from mek.runtime.token_vectors import given_forms, write_gates
from mek.runtime.weights import Weights, write_weights
from mek.tasks.linear_part import LinearPart

_GIVEN = {"words": TABLE_ROWS, "characters": CHARACTER_IDS, "traits": FEATURE_IDS}


def save_operations(
    folder: Path,
    manifest: dict[str, Any],
    model: keras.Model,
    commonest_words: np.ndarray | None,
    *,
    through_keras: bool,
    linear: LinearPart | None = None,
    lstm_bits: int = 16,
) -> dict[str, Any]:
    """Writes the weights and the stored gates, and returns what the manifest must add for them.

    With `through_keras`, only the front end becomes operations, and the folder must already have
    the other layers in its `network.keras`.

    Raises:
        MekError: If prediction would lose a layer. The message names it.
    """
    listing = _Listing(model, front_end_only=through_keras)
    if through_keras:
        listing.leave_rest_to(folder / files.NETWORK)
    for operation in listing.operations:
        if isinstance(operation, LSTM):
            operation.bits = 8 if lstm_bits == 8 else 16
    listed = listing.operations, listing.arrays
    weights = _UnsavedWeights(
        folder, manifest, *(linear.blended_with(*listed) if linear else listed)
    )
    # From the saved tables, so that a stored word gets just what it would get afresh.
    features = Features.open(folder, manifest["features"])
    weights.check_fit(given_forms(features))
    if commonest_words is not None:
        write_gates(folder, features, weights, commonest_words)
    return write_weights(folder, weights)


class _UnsavedWeights(Weights):
    def misfit(self, problem: str) -> MekError:
        """No file has been read, so the fault is in an operation's class."""
        return MekError(f"the model cannot be saved, since {problem}. See mek/runtime/ops.")


class _Listing:
    """Finds the operations of a model's layers, and lists each after those that it reads."""

    def __init__(self, model: keras.Model, front_end_only: bool) -> None:
        self.operations: list[Operation] = []
        self.arrays: dict[str, Arrays] = {}
        self._front_end_only = front_end_only
        self._left_to_keras: list[Any] = []
        self._outputs = {id(tensor) for tensor in model.outputs}
        # By a tensor's id, the names of the values that it holds side by side.
        self._values: dict[int, list[str]] = {
            id(tensor): [_GIVEN.get(tensor.name, tensor.name.replace("contextual", "encoder"))]
            for tensor in model.inputs
        }
        # Keras's `operations` are the layers, and any arithmetic on their outputs.
        layers = [one for one in model.operations if not isinstance(one, keras.layers.InputLayer)]
        self._waiting = {id(keras.tree.flatten(layer.output)[0]): layer for layer in layers}
        while self._waiting:
            self._visit(next(reversed(self._waiting)))

    def leave_rest_to(self, network: Path) -> None:
        """Ends the list with the entry for Keras, having checked that it has the other layers."""
        with zipfile.ZipFile(network) as archive:
            layers = json.loads(archive.read("config.json"))["config"]["layers"]
        saved = Counter(layer["class_name"] for layer in layers)
        saved["Add"] += CharacterSkip.kind() in self.arrays  # a second text's, in the front end
        for layer in reversed(self._left_to_keras):  # so that one in the front end is named
            saved[type(layer).__name__] -= 1
            if saved[type(layer).__name__] < 0 and not _changes_nothing(layer):
                raise _no_operation(layer)
        read = {name for operation in self.operations for name in operation.inputs}
        ordered = sorted(self.operations, key=lambda one: (OPERATIONS.index(type(one)), one.name))
        names = [TABLE_ROWS, *(operation.name for operation in ordered)]
        inputs = [name for name in names if name not in read]
        self.operations.append(RunInKeras(name="network", inputs=inputs))

    def _visit(self, output: int) -> None:
        layer = self._waiting.pop(output)
        for tensor in keras.tree.flatten(layer.input):
            if id(tensor) in self._waiting:
                self._visit(id(tensor))
        if names := self._passed_on(layer) or self._add_operations(layer):
            self._values[output] = names
        elif self._front_end_only:
            self._left_to_keras.append(layer)
        elif self._names(layer.input):
            raise _no_operation(layer)
        else:
            raise MekError(
                f"the model cannot be saved, since the layer before {layer.name!r} is used twice. "
                "Have the task run its network through Keras."
            )

    def _names(self, tensors: Any) -> list[str] | None:
        """Returns None if a tensor comes from no operation, as from a layer's second use."""
        parts = [self._values.get(id(tensor), []) for tensor in keras.tree.flatten(tensors)]
        return list(itertools.chain(*parts)) if all(parts) else None

    def _passed_on(self, layer: Any) -> list[str] | None:
        """Returns the values that a layer hands on unchanged, if that is all that it does."""
        if type(layer).__name__ == "FrozenStates":  # its second input is only for the mask
            return self._names(layer.input[0])
        names = self._names(layer.input)
        if type(layer) is keras.layers.Add:
            skips = (one for one in self.operations if isinstance(one, CharacterSkip))
            return next(([one.name] for one in skips if names == [*one.inputs, one.name]), None)
        return names if _changes_nothing(layer) else None

    def _add_operations(self, layer: Any) -> list[str] | None:
        """Returns the name of the last one's output, or None if the layer has no operation."""
        found = [
            (kind, taken)
            for kind in OPERATIONS
            if type(layer).__name__ in kind.keras_layers
            and (not self._front_end_only or kind.gives == "words" or kind is Mix)
            and (taken := kind.from_keras(layer))
        ]
        if not found or not (inputs := self._names(found[0][0].keras_inputs(layer))):
            return None
        for kind, (arrays, options) in found:
            name = self._new_name(kind, layer)
            self.operations.append(kind(name=name, inputs=inputs, **options))
            self.arrays[name] = {
                key: np.ascontiguousarray(array, np.float32) for key, array in arrays.items()
            }
            inputs = [name]
        return inputs

    def _new_name(self, kind: type[Operation], layer: Any) -> str:
        """Keras's own names will not do, since their numbers depend on what else was built."""
        if kind is Mix:
            return layer.name
        if level := re.fullmatch(r"crf(\d*)", layer.name):
            return kind.kind() + level[1]
        if id(layer.output) in self._outputs and "CRF" not in kind.keras_layers:
            return LOGITS
        names = (f"{kind.kind()}{number or ''}" for number in itertools.count())
        return next(name for name in names if name not in self.arrays)


def _changes_nothing(layer: Any) -> bool:
    """Tells whether, in prediction, a layer only hands on its inputs, side by side."""
    if type(layer) is keras.layers.Concatenate:
        return layer.axis == -1
    return type(layer).__name__ in ("Dropout", "ReplicaDropout", "ConcatEmbedding", "FrozenStates")


def _no_operation(layer: Any) -> MekError:
    return MekError(
        f"the model cannot be saved, since no operation does what its layer {layer.name!r} "
        f"({type(layer).__name__}) does there. Add one in mek/runtime/ops, or have the task run "
        "its network through Keras."
    )
