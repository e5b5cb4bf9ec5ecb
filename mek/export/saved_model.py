"""Writes a model as a SavedModel that takes token strings, for TensorFlow Serving."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import mek.crf
from mek.export.string_inputs import StringInputs
from mek.export.word_list import Exported
from mek.layers import ConcatEmbedding
from mek.layers.embedding_table import EmbeddingTable
from mek.models.keras_file import load_keras_model
from mek.training.earlier import keras_file
from mek.training.transfer import own_weights


def write_saved_model(model: Exported, folder: Path) -> None:
    root = tf.Module()
    root.inputs, network = StringInputs(model), keras_model(model)
    root.weights = [weight.value for weight in network.weights]

    def serve(tokens: tf.Tensor, features: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        outputs = network(root.inputs(tokens, features), training=False)
        if not isinstance(outputs, dict):
            outputs = {"crf" if model.tags else "logits": outputs}
        named = _read_tags(model, outputs["crf"]) if model.tags else {}
        if model.classes:
            squash = tf.sigmoid if model.is_multi_label else tf.nn.softmax
            named["probabilities"] = squash(outputs["logits"])
            named["label"] = tf.gather(model.classes, tf.argmax(outputs["logits"], axis=1))
            named["classes"] = tf.broadcast_to(model.classes, tf.shape(outputs["logits"]))
        return named

    ports = [tf.TensorSpec([None, None], tf.string, "tokens")]
    if columns := model.features.traits.columns:
        ports.append(tf.TensorSpec([None, None, columns], tf.string, "features"))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with tf.device("CPU"):
        signature = tf.function(serve, autograph=False).get_concrete_function(*ports)
    tf.saved_model.save(root, str(folder), signature, options)


def keras_model(model: Exported) -> keras.Model:
    """Returns the Keras model with the export's tables in place of those of training."""

    def swap(layer: Any) -> Any:
        if not isinstance(layer, ConcatEmbedding):
            return layer
        tables = [EmbeddingTable.from_alignment(table) for table in model.tables]
        swapped = type(layer)(tables, **({"units": layer.units} if own_weights(layer) else {}))
        swapped.build((None, None))
        for weight, value in zip(own_weights(swapped), own_weights(layer), strict=True):
            weight.assign(value)
        return swapped

    return keras.models.clone_model(load_keras_model(keras_file(model.folder)), clone_function=swap)


def _read_tags(model: Exported, scores: tf.Tensor) -> dict[str, tf.Tensor]:
    assert model.tags is not None
    names, groups = model.tags.grouping()
    path = mek.crf.decode(scores) + 1  # padding, which is -1, takes each table's first row
    alike = np.pad(groups[:, None] == groups, [(1, 0), (0, 0)]).astype(np.float32)
    return {
        "tags": tf.gather(["", *(names[group] for group in groups)], path),
        "confidences": tf.reduce_sum(mek.crf.marginals(scores) * tf.gather(alike, path), axis=2),
    }
