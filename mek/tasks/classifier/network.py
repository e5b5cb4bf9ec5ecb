"""A classifier's encoders, and its loss with class weights."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mek import models
from mek.tasks.builder import TaskBuilder


class Builder(TaskBuilder):
    def build(self, front_end: models.FrontEnd) -> keras.Model:
        classes, encoder = len(self.task.classes), self.settings.encoder
        if encoder == "bcn":
            sizes = self.chosen("units", "output_dropout")
            return models.biattentive_classifier(front_end, classes, **sizes)
        head = {"classes": classes, **self.chosen("dense_units", "output_dropout")}
        if encoder == "conv":
            widths, filters = self.settings.filter_widths, self.settings.filters
            return models.conv_classifier(front_end, widths=widths, filters=filters, **head)
        sizes = self.chosen("units", "layers")
        return models.lstm_classifier(front_end, bidirectional=encoder == "bilstm", **sizes, **head)

    def initialise(self, model: keras.Model) -> None:
        if self.task.multi_label:
            bias = model.get_layer("logits").bias
            bias.assign(keras.ops.broadcast_to(self.task.log_odds, bias.shape))

    def loss(self) -> Any:
        """Class weights are applied in `example_losses`, so the saved model has none."""
        if self.task.multi_label:
            return keras.losses.BinaryCrossentropy(from_logits=True)
        return super().loss()

    def raw_scores(self, outputs: Any) -> dict[str, Any]:
        return {"logits": outputs}

    def fit_scales(self, model: keras.Model, gold: Any, raw: Sequence[Any]) -> dict[str, float]:
        return {"logits": self.task.fit_scale(np.array([one["logits"] for one in raw]), gold)}

    def example_losses(self, loss: Any, targets: Any, outputs: Any) -> tf.Tensor:
        weights = self.task.weights
        if self.task.is_student and not self.task.multi_label:
            weighted = targets if weights is None else targets * weights
            return -tf.reduce_sum(weighted * tf.nn.log_softmax(outputs), axis=1)
        if weights is None:
            return super().example_losses(loss, targets, outputs)
        if self.task.multi_label:
            losses = tf.nn.weighted_cross_entropy_with_logits(targets, outputs, weights)
            return tf.reduce_mean(losses, axis=1)
        return loss.call(targets, outputs) * tf.gather(weights, targets)
