"""Makes Keras's recurrent layers pass their masks on, as they did before Keras 3.16.

Without this, a CRF after a stock `LSTM` takes padding for tokens, and no error says so. A setting
on each layer would not do, since a saved model forgets it.
"""

import keras

_FIRST_FAULTY_VERSION = (3, 16)


def restore_recurrent_masks() -> None:
    if tuple(map(int, keras.__version__.split(".")[:2])) >= _FIRST_FAULTY_VERSION:
        for layer in (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed):
            layer.supports_masking = property(lambda _: True, lambda _, value: None)
