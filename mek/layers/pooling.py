"""One vector for a whole sequence."""

from typing import Any

import keras
from keras import ops

from mek.layers._base import FAR, VersionedLayer, check_axes

MODES = ("max", "mean", "last")


@keras.saving.register_keras_serializable(package="mek")
class Pooling(VersionedLayer):
    """Takes the maximum, the mean or the last of a sequence's real steps; zeros if it has none.

    `(batch, time, width)` in, `(batch, width)` out.
    """

    def __init__(self, mode: str = "max", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if mode not in MODES:
            raise ValueError(f"`mode` must be one of {MODES}. Received: mode={mode!r}")
        self.mode = mode

    def build(self, input_shape: tuple) -> None:
        check_axes(self, input_shape, "batch", "time", "width")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None:
            mask = ops.ones_like(inputs[..., 0], dtype="bool")
        if self.mode == "mean":
            real = ops.cast(mask[..., None], inputs.dtype)
            return ops.sum(inputs * real, axis=1) / ops.maximum(ops.sum(real, axis=1), 1)
        if self.mode == "last":
            counts = ops.cumsum(ops.cast(mask, "int32"), axis=1)
            mask = ops.logical_and(mask, ops.equal(counts, counts[:, -1:]))
        pooled = ops.max(ops.where(mask[..., None], inputs, ops.cast(-FAR, inputs.dtype)), axis=1)
        return ops.where(ops.any(mask, axis=1, keepdims=True), pooled, ops.zeros_like(pooled))

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], input_shape[2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mode": self.mode}
