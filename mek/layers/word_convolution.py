"""Convolutions of several widths over a sequence of words."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from mek.layers._base import VersionedLayer, check_axes, check_positive


@keras.saving.register_keras_serializable(package="mek")
class WordConvolution(VersionedLayer):
    """Same-padded convolutions with ReLU, side by side (Kim 2014). Masked steps read as zeros.

    `(batch, time, width)` in, `(batch, time, len(widths) * filters)` out.
    """

    def __init__(self, widths: Sequence[int] = (3, 4, 5), filters: int = 100, **kwargs: Any):
        super().__init__(**kwargs)
        check_positive(filters=filters, widths=min(widths, default=0))
        self.widths = list(widths)
        self.filters = filters
        self.supports_masking = True
        self.convolutions = [
            keras.layers.Conv1D(
                filters,
                width,
                padding="same",
                activation="relu",
                dtype=self.dtype_policy,
                trainable=self.trainable,
            )
            for width in widths
        ]

    def build(self, input_shape: tuple) -> None:
        check_axes(self, input_shape, "batch", "time", "width")
        for convolution in self.convolutions:
            convolution.build(input_shape)

    def call(self, inputs: Any, mask: Any = None) -> Any:
        if mask is not None:
            inputs = ops.where(mask[..., None], inputs, ops.zeros_like(inputs))
        return ops.concatenate([convolve(inputs) for convolve in self.convolutions], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape[:2], len(self.widths) * self.filters)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "widths": self.widths, "filters": self.filters}
