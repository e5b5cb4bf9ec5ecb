"""The attention of a reader (Seo et al. 2017; Clark and Gardner 2017)."""

from typing import Any

import keras
from keras import ops

from mek.layers._base import FAR, VersionedLayer


@keras.saving.register_keras_serializable(package="mek")
class TrilinearAttention(VersionedLayer):
    """Attends by `w1 @ h + w2 @ q + w3 @ (h * q)`. The output has the mask of `h`.

    Given `[h, q]`, a passage and a question, it gives `[h; c; h * c; g * c]`. Here `c` is what each
    token of the passage attends to, and `g` the tokens that match the question best. Given `[h]`,
    each token attends to the others, and it gives `[h; c; h * c]`. All are `(batch, time, width)`.
    """

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_weight((3, input_shape[0][2]), "glorot_uniform", name="kernel")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        own, other = inputs[0], inputs[-1]
        real = [
            ops.ones_like(part[..., 0], dtype="bool") if one is None else one
            for part, one in zip(inputs, mask or [None] * len(inputs), strict=True)
        ]
        allowed = real[-1][:, None]
        if len(inputs) == 1:
            times = ops.arange(ops.shape(own)[1])
            allowed = ops.logical_and(allowed, ops.not_equal(times[:, None], times))
        scores = ops.matmul(own * self.kernel[2] + self.kernel[1], ops.swapaxes(other, 1, 2))
        scores = ops.where(allowed, scores, ops.cast(-FAR, scores.dtype))
        context = ops.matmul(ops.softmax(scores) * ops.cast(allowed, scores.dtype), other)
        parts = [own, context, own * context]
        if len(inputs) == 2:  # `w1` is the same along a row, so it counts only here
            best = ops.max(scores, axis=2) + ops.sum(own * self.kernel[0], axis=2)
            best = ops.where(real[0], best, ops.cast(-4 * FAR, best.dtype))
            parts.append(ops.matmul(ops.softmax(best)[:, None], own) * context)
        return ops.concatenate(parts, axis=-1)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None

    def compute_output_shape(self, input_shape: Any) -> tuple:
        return (*input_shape[0][:2], (2 + len(input_shape)) * input_shape[0][2])
