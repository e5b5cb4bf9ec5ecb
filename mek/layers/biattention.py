"""The layers of the biattentive classification network (McCann et al. 2017)."""

from typing import Any

import keras
from keras import ops

from mek.layers._base import FAR, VersionedLayer, check_axes, check_positive


@keras.saving.register_keras_serializable(package="mek")
class Biattention(VersionedLayer):
    """Takes `[x, y]`, and gives `[x; x - c; x * c]`, where `c` is `softmax(x @ y.T) @ y`.

    Both are `(batch, time, width)`, and may differ in time. The output has the mask of `x`.
    `with_context` adds `c` itself at the end, as ESIM does.
    """

    def __init__(self, with_context: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.with_context = with_context

    def call(self, inputs: Any, mask: Any = None) -> Any:
        (own, other), other_mask = inputs, mask[1] if mask else None
        context = ops.matmul(_attend(ops.matmul(own, ops.swapaxes(other, 1, 2)), other_mask), other)
        parts = [own, own - context, own * context, *[context] * self.with_context]
        return ops.concatenate(parts, axis=-1)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None

    def compute_output_shape(self, input_shape: Any) -> tuple:
        return (*input_shape[0][:2], (3 + self.with_context) * input_shape[0][2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "with_context": self.with_context}


@keras.saving.register_keras_serializable(package="mek")
class FourPools(VersionedLayer):
    """The maximum, minimum, mean and self-attentive mean of the real steps; zeros if none is.

    `(batch, time, width)` in, `(batch, 4 * width)` out.
    """

    def build(self, input_shape: tuple) -> None:
        check_axes(self, input_shape, "batch", "time", "width")
        self.kernel = self.add_weight((input_shape[2], 1), "glorot_uniform", name="kernel")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        real = (
            ops.ones_like(inputs[..., :1])
            if mask is None
            else ops.cast(mask[..., None], inputs.dtype)
        )
        inputs, count = inputs * real, ops.sum(real, axis=1)
        weights = _attend(
            ops.swapaxes(ops.sum(inputs * self.kernel[:, 0], 2, keepdims=True), 1, 2), mask
        )
        pools = [
            ops.max(inputs - FAR * (1 - real), axis=1),
            ops.min(inputs + FAR * (1 - real), axis=1),
            ops.sum(inputs, axis=1) / ops.maximum(count, 1),
            ops.matmul(weights, inputs)[:, 0],
        ]
        return ops.concatenate(pools, axis=-1) * ops.minimum(count, 1)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 4 * input_shape[2])


@keras.saving.register_keras_serializable(package="mek")
class Maxout(VersionedLayer):
    """The largest of `pieces` linear maps. `(batch, width)` in, `(batch, units)` out."""

    def __init__(self, units: int, pieces: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_positive(units=units, pieces=pieces)
        self.units, self.pieces = units, pieces

    def build(self, input_shape: tuple) -> None:
        check_axes(self, input_shape, "batch", "width")
        limit = input_shape[1] ** -0.5
        start = keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight(
            (input_shape[1], self.pieces, self.units), start, name="kernel"
        )
        self.bias = self.add_weight((self.pieces, self.units), "zeros", name="bias")

    def call(self, inputs: Any) -> Any:
        pieces = ops.matmul(inputs, ops.reshape(self.kernel, (-1, self.pieces * self.units)))
        return ops.max(ops.reshape(pieces, (-1, self.pieces, self.units)) + self.bias, axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "pieces": self.pieces}


def _attend(scores: Any, mask: Any) -> Any:
    """Takes a softmax over the last axis of `(batch, rows, time)`, of the real steps alone."""
    if mask is not None:
        scores = ops.where(mask[:, None], scores, ops.cast(-FAR, scores.dtype))
    return ops.nn.softmax(scores, axis=-1)
