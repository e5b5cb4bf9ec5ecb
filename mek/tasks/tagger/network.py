"""The biLSTM-CRF."""

from collections.abc import Sequence
from typing import Any

import keras

import mek.crf
from mek import models, native
from mek.layers._backend import on_plain_tensorflow_cpu
from mek.losses import CRFLoss
from mek.runtime.ops.crf import ChainScores
from mek.tasks.builder import TaskBuilder
from mek.tasks.tagger.calibration import chain_scale
from mek.tasks.tagger.compiled_loss import sentence_losses, taught_losses


class Builder(TaskBuilder):
    def build(self, front_end: models.FrontEnd) -> keras.Model:
        tags, sizes = self.task.tags, self.chosen("units", "layers", "output_dropout")
        return models.bilstm_crf_tagger(front_end, tags.names, scheme=tags.learnt_scheme, **sizes)

    def loss(self) -> Any:
        return CRFLoss()

    def example_losses(self, loss: Any, targets: Any, outputs: Any) -> Any:
        if self.task.teachers_chain:
            return taught_losses(self.task.teachers_chain, targets, outputs)
        if native.kernels() and on_plain_tensorflow_cpu() and not self.task.is_partial:
            return sentence_losses(targets, outputs)
        return super().example_losses(loss, targets, outputs)

    def decode(self, outputs: Any) -> Any:
        return mek.crf.decode(outputs)

    def raw_scores(self, outputs: Any) -> dict[str, Any]:
        return {"crf": mek.crf.unpack(outputs).emissions}

    def fit_scales(self, model: keras.Model, gold: Any, raw: Sequence[Any]) -> dict[str, float]:
        chain, (examples, tags) = ChainScores.from_keras(model.get_layer("crf")).arrays, gold
        emissions = [one["crf"] for one in raw]
        return {"crf": chain_scale(self.task.tags, chain, examples, tags, emissions)}
