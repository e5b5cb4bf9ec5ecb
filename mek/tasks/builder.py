"""The Keras side of a task: its network, its loss, and how its outputs are decoded."""

import abc
import importlib
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from mek.models import FrontEnd
from mek.tasks.base import Task
from mek.tasks.settings import Settings


class TaskBuilder(abc.ABC):
    """Each task's `network.py` has a subclass named `Builder`."""

    def __init__(self, task: Any, settings: Settings) -> None:
        self.task, self.settings = task, settings

    @abc.abstractmethod
    def build(self, front_end: FrontEnd) -> keras.Model:
        """Returns the network. For a `KerasTask`, each layer with weights needs a fixed name."""

    def initialise(self, model: keras.Model) -> None:  # noqa: B027
        """Sets starting weights that depend on the training data."""

    def loss(self) -> Any:
        """Returns what the saved model is compiled with: a loss, or a dict of them by output."""
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def example_losses(self, loss: Any, targets: Any, outputs: Any) -> tf.Tensor:
        """Returns each example's loss, summed over its tokens and over the outputs."""
        if isinstance(loss, dict):
            return tf.add_n([self.example_losses(loss[n], targets[n], outputs[n]) for n in loss])
        losses = loss.call(targets, outputs)
        return tf.reduce_sum(losses, axis=1) if len(losses.shape) > 1 else losses

    def decode(self, outputs: Any) -> Any:
        """Returns, for a batch, what `Task.score_outputs` takes."""
        return outputs

    def raw_scores(self, outputs: Any) -> dict[str, Any]:
        """Returns what `fit_scales` needs of a batch, by the name of the layer that gave it."""
        return {}

    def fit_scales(self, model: keras.Model, gold: Any, raw: Sequence[Any]) -> dict[str, float]:
        """Returns, for each of those layers, the factor for its weights that calibrates it."""
        return {}

    def chosen(self, *names: str) -> dict[str, Any]:
        """Returns these settings as keyword arguments."""
        return {name: getattr(self.settings, name) for name in names}


def find_builder(task: Task, settings: Settings) -> TaskBuilder:
    return importlib.import_module(f"{type(task).__module__}.network").Builder(task, settings)
