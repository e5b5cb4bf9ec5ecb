"""The CRF layer: weights and constraints. The algorithms are in `mek.crf`."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from mek import losses, metrics  # noqa: F401  (a compiled model needs them registered to load)
from mek.crf.backend import Tensor
from mek.crf.chain import FORBIDDEN, pack, restrict
from mek.crf.config import unversioned, versioned
from mek.crf.constraints import (
    Constraints,
    build_constraints,
    read_tags,
    scheme_of,
    warn_of_guessed_scheme,
)
from mek.crf.gold_paths import check_paths
from mek.crf.shapes import as_tensor, checked
from mek.errors import MekError
from mek.layers._base import zero_masked
from mek.layers._keras_masks import lost_mask
from mek.layers.restored_mask import with_masks_restored

__all__ = ["CRF"]


@keras.saving.register_keras_serializable(package="mek")
class CRF(keras.layers.Layer):
    """A linear-chain conditional random field (Lafferty et al., 2001), as a model's last layer.

    A path's score is the sum of its tags' scores, of its transitions, and of a start and an end
    score. Constraints apply to the loss and decoding. Masked tokens are skipped, wherever they
    lie. The layer computes in float32 under every dtype policy.

    Example:

    ```python
    ids = keras.Input((None,), dtype="int32")
    features = keras.layers.Embedding(100, 16, mask_zero=True)(ids)
    model = keras.Model(ids, mek.layers.CRF(["O", "B-PER", "I-PER"])(features))
    model.compile("adam", loss=mek.losses.CRFLoss())
    model.fit(np.array([[5, 7, 2, 0]]), np.array([[1, 2, 0, 0]]), verbose=0)
    best_tags = mek.crf.decode(model.predict(np.array([[5, 7, 0]]), verbose=0))
    ```

    Args:
        tags: The tags' names in the order of their ids, or their number.
        scheme: "bio", "iob1", "iobes", "bilou" or "bmes", whose rules bind it; or "plain", for
            none. By default it is worked out from the names. IOB1 has BIO's names, so name it.
        allowed_transitions: `(tags, tags)` booleans, `[from, to]`; false forbids a move.
        allowed_start: `(tags,)` booleans; false keeps a tag from coming first.
        allowed_end: `(tags,)` booleans; false keeps a tag from coming last.
        use_projection: Whether a dense kernel and bias turn the input into tag scores. If not, the
            input is the tag scores.
        kernel_initializer: How the kernel starts.
        chain_initializer: How the transition, start and end scores start.
        chain_regularizer: A penalty on the transition, start and end scores.

    Call arguments:
        inputs: `(batch, time, features)`.
        mask: `(batch, time)`. By default it is that of the layers before, even if they lose it.
        allowed: Optionally the tags that each token may take, as for `mek.crf.restrict`.

    Output shape:
        `(batch, tags + 1 + time, tags + 1)`. It holds the scores, the constraints and the mask,
        for `mek.losses.CRFLoss`, `mek.metrics` and `mek.crf` to read.
    """

    is_crf = True

    def __init__(
        self,
        tags: Sequence[str] | int,
        scheme: str | None = None,
        *,
        allowed_transitions: Any = None,
        allowed_start: Any = None,
        allowed_end: Any = None,
        use_projection: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        chain_initializer: Any = "zeros",
        chain_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        tags = read_tags(tags)
        self.tags = tags
        self.tag_count = tags if isinstance(tags, int) else len(tags)
        self.scheme = scheme_of(tags, scheme)
        if scheme is None and not isinstance(tags, int):
            warn_of_guessed_scheme(tags, self.scheme)
        given = (allowed_transitions, allowed_start, allowed_end)
        constraints = build_constraints(tags, self.scheme, *given)
        self._may_move, self._may_start, self._may_end = constraints
        self.allowed_transitions, self.allowed_start, self.allowed_end = (
            None if bitmap is None else np.array(bitmap, dtype=bool) for bitmap in given
        )
        self.use_projection = use_projection
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.chain_initializer = keras.initializers.get(chain_initializer)
        self.chain_regularizer = keras.regularizers.get(chain_regularizer)
        self.supports_masking = True
        self._restores_masks = True

    def __call__(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        is_given_mask = args or kwargs.get("mask") is not None
        if isinstance(inputs, keras.KerasTensor) and self._restores_masks and not is_given_mask:
            inputs = with_masks_restored(inputs)
        return super().__call__(inputs, *args, **kwargs)

    def build(self, inputs_shape: Sequence[int | None]) -> None:
        self._check_shape(inputs_shape)
        count, width = self.tag_count, inputs_shape[-1]
        if self.use_projection:
            self.kernel = self.add_weight((width, count), self.kernel_initializer, name="kernel")
            self.bias = self.add_weight((count,), "zeros", name="bias")
        self.transitions = self._add_chain_weight("transitions", (count, count))
        self.start = self._add_chain_weight("start", (count,))
        self.end = self._add_chain_weight("end", (count,))
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: width})

    def call(
        self,
        inputs: Tensor,
        mask: Tensor | None = None,
        allowed: Tensor | None = None,
        inputs_mask: Tensor | None = None,  # Keras's name for `mask` once there are two tensors
    ) -> Tensor:
        emissions = as_tensor(inputs, "float32")
        mask = inputs_mask if mask is None else mask
        mask = lost_mask(emissions) if mask is None else mask
        if self.use_projection:
            if mask is not None:  # or a NaN at a masked token would reach the kernel's gradient
                mask = checked("mask", mask, "bool", "batch, time", *emissions.shape[:2])
                emissions = zero_masked(emissions, mask)
            emissions = ops.matmul(emissions, as_tensor(self.kernel, "float32"))
            emissions = emissions + as_tensor(self.bias, "float32")
        output = pack(emissions, *self.chain_scores(), mask=mask)
        return output if allowed is None else restrict(output, allowed)

    def chain_scores(self) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the transition `[from, to]`, start and end scores; forbidden ones are -1e15."""
        return (
            _constrained(self.transitions, self._may_move),
            _constrained(self.start, self._may_start),
            _constrained(self.end, self._may_end),
        )

    def check_tags(self, y_true: Any, mask: Any = None) -> None:
        """Raises an error that names the sentences whose labels the constraints forbid.

        Args:
            y_true: Labels as for `mek.losses.CRFLoss`. The sentences may differ in length.
            mask: `(batch, time)`, false at padding. Without it, every token is read as real.
        """
        constraints = Constraints(self._may_move, self._may_start, self._may_end)
        check_paths(constraints, self.tags, self.scheme, y_true, mask)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> None:
        """Passes no mask on: it travels inside the output, and the loss is one a sentence."""

    def compute_output_shape(self, inputs_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        batch, time, _ = inputs_shape
        states = self.tag_count + 1
        return batch, None if time is None else states + time, states

    def compute_output_spec(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return keras.KerasTensor(self.compute_output_shape(inputs.shape), "float32")

    def get_config(self) -> dict[str, Any]:
        bitmaps = {
            "allowed_transitions": self.allowed_transitions,
            "allowed_start": self.allowed_start,
            "allowed_end": self.allowed_end,
        }
        return versioned(
            {
                **super().get_config(),
                "tags": self.tags if isinstance(self.tags, int) else list(self.tags),
                "scheme": self.scheme,
                **{
                    name: None if bits is None else bits.astype(int).tolist()
                    for name, bits in bitmaps.items()
                },
                "use_projection": self.use_projection,
                "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
                "chain_initializer": keras.initializers.serialize(self.chain_initializer),
                "chain_regularizer": keras.regularizers.serialize(self.chain_regularizer),
                "restores_masks": self._restores_masks,
            }
        )

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = unversioned(config)
        # Adding layers to a stored graph could change their order, by which weights are stored.
        restores_masks = arguments.pop("restores_masks", False)
        layer = cls(**arguments)
        layer._restores_masks = restores_masks
        return layer

    def _add_chain_weight(self, name: str, shape: tuple[int, ...]) -> keras.Variable:
        return self.add_weight(
            shape, self.chain_initializer, regularizer=self.chain_regularizer, name=name
        )

    def _check_shape(self, shape: Sequence[int | None]) -> None:
        if len(shape) != 3 or not isinstance(shape[-1], int):
            raise MekError(
                "`inputs` must be one tensor of shape (batch, time, features), with a fixed number "
                f"of features. Received: inputs.shape={tuple(shape)}. After a recurrent layer, set "
                "`return_sequences=True`."
            )
        if not self.use_projection and shape[-1] != self.tag_count:
            raise MekError(
                f"with `use_projection=False`, `inputs` must hold a score for each of the "
                f"{self.tag_count} tags. Received: inputs.shape={tuple(shape)}."
            )


def _constrained(weight: keras.Variable, allowed: np.ndarray) -> Tensor:
    scores = as_tensor(weight, "float32")
    return scores if allowed.all() else ops.where(allowed, scores, FORBIDDEN)
