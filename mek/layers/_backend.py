"""Which kernels a layer may use in the computation being traced."""

import keras

from mek.crf.backend import under_xla


def on_tensorflow() -> bool:
    return keras.backend.backend() == "tensorflow"


def on_plain_tensorflow_cpu() -> bool:
    """Tells whether the layer runs on TensorFlow with no GPU and outside XLA.

    Only there do the hand-fused paths pay: a GPU has cuDNN, and XLA needs fixed shapes.
    """
    if not on_tensorflow():
        return False
    import tensorflow as tf

    return not tf.config.get_visible_devices("GPU") and not under_xla()
