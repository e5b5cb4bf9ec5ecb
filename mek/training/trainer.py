"""Steps a job's model through its data on one device."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mek.training.averaging import WeightAverage
from mek.training.building import build_model, compile_model
from mek.training.objectives import batch_loss, best_ids
from mek.training.preparation import Job


class Trainer:
    """Holds a new model. Training and prediction are each traced once, for batches of any shape.

    With `averaging`, the model holds the averaged weights between calls of `learn`.
    """

    def __init__(self, job: Job, strategy: tf.distribute.Strategy) -> None:
        self.job = job
        self._strategy = strategy
        keras.utils.set_random_seed(job.settings.seed)
        batches = job.training.epoch(0, job.settings)
        self.steps_an_epoch = len(batches)
        steps = self.steps_an_epoch * job.settings.epochs
        span = job.settings.averaging * steps
        self._average = WeightAverage(span) if span else None
        self._unaveraged: list[np.ndarray] | None = None
        with strategy.scope():
            self.model = build_model(job)
            compile_model(self.model, job, steps)
            self.model.optimizer.build(self.model.trainable_weights)

        inputs = tf.nest.map_structure(_any_size, job.training.inputs(batches[0]))
        targets = tf.nest.map_structure(_any_size, job.training.targets(batches[0]))
        self._learn = self._trace(self._learn_batch, inputs, targets)
        self._predict = self._trace(self._predict_batch, inputs)

    def learn(self, batches: Sequence[np.ndarray], advance: Callable[[int], None]) -> float:
        """Takes a step on each batch of training examples, and returns an example's mean loss."""
        examples = self.job.training
        if self._unaveraged is not None:
            self.restore(self._unaveraged)
        losses = []
        for step, indices in enumerate(batches, 1):
            losses.append(self._learn(examples.inputs(indices), examples.targets(indices)))
            if self._average and (len(batches) - step) % self._average.interval == 0:
                self._average.add(self.snapshot())
            advance(1)
        if self._average:
            self._unaveraged = self.snapshot()
            self.restore(self._average.values)
        return float(np.average([float(loss) for loss in losses], weights=list(map(len, batches))))

    def score_dev(self) -> dict[str, Any]:
        examples = self.job.dev
        predicted: list[Any] = [None] * len(examples.lengths)
        for indices in examples.scoring_batches():
            best = tf.nest.map_structure(np.asarray, self._predict(examples.inputs(indices)))
            if isinstance(best, dict):
                best = [
                    dict(zip(best, row, strict=True)) for row in zip(*best.values(), strict=True)
                ]
            for index, row in examples.by_text(indices, best):
                predicted[index] = row
        return self.job.task.score(self.job.dev_gold, predicted)

    def snapshot(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self.model.trainable_weights]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        for weight, value in zip(self.model.trainable_weights, snapshot, strict=True):
            weight.assign(value)

    def _learn_batch(self, inputs: dict[str, tf.Tensor], targets: Any) -> tf.Tensor:
        weights = self.model.trainable_weights
        with tf.GradientTape() as tape:
            loss = batch_loss(self.job.task, targets, self.model(inputs, training=True))
        self.model.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    def _predict_batch(self, inputs: dict[str, tf.Tensor]) -> Any:
        return best_ids(self.job.task, self.model(inputs, training=False))

    def _trace(self, function: Callable[..., tf.Tensor], *signature: Any) -> Callable[..., Any]:
        def on_device(*arguments: Any) -> tf.Tensor:
            return self._strategy.run(function, arguments)

        return tf.function(on_device, input_signature=signature, autograph=False)


def _any_size(example: np.ndarray) -> tf.TensorSpec:
    return tf.TensorSpec([None] * example.ndim, example.dtype)
