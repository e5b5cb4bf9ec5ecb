"""The tagger's network, with a CRF for each level."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from mek.layers import CRF
from mek.models.front_end import FrontEnd, drop
from mek.runtime.ops.crf import ChainScores
from mek.tasks.builder import TaskBuilder
from mek.tasks.settings import Settings
from mek.tasks.spans import Spans
from mek.tasks.spans.calibration import shared_scale
from mek.tasks.tagger import network as tagger


class Builder(TaskBuilder):
    def __init__(self, task: Spans, settings: Settings) -> None:
        super().__init__(task, settings)
        self._level = tagger.Builder(task, settings)

    def build(self, front_end: FrontEnd) -> keras.Model:
        inputs, states = front_end.read_with_lstms(self.settings.units, self.settings.layers)
        states, tags = drop(states, self.settings.output_dropout), self.task.tags
        crfs = {name: CRF(tags.names, tags.learnt_scheme, name=name) for name in self.task.outputs}
        outputs = {name: crf(states) for name, crf in crfs.items()}
        return keras.Model(inputs, outputs, name="layered_crf_tagger")

    def loss(self) -> Any:
        return {name: self._level.loss() for name in self.task.outputs}

    def example_losses(self, loss: Any, targets: Any, outputs: Any) -> tf.Tensor:
        return tf.add_n([self._level.example_losses(loss[n], targets[n], outputs[n]) for n in loss])

    def decode(self, outputs: Any) -> Any:
        return {name: self._level.decode(one) for name, one in outputs.items()}

    def raw_scores(self, outputs: Any) -> dict[str, Any]:
        return {name: self._level.raw_scores(one)["crf"] for name, one in outputs.items()}

    def fit_scales(self, model: keras.Model, gold: Any, raw: Sequence[Any]) -> dict[str, float]:
        if not self.task.inner_levels:
            return self._level.fit_scales(model, gold, raw)
        names, (examples, tags) = self.task.outputs, gold
        chains = {name: ChainScores.from_keras(model.get_layer(name)).arrays for name in names}
        return dict.fromkeys(names, shared_scale(self.task.tags, chains, examples, tags, raw))
