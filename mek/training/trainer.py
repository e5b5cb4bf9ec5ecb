"""Steps a job's model through its data."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mek.training.averaging import WeightAverage
from mek.training.building import build_model, compile_model
from mek.training.epochs import State
from mek.training.objectives import best_ids, example_losses
from mek.training.preparation import Job
from mek.training.replicas import Replicas


class Trainer:
    """Holds a new model. Training and prediction are each traced once, for batches of any shape.

    With `averaging`, the model holds the averaged weights between calls of `learn`.
    """

    def __init__(self, job: Job, replicas: Replicas) -> None:
        self.job = job
        self._replicas = replicas
        keras.utils.set_random_seed(job.settings.seed)
        batches = job.training.epoch(0, job.settings)
        self._steps = len(batches) * job.settings.epochs
        span = job.settings.averaging * self._steps
        self._average = WeightAverage(span) if span else None
        self._unaveraged: list[np.ndarray] = []
        with replicas.strategy.scope():
            self.model = self._compiled(build_model(job))

        inputs, targets = job.training.inputs(batches[0]), job.training.targets(batches[0])
        self._learn = replicas.summing(self._learn_batch, inputs, targets)
        self._predict = replicas.gathering(self._predict_batch, inputs)

    def learn(self, batches: Sequence[np.ndarray], advance: Callable[[int], None]) -> float:
        """Takes a step on each batch, and returns an example's mean loss; NaN if it diverged."""
        examples = self.job.training
        if self._unaveraged:
            self.restore(self._unaveraged)
        losses = []
        for step, indices in enumerate(batches, 1):
            losses.append(float(self._learn(examples.inputs(indices), examples.targets(indices))))
            if not math.isfinite(losses[-1]):
                return math.nan
            if self._average and (len(batches) - step) % self._average.interval == 0:
                self._average.add(self.snapshot())
            advance(1)
        if not all(np.isfinite(weight).all() for weight in self.snapshot()):
            return math.nan
        if self._average:
            self._unaveraged = self.snapshot()
            self.restore(self._average.values)
        return float(np.average(losses, weights=list(map(len, batches))))

    def score_dev(self) -> dict[str, Any]:
        examples = self.job.dev
        predicted: list[Any] = [None] * len(examples.lengths)
        for indices in examples.scoring_batches():
            best = self._predict(examples.inputs(indices))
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
        _assign(self.model.trainable_weights, snapshot)

    def state(self) -> State:
        """Returns all that the next epoch depends on."""
        state = {"variables": [variable.numpy() for variable in self._changing_variables()]}
        if self._average:
            state |= {"unaveraged": self._unaveraged, "average": self._average.state()}
        return state

    def take_state(self, state: State) -> None:
        _assign(self._changing_variables(), state["variables"])
        if self._average:
            self._unaveraged = state["unaveraged"]
            self._average.take_state(state["average"])

    def finished_model(self) -> keras.Model:
        """Returns the model on one device, with a new optimiser: the old schedule is spent."""
        if self._replicas.count == 1:
            return self._compiled(self.model)
        return self._compiled(build_model(self.job, self.model.get_weights()))

    def _compiled(self, model: keras.Model) -> keras.Model:
        compile_model(model, self.job, self._steps)
        model.optimizer.build(model.trainable_weights)
        return model

    def _changing_variables(self) -> list[keras.Variable]:
        """These include the seeds of dropout, which are not weights."""
        frozen = set(map(id, self.model.non_trainable_weights))
        own = [variable for variable in self.model.variables if id(variable) not in frozen]
        return [*own, *self.model.optimizer.variables]

    def _learn_batch(
        self, inputs: dict[str, tf.Tensor], targets: Any, shares: tf.Tensor
    ) -> tf.Tensor:
        weights = self.model.trainable_weights
        with tf.GradientTape() as tape:
            losses = example_losses(self.job.task, targets, self.model(inputs, training=True))
            loss = tf.reduce_sum(losses * shares)
        self.model.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    def _predict_batch(self, inputs: dict[str, tf.Tensor]) -> Any:
        return best_ids(self.job.task, self.model(inputs, training=False))


def _assign(variables: Sequence[keras.Variable], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
