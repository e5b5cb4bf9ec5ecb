"""The loss for `mek.layers.CRF`."""

from typing import Any, Self

import keras
from keras import ops

from mek.crf.backend import Tensor
from mek.crf.chain import is_possible, not_an_output, read_chain, read_labels
from mek.crf.config import unversioned, versioned
from mek.crf.likelihood import chain_log_likelihood
from mek.crf.shapes import sentence_weights

__all__ = ["CRFLoss"]

FORBIDDEN_PATH_LOSS = 1e4


@keras.saving.register_keras_serializable(package="mek")
class CRFLoss(keras.losses.Loss):
    """Each sentence's negative log-likelihood under a CRF; by default, their mean.

    `y_pred` is the output of `mek.layers.CRF`. `y_true` is `(batch, time)` tag ids, -1 where the
    tag is unknown, or a `(batch, time, tags)` bitmap of the tags that each token may have. Labels
    at masked tokens are ignored. Sample weights are one a sentence. Do not use `class_weight`:
    Keras would take a position in the sentence for the class.

    A sentence whose labels the constraints forbid costs 10,000 and adds no gradient.
    `mek.layers.CRF.check_tags` names such sentences.

    Args:
        reduction: As for any Keras loss; `None` keeps a loss for each sentence.
        name: The loss's name.
    """

    def __init__(
        self, reduction: str | None = "sum_over_batch_size", name: str = "crf_loss"
    ) -> None:
        super().__init__(name=name, reduction=reduction, dtype="float32")

    def __call__(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None
    ) -> Tensor:
        return super().__call__(y_true, y_pred, sentence_weights(sample_weight))

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        chain = read_chain(y_pred, "y_pred")
        if (
            len(y_true.shape) > 1
            and isinstance(y_pred.shape[1], int)
            and y_true.shape[1] == y_pred.shape[1]
        ):
            raise not_an_output("y_pred", f"y_pred.shape={tuple(y_pred.shape)}, a row a token")
        likelihood = chain_log_likelihood(chain, read_labels("y_true", y_true, chain))
        return ops.where(is_possible(likelihood), 0.0 - likelihood, FORBIDDEN_PATH_LOSS)

    def get_config(self) -> dict[str, Any]:
        return versioned({"name": self.name, "reduction": self.reduction})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**unversioned(config))
