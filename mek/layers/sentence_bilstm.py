"""A BiLSTM that reads each sentence of a document alone."""

from typing import Any

import keras
from keras import ops

from mek.layers._base import VersionedLayer
from mek.layers.bilstm import BiLSTM


@keras.saving.register_keras_serializable(package="mek")
class SentenceBiLSTM(VersionedLayer):
    """Takes `[sentences, *parts]`, and gives `[states, numbers]`.

    `sentences` is `(batch, sentences, longest)`: the places of each one's tokens, from 1, and then
    zeros. The parts are `(batch, time, width)`, and `states` is `(batch, time, 2 * units)`.
    `numbers` is `(batch, time)`: each token's sentence from 1, or 0 if it is in none.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.lstm = BiLSTM(units, dtype=self.dtype_policy, trainable=self.trainable)

    def build(self, input_shape: Any) -> None:
        self.lstm.build([(None, None, shape[2]) for shape in input_shape[1:]])

    def call(self, inputs: Any) -> Any:
        sentences, *parts = inputs
        (batch, count, longest), time = ops.shape(sentences), ops.shape(parts[0])[1]
        real = ops.reshape(sentences > 0, (batch * count, longest))
        firsts = ops.arange(batch, dtype="int32")[:, None, None] * time
        rows = ops.reshape(firsts + ops.maximum(sentences - 1, 0), (batch * count, longest))
        read = [ops.take(ops.reshape(part, (-1, part.shape[2])), rows, axis=0) for part in parts]
        states = ops.reshape(self.lstm(read, mask=real), (-1, 2 * self.units))

        def by_token(values: Any) -> Any:
            summed = ops.segment_sum(values, ops.reshape(rows, (-1,)), batch * time)
            return ops.reshape(summed, (batch, time, *values.shape[1:]))

        numbers = (
            ops.cast(sentences > 0, "int32") * ops.arange(1, count + 1, dtype="int32")[:, None]
        )
        return [by_token(states), by_token(ops.reshape(numbers, (-1,)))]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return [None, None]

    def compute_output_spec(self, inputs: Any) -> Any:
        shape = inputs[1].shape[:2]
        states = keras.KerasTensor((*shape, 2 * self.units), self.compute_dtype)
        return [states, keras.KerasTensor(shape, "int32")]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
