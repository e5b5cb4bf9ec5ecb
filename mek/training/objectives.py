"""Each task's loss, and how its model's outputs become ids."""

from typing import Any

import keras
import tensorflow as tf

import mek.crf
from mek.losses import CRFLoss
from mek.runtime.classifier import LABEL_THRESHOLD
from mek.training.tasks import Classifying, Joint, MultiLabelling, Tagging, Task


def keras_loss(task: Task) -> Any:
    """Returns what the saved model is compiled with. Class weights are no part of it."""
    match task:
        case Joint():
            return {name: keras_loss(part) for name, part in task.parts.items()}
        case Tagging():
            return CRFLoss()
        case MultiLabelling():
            return keras.losses.BinaryCrossentropy(from_logits=True)
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def example_losses(task: Task, targets: Any, outputs: Any) -> tf.Tensor:
    match task:
        case Joint():
            parts = task.parts.items()
            return tf.add_n([example_losses(part, targets[n], outputs[n]) for n, part in parts])
        case MultiLabelling() if task.weights is not None:
            losses = tf.nn.weighted_cross_entropy_with_logits(targets, outputs, task.weights)
            return tf.reduce_mean(losses, axis=1)
        case Classifying() if task.weights is not None:
            return keras_loss(task).call(targets, outputs) * tf.gather(task.weights, targets)
    return keras_loss(task).call(targets, outputs)


def best_ids(task: Task, outputs: Any) -> Any:
    """Returns what `task.score` takes, for a batch."""
    match task:
        case Joint():
            return {name: best_ids(part, outputs[name]) for name, part in task.parts.items()}
        case Tagging():
            return mek.crf.decode(outputs)
        case MultiLabelling():
            return tf.sigmoid(outputs) > LABEL_THRESHOLD
    return tf.argmax(outputs, axis=-1)
