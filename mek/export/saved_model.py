"""Writes a model as a SavedModel that takes token strings, for TensorFlow Serving."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import mek.crf
from mek.export.contents import ExportContents
from mek.export.string_inputs import StringInputs
from mek.export.string_linear import StringLinear
from mek.layers import BiLSTM, ConcatEmbedding
from mek.layers.fused_lstm import FusedLSTM
from mek.models.keras_file import load_keras_model
from mek.tasks.linear_part import LinearPart
from mek.training.fit.transfer import own_weights
from mek.training.prepare.warm_start import keras_file


def write_saved_model(model: ExportContents, folder: Path, has_word_list: bool) -> None:
    """`has_word_list` says whether the user gave --words, without which some tokenisers fail."""
    with contextlib.suppress(RuntimeError):  # too late, if this process has used a GPU already
        tf.config.set_visible_devices([], "GPU")
    with tf.device("CPU"):
        _write(model, folder, has_word_list)


def _write(model: ExportContents, folder: Path, has_word_list: bool) -> None:
    root, rows = tf.Module(), dict[int, tf.Tensor]()
    root.inputs, linear = StringInputs(model, has_word_list), LinearPart.open(model.folder, ())
    if linear:
        root.linear = StringLinear(linear.operation, linear.arrays, linear.ngrams.words)
    if share := 1 - (linear.share if linear else 0):
        network = _keras_model(model, rows.__getitem__)
        root.weights = [weight.value for weight in network.weights]

    def serve(tokens: tf.Tensor, features: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        inputs, words, by_table = root.inputs(tokens, features)
        rows.update(enumerate(by_table))
        outputs = network(inputs, training=False) if share else 0.0
        if linear:
            outputs = share * outputs + linear.share * root.linear(inputs["words"], words, by_table)
        if not isinstance(outputs, dict):
            outputs = {"crf" if model.tags else "logits": outputs}
        named = {
            name + level: value
            for level in (model.levels if model.tags else ())
            for name, value in _read_tags(model, outputs[f"crf{level}"]).items()
        }
        if model.classes:
            squash = tf.sigmoid if model.is_multi_label else tf.nn.softmax
            familiarity = root.inputs.familiarity(inputs["words"], words)
            named["probabilities"] = squash(familiarity * outputs["logits"])
            named["label"] = tf.gather(model.classes, tf.argmax(outputs["logits"], axis=1))
            named["classes"] = tf.broadcast_to(model.classes, tf.shape(outputs["logits"]))
        return named

    ports = [tf.TensorSpec([None, None], tf.string, "tokens")]
    if columns := model.features.token_features.columns:
        ports.append(tf.TensorSpec([None, None, columns], tf.string, "features"))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    signature = tf.function(serve, autograph=False).get_concrete_function(*ports)
    tf.saved_model.save(root, str(folder), signature, options)


class _GivenRows(keras.layers.Layer):
    """Stands in for a table. Its rows are those of a request's distinct tokens."""

    def __init__(self, rows: Callable[[], tf.Tensor], dim: int) -> None:
        super().__init__()
        self._rows, self._dim = rows, dim

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._rows(), ids)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape, self._dim)


def _keras_model(model: ExportContents, rows_of_table: Callable[[int], tf.Tensor]) -> keras.Model:
    """Returns the Keras model without the tables of training, and with nothing that needs a GPU."""

    def swap(layer: Any) -> Any:
        if isinstance(layer, BiLSTM | FusedLSTM):
            # Keras would write cuDNN's operation wherever it can see a GPU, whatever the device.
            for direction in getattr(layer, "directions", [layer]):
                direction.lstm.use_cudnn = False
        if not isinstance(layer, ConcatEmbedding):
            return layer
        tables = [
            _GivenRows(functools.partial(rows_of_table, at), dim)
            for at, dim in enumerate(model.features.widths)
        ]
        swapped = type(layer)(tables, **({"units": layer.units} if own_weights(layer) else {}))
        swapped.build((None, None))
        for weight, value in zip(own_weights(swapped), own_weights(layer), strict=True):
            weight.assign(value)
        return swapped

    return keras.models.clone_model(load_keras_model(keras_file(model.folder)), clone_function=swap)


def _read_tags(model: ExportContents, scores: tf.Tensor) -> dict[str, tf.Tensor]:
    assert model.tags is not None
    names, groups = model.tags.grouping()
    path = mek.crf.decode(scores) + 1  # padding, which is -1, takes each table's first row
    alike = np.pad(groups[:, None] == groups, [(1, 0), (0, 0)]).astype(np.float32)
    return {
        "tags": tf.gather(["", *(names[group] for group in groups)], path),
        "confidences": tf.reduce_sum(mek.crf.marginals(scores) * tf.gather(alike, path), axis=2),
    }
