"""Addons' model wrapper, which puts a CRF and its loss on top of another model."""

import threading
from typing import Any, Self

import keras
from keras import ops

from mek.addons.layers.crf import CRF
from mek.addons.text.crf import crf_log_likelihood
from mek.crf.backend import Tensor
from mek.crf.config import unversioned
from mek.crf.shapes import sentence_weights


@keras.saving.register_keras_serializable(package="mek.addons")
class CRFModelWrapper(keras.Model):
    """Stands in for `tfa.text.CRFModelWrapper`. New code should use `mek.layers.CRF`.

    It outputs the best tags. Compile it without a loss: it trains on the mean over sentences of
    the weighted negative log-likelihood, which it logs as `crf_loss`.

    Args:
        base_model: A model whose output is `(batch, time, features)`, padded on the right.
        units: The number of tags. This and the other arguments go to `mek.addons.layers.CRF`.
    """

    def __init__(
        self,
        base_model: keras.Model,
        units: int,
        chain_initializer: Any = "orthogonal",
        use_boundary: bool = True,
        boundary_initializer: Any = "zeros",
        use_kernel: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        # Old weight files hold the CRF's weights before the base model's.
        self.crf_layer = CRF(
            units, chain_initializer, use_boundary, boundary_initializer, use_kernel, **kwargs
        )
        self.base_model = base_model
        self._crf_loss = keras.metrics.Mean(name="crf_loss")
        self._latest = threading.local()

    def call(
        self,
        inputs: Any,
        training: bool | None = None,
        mask: Tensor | None = None,
        return_crf_internal: bool = False,
    ) -> Any:
        """Returns the tags, or else `((potentials, sequence_length, chain_kernel), tags)`."""
        options = {} if mask is None else {"mask": mask}
        tags, *internals = self.crf_layer(self.base_model(inputs, training=training, **options))
        # Keras hands only the output to `compute_loss`, which would have to run the model again.
        self._latest.result = (tuple(internals), tags)
        return self._latest.result if return_crf_internal else tags

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor | None = None,
        y_pred: Tensor | None = None,
        sample_weight: Tensor | None = None,
        training: bool = True,
    ) -> Tensor:
        penalties = [ops.sum(ops.cast(penalty, "float32")) for penalty in self.losses]
        latest: Any = getattr(self._latest, "result", ((), None))
        internals, tags = latest
        if y_pred is None or y_pred is not tags:
            internals, _ = self(x, training=training, return_crf_internal=True)
        del self._latest.result
        potentials, lengths, transitions = internals
        loss = self.compute_crf_loss(potentials, lengths, transitions, y, sample_weight)
        self._crf_loss.update_state(loss, sample_weight=ops.shape(lengths)[0])
        return _ReplicaShare(name="loss")(0.0, ops.reshape(sum(penalties, loss), (1,)))

    def compute_crf_loss(
        self,
        potentials: Tensor,
        sequence_length: Tensor,
        kernel: Tensor,
        y: Tensor,
        sample_weight: Tensor | None = None,
    ) -> Tensor:
        """Returns the mean over sentences of the weighted negative log-likelihood."""
        likelihood, _ = crf_log_likelihood(potentials, y, sequence_length, kernel)
        losses = -ops.cast(likelihood, "float32")
        return ops.mean(
            losses if sample_weight is None else losses * sentence_weights(sample_weight)
        )

    def get_config(self) -> dict[str, Any]:
        base_model = keras.saving.serialize_keras_object(self.base_model)
        return {"base_model": base_model, **self.crf_layer.get_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = unversioned(config)
        return cls(keras.saving.deserialize_keras_object(arguments.pop("base_model")), **arguments)


class _ReplicaShare(keras.losses.Loss):
    """Passes a value through Keras's reduction, which divides it among the replicas."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return y_pred
