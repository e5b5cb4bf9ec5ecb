"""The tagger's network, with a second output for the classes."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from mek import models
from mek.tasks.builder import TaskBuilder
from mek.tasks.classifier import network as classifier
from mek.tasks.joint import Joint
from mek.tasks.settings import Settings
from mek.tasks.tagger import network as tagger


class Builder(TaskBuilder):
    def __init__(self, task: Joint, settings: Settings) -> None:
        super().__init__(task, settings)
        self._parts = {  # by output
            "crf": tagger.Builder(task, settings),
            "logits": classifier.Builder(task.classifier, settings),
        }

    def build(self, front_end: models.FrontEnd) -> keras.Model:
        tags, classes = self.task.tags, len(self.task.classes)
        sizes = self.chosen("units", "layers", "dense_units", "output_dropout")
        return models.joint_tagger(
            front_end, tags.names, classes, scheme=tags.learnt_scheme, **sizes
        )

    def loss(self) -> Any:
        return {name: part.loss() for name, part in self._parts.items()}

    def example_losses(self, loss: Any, targets: Any, outputs: Any) -> tf.Tensor:
        parts = self._parts.items()
        return tf.add_n([part.example_losses(loss[n], targets[n], outputs[n]) for n, part in parts])

    def decode(self, outputs: Any) -> Any:
        return {name: part.decode(outputs[name]) for name, part in self._parts.items()}

    def raw_scores(self, outputs: Any) -> dict[str, Any]:
        return {name: part.raw_scores(outputs[name])[name] for name, part in self._parts.items()}

    def fit_scales(self, model: keras.Model, gold: Any, raw: Sequence[Any]) -> dict[str, float]:
        examples, (tags, classes) = gold
        of_tags = self._parts["crf"].fit_scales(model, (examples, tags), raw)
        return of_tags | self._parts["logits"].fit_scales(model, classes, raw)
