"""Turning arguments into tensors, with an error that names the one whose shape is wrong."""

from keras import ops

from mek.crf.backend import Tensor
from mek.errors import MekError


def as_tensor(value: Tensor, dtype: str) -> Tensor:
    """Converts an array, a list, a variable or a tensor of any type."""
    return ops.cast(ops.convert_to_tensor(value), dtype)


def checked(name: str, value: Tensor, dtype: str, axes: str, *sizes: int | None) -> Tensor:
    """Converts an argument whose `axes` must have `sizes`, where `None` stands for any size."""
    tensor = as_tensor(value, dtype)
    shape = tuple(tensor.shape)
    if len(shape) != len(sizes) or any(map(_differ, shape, sizes)):
        known = f", here {sizes}" if any(size is not None for size in sizes) else ""
        raise MekError(
            f"`{name}` must have the shape ({axes}){known}. Received: {name}.shape={shape}."
        )
    return tensor


def checked_count(name: str, value: int) -> int:
    """Returns an argument that must be a whole number above zero."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise MekError(f"`{name}` must be a whole number above 0. Received: {name}={value!r}.")
    return int(value)


def sentence_weights(sample_weight: Tensor | None) -> Tensor | None:
    """Checks that sample weights are one number, or one a sentence."""
    if sample_weight is None:
        return None
    weights = as_tensor(sample_weight, "float32")
    shape = tuple(weights.shape)
    if len(shape) > 1 and shape[1:] != (1,):
        raise MekError(
            "`sample_weight` must have the shape (batch,), because a CRF scores whole sentences. "
            f"Received: sample_weight.shape={shape}. To leave a token's tag out, label it -1."
        )
    return ops.reshape(weights, (-1,)) if shape else weights


def _differ(size: int | None, expected: int | None) -> bool:
    return isinstance(size, int) and isinstance(expected, int) and size != expected
