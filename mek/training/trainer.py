"""Steps a job's model through its data on one device."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import mek.crf
from mek.runtime.batching import prediction_batches
from mek.training.building import build_model, compile_model
from mek.training.preparation import Job
from mek.training.tasks import Tagging


class Trainer:
    """Holds a new model. Training and prediction are each traced once, for batches of any shape."""

    def __init__(self, job: Job, strategy: tf.distribute.Strategy) -> None:
        self.job = job
        self._strategy = strategy
        keras.utils.set_random_seed(job.settings.seed)
        self.steps_an_epoch = len(job.training.epoch(0, job.settings))
        with strategy.scope():
            self.model = build_model(job)
            compile_model(self.model, job, self.steps_an_epoch * job.settings.epochs)
            self.model.optimizer.build(self.model.trainable_weights)

        first = np.array([0])
        inputs = tf.nest.map_structure(_any_size, job.training.inputs(first))
        targets = _any_size(job.training.targets(first))
        self._learn = self._trace(self._learn_batch, inputs, targets)
        self._predict = self._trace(self._predict_batch, inputs)

    def learn(self, batches: Sequence[np.ndarray], advance: Callable[[int], None]) -> float:
        """Takes a step on each batch of training examples, and returns an example's mean loss."""
        examples = self.job.training
        losses = []
        for indices in batches:
            losses.append(self._learn(examples.inputs(indices), examples.targets(indices)))
            advance(1)
        return float(np.average([float(loss) for loss in losses], weights=list(map(len, batches))))

    def score_dev(self) -> dict[str, Any]:
        examples = self.job.dev
        predicted: list[Any] = [None] * len(examples.lengths)
        for indices in prediction_batches(examples.lengths):
            best = self._predict(examples.inputs(indices)).numpy()
            for index, ids in zip(indices, best, strict=True):
                predicted[index] = ids
        return self.job.task.score(self.job.dev_gold, predicted)

    def snapshot(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self.model.trainable_weights]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        for weight, value in zip(self.model.trainable_weights, snapshot, strict=True):
            weight.assign(value)

    def _learn_batch(self, inputs: dict[str, tf.Tensor], targets: tf.Tensor) -> tf.Tensor:
        weights = self.model.trainable_weights
        with tf.GradientTape() as tape:
            loss = self.model.loss(targets, self.model(inputs, training=True))
        self.model.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    def _predict_batch(self, inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        outputs = self.model(inputs, training=False)
        is_tagger = isinstance(self.job.task, Tagging)
        return mek.crf.decode(outputs) if is_tagger else tf.argmax(outputs, axis=-1)

    def _trace(self, function: Callable[..., tf.Tensor], *signature: Any) -> Callable[..., Any]:
        def on_device(*arguments: Any) -> tf.Tensor:
            return self._strategy.run(function, arguments)

        return tf.function(on_device, input_signature=signature, autograph=False)


def _any_size(example: np.ndarray) -> tf.TensorSpec:
    return tf.TensorSpec([None] * example.ndim, example.dtype)
