"""Runs a function of tensors on arrays, on any backend."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops


def traced(function: Callable[..., Any], *like: Any) -> Callable[..., Any]:
    """TensorFlow traces it once, for arguments with the shapes and types of these Keras tensors."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        signature = keras.tree.map_structure(lambda one: tf.TensorSpec(one.shape, one.dtype), like)
        function = tf.function(function, autograph=False).get_concrete_function(*signature)

    def on_arrays(*arrays: Any) -> Any:
        outputs = function(*keras.tree.map_structure(ops.convert_to_tensor, arrays))
        return keras.tree.map_structure(ops.convert_to_numpy, outputs)

    return on_arrays
