"""One direction of an LSTM."""

from typing import Any

import keras
from keras import ops

from mek.layers._backend import on_plain_tensorflow_cpu
from mek.layers._base import VersionedLayer, check_axes, check_positive, zero_masked


@keras.saving.register_keras_serializable(package="mek")
class FusedLSTM(VersionedLayer):
    """An LSTM with the weights and results of `keras.layers.LSTM`, and faster on a CPU.

    Masks may have any pattern, on a GPU too. Masked steps are skipped and output zeros.

    Args:
        units: Width of the output.
        backwards: Whether to read from the last step to the first. The output keeps the input's
            order either way.
        use_cudnn: As in `keras.layers.LSTM`.

    Input shape:
        `(batch, time, width)`, or a list of such tensors, which stands for their concatenation.

    Output shape:
        `(batch, time, units)`.
    """

    # Set while mek trains. It is faster still, but a graph that calls Python cannot be exported.
    runs_in_c = False

    def __init__(
        self, units: int, backwards: bool = False, use_cudnn: bool | str = "auto", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_positive(units=units)
        self.units = units
        self.backwards = backwards
        self.use_cudnn = use_cudnn
        self.lstm = keras.layers.LSTM(
            units,
            return_sequences=True,
            use_cudnn=use_cudnn,
            dtype=self.dtype_policy,
            trainable=self.trainable,
        )

    def build(self, input_shape: Any) -> None:
        self.lstm.build((None, None, checked_width(self, input_shape)))

    def call(self, inputs: Any, mask: Any = None) -> Any:
        parts = keras.tree.flatten(inputs)
        mask = joint_mask(mask)
        if self.runs_in_c and self.compute_dtype == "float32" and on_plain_tensorflow_cpu():
            from mek.layers._compiled_lstm import run_lstm

            return run_lstm(parts, mask, self._values(), self.backwards)
        if mask is not None:  # closed gates would not keep out NaN or infinity
            parts = [zero_masked(part, mask) for part in parts]
        if self.compute_dtype == "float32" and on_plain_tensorflow_cpu():
            return self._run_fused(parts, mask)
        return self._run_stock(ops.concatenate(parts, axis=-1), mask)

    def _values(self) -> list[Any]:
        return [ops.convert_to_tensor(weight.value) + 0.0 for weight in self.lstm.weights]

    def _run_fused(self, parts: list[Any], mask: Any) -> Any:
        from mek.layers._recurrence import run_lstm

        ones = ops.ones_like(parts[0][..., 0]) if mask is None else ops.cast(mask, "float32")
        outputs = run_lstm(
            [ops.transpose(part, (1, 0, 2)) for part in parts],
            ops.transpose(ones)[..., None],
            self._values(),
            self.backwards,
        )
        return ops.transpose(outputs, (1, 0, 2))

    def _run_stock(self, inputs: Any, mask: Any) -> Any:
        if mask is None:
            if self.backwards:
                return ops.flip(self.lstm(ops.flip(inputs, 1)), 1)
            return self.lstm(inputs)
        # cuDNN takes only rows that are padded on the right and not empty. So move the real steps
        # to the front in reading order, and let an empty row run one step that is thrown away.
        steps = ops.shape(inputs)[1]
        times = ops.arange(steps, dtype="int32")[None]
        order = ops.argsort(ops.where(mask, -times if self.backwards else times, steps + times))
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
        outputs = self.lstm(
            ops.take_along_axis(inputs, order[..., None], axis=1),
            mask=times < ops.maximum(lengths, 1),
        )
        outputs = ops.take_along_axis(outputs, ops.argsort(order)[..., None], axis=1)
        return zero_masked(outputs, mask)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return joint_mask(mask)

    def compute_output_shape(self, input_shape: Any) -> tuple:
        return (*part_shapes(input_shape)[0][:2], self.units)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.units,
            "backwards": self.backwards,
            "use_cudnn": self.use_cudnn,
        }


def part_shapes(input_shape: Any) -> list[tuple]:
    """Returns the shape of each tensor, given that of one tensor or of a list."""
    return list(input_shape) if isinstance(input_shape[0], (list, tuple)) else [input_shape]


def checked_width(layer: keras.layers.Layer, input_shape: Any) -> int:
    """Returns the width of the parts together, each of which must be a batch of sequences."""
    shapes = part_shapes(input_shape)
    for shape in shapes:
        check_axes(layer, shape, "batch", "time", "width")
    return sum(shape[-1] for shape in shapes)


def joint_mask(masks: Any) -> Any:
    """Returns where every part that has a mask is real, or None if no part has one."""
    joint = None
    for mask in keras.tree.flatten(masks):
        if mask is not None:
            joint = ops.cast(mask, "bool") if joint is None else ops.logical_and(joint, mask)
    return joint
