"""Steps a model through batches, and holds all that a checkpoint needs."""

import abc
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from mek import native
from mek.layers.fused_lstm import FusedLSTM
from mek.reporting import Reporter
from mek.training.fit.epochs import Progress, State
from mek.training.fit.replicas import Replicas

_SAMPLES_A_SPAN = 40  # neighbouring steps hardly differ, so more would only cost time


def seed_new_layers(seed: int) -> None:
    """Seeds only the generator from which Keras draws layers' seeds, which `Run` restores.

    `keras.utils.set_random_seed` would also reset TensorFlow's and Keras's global seeds for good.
    """
    random.seed(seed)


class Batched(Protocol):
    def inputs(self, indices: np.ndarray) -> Any: ...

    def targets(self, indices: np.ndarray) -> Any: ...


class Learner(abc.ABC):
    """Holds a compiled model. Its step is traced once, for batches of any shape like `example`.

    With `averaging`, a number of steps, the model holds the averaged weights between calls of
    `learn`.
    """

    unit = "epoch"  # what the user is told that each call of `learn` is
    epochs: int
    picks_an_epoch = True  # or else the last is kept, whatever the scores
    reason_to_stop: str

    def __init__(
        self,
        model: keras.Model,
        examples: Batched,
        example: np.ndarray,
        replicas: Replicas,
        averaging: float = 0,
    ) -> None:
        self.model, self._examples, self._replicas = model, examples, replicas
        _run_lstms_in_c(model)
        norms = (one for one in model.layers if isinstance(one, keras.layers.BatchNormalization))
        statistics = [weight for norm in norms for weight in norm.non_trainable_weights]
        self._learnt = [*model.trainable_weights, *statistics]
        self._average = WeightAverage(averaging) if averaging else None
        self._unaveraged: list[np.ndarray] = []
        batch = examples.inputs(example), examples.targets(example)
        self._learn = replicas.summing(self._learn_batch, *batch)

    @abc.abstractmethod
    def is_over(self, progress: Progress) -> bool: ...

    @abc.abstractmethod
    def begin_epoch(self, progress: Progress) -> Sequence[np.ndarray]:
        """Returns the batches that come after those so far."""

    @abc.abstractmethod
    def score_dev(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _example_losses(self, inputs: Any, targets: Any) -> tf.Tensor: ...

    def report_start(self, reporter: Reporter) -> None:  # noqa: B027
        """Called before a run's first epoch."""

    def learn(self, batches: Sequence[np.ndarray], advance: Callable[[int], None]) -> float:
        """Takes a step on each batch, and returns an example's mean loss; NaN if it diverged."""
        examples = self._examples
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

    def snapshot(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self._learnt]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        _assign(self._learnt, snapshot)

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

    def _changing_variables(self) -> list[keras.Variable]:
        """Returns the trained weights, the optimiser's variables and the seeds of dropout."""
        frozen = set(map(id, self.model.weights)) - set(map(id, self._learnt))
        own = [variable for variable in self.model.variables if id(variable) not in frozen]
        return [*own, *self.model.optimizer.variables]

    def _learn_batch(self, inputs: Any, targets: Any, shares: tf.Tensor) -> tf.Tensor:
        weights = self.model.trainable_weights
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(self._example_losses(inputs, targets) * shares)
            loss += sum(self.model.losses) / self._replicas.count
        self.model.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss


def _run_lstms_in_c(model: keras.Model) -> None:
    for layer in model.layers if native.kernels() else ():
        for lstm in getattr(layer, "directions", [layer]):
            if isinstance(lstm, FusedLSTM):
                lstm.runs_in_c = True


def _assign(variables: Sequence[keras.Variable], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


class WeightAverage:
    """An exponential average that looks back over about `span` steps."""

    def __init__(self, span: float) -> None:
        self.values: list[np.ndarray] = []
        self.interval = max(1, int(span / _SAMPLES_A_SPAN))
        self._least_share = min(1.0, self.interval / span)
        self._samples = 0

    def add(self, weights: list[np.ndarray]) -> None:
        """Takes the weights, once every `interval` steps."""
        self._samples += 1
        share = max(self._least_share, 1 / self._samples)  # a plain mean at first
        pairs = zip(self.values or weights, weights, strict=True)
        self.values = [mean + share * (weight - mean) for mean, weight in pairs]

    def state(self) -> list[np.ndarray]:
        return [np.array(self._samples), *self.values]

    def take_state(self, state: list[np.ndarray]) -> None:
        self._samples, self.values = int(state[0]), state[1:]
