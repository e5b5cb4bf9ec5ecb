"""Randomness that does not depend on how a batch is divided among `tf.distribute` replicas."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras

from mek.layers._backend import on_tensorflow


def is_replicated() -> bool:
    if not on_tensorflow():
        return False
    import tensorflow as tf

    return tf.distribute.get_strategy().num_replicas_in_sync > 1


def as_in_whole_batch(random_step: Callable[[Any], Any], rows: Any) -> Any:
    """Gives a replica's rows the draws that they would get on one device.

    Replicas share a seed, so each would otherwise repeat the first one's draws. A draw depends
    only on the seed and its place, so it is enough to put the rows in their place.
    """
    if not is_replicated():
        return random_step(rows)
    import tensorflow as tf

    if (replica := tf.distribute.get_replica_context()) is None:
        return random_step(rows)
    before = replica.replica_id_in_sync_group * tf.shape(rows)[0]
    placed = tf.pad(rows, [(before, 0), *[(0, 0)] * (len(rows.shape) - 1)])
    return tf.ensure_shape(random_step(placed)[before:], rows.shape)


@keras.saving.register_keras_serializable(package="mek")
class ReplicaDropout(keras.layers.Dropout):
    def call(self, inputs: Any, training: bool = False) -> Any:
        return as_in_whole_batch(partial(super().call, training=training), inputs)
