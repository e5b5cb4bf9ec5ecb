"""Runs a function of a batch on one device, or on several with a share of the rows each."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from mek.errors import MekError

_LOST_WORKER = (
    tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError,
    tf.errors.DeadlineExceededError, tf.errors.FailedPreconditionError, tf.errors.InternalError,
)  # fmt: skip


class Replicas:
    """A `tf.distribute` strategy. Every worker gives it the whole batch, and gets the whole result.

    Attributes:
        description: The devices, in words.
        is_chief: Whether this is the one process that writes.
    """

    def __init__(
        self,
        strategy: tf.distribute.Strategy,
        description: str,
        workers: int = 1,
        is_chief: bool = True,
    ) -> None:
        self.strategy, self.description = strategy, description
        self.workers, self.is_chief = workers, is_chief
        self.count: int = strategy.num_replicas_in_sync

    def summing(self, function: Callable[..., tf.Tensor], *batch: Any) -> Callable[..., Any]:
        """Traces `function(*rows, shares)` for batches like this one, and adds up its results.

        `shares` are the rows' weights in the whole batch's mean. The last replicas are filled up
        with empty texts, which weigh nothing.
        """

        def on_all(*batch: Any) -> tf.Tensor:
            def on_one() -> tf.Tensor:
                rows, is_real = self._share(batch)
                return function(*rows, is_real / tf.cast(_size(batch), tf.float32))

            return self.strategy.reduce("SUM", self.strategy.run(on_one), axis=None)

        return self._trace(on_all, batch)

    def gathering(self, function: Callable[..., Any], *batch: Any) -> Callable[..., Any]:
        """Traces a function that gives numbers for each row, and joins its results."""

        def on_all(*batch: Any) -> Any:
            def on_one() -> Any:
                return function(*self._share(batch)[0])

            # Part by part: given a dict, `gather` returns the first replica's rows alone.
            return tf.nest.map_structure(
                lambda part: self.strategy.gather(part, axis=0)[: _size(batch)],
                self.strategy.run(on_one),
            )

        return self._trace(on_all, batch)

    def from_each_worker(self, message: bytes) -> list[bytes]:
        """Waits for all the workers, and returns their messages. The chief's is the first."""
        if self.workers == 1:
            return [message]
        # Collectives carry no bytes, so these travel in fours.
        words = np.frombuffer(message + bytes(4 - len(message) % 4), np.int32)
        local = self.count // self.workers

        def gather(values: Any) -> np.ndarray:
            def own(replica: Any) -> tf.Tensor:
                is_first = replica.replica_id_in_sync_group % local == 0
                return tf.constant(values if is_first else values[:0])

            shares = self.strategy.experimental_distribute_values_from_function(own)
            return self._guarded(lambda: self.strategy.gather(shares, axis=0).numpy())()

        sizes, joined = gather(np.array([len(message)], np.int64)).tolist(), gather(words)
        starts = itertools.accumulate((size // 4 + 1 for size in sizes), initial=0)
        return [joined[at:].view("u1")[:n].tobytes() for n, at in zip(sizes, starts, strict=False)]

    def _share(self, batch: Any) -> tuple[Any, tf.Tensor]:
        size = _size(batch)
        if self.count == 1:
            return batch, tf.ones([size])
        each = (size + self.count - 1) // self.count
        first = tf.distribute.get_replica_context().replica_id_in_sync_group * each

        def take(part: tf.Tensor) -> tf.Tensor:
            padding = [(0, each * self.count - size), *[(0, 0)] * (len(part.shape) - 1)]
            return tf.pad(part, padding)[first : first + each]

        return tf.nest.map_structure(take, batch), take(tf.ones([size]))

    def _trace(self, function: Callable[..., Any], batch: Any) -> Callable[..., Any]:
        signature = tf.nest.map_structure(_like, batch)
        traced = tf.function(function, input_signature=signature, autograph=False)
        concrete = functools.cache(traced.get_concrete_function)  # it takes half as long to call
        return self._guarded(lambda *batch: tf.nest.map_structure(np.asarray, concrete()(*batch)))

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except tf.errors.ResourceExhaustedError as error:
                raise MekError(
                    "the device ran out of memory. Lower --batch_size or --batch_tokens."
                ) from error
            except _LOST_WORKER as error:
                if self.workers == 1:
                    raise
                raise MekError(
                    "another worker has stopped, or cannot be reached. Start them all again."
                ) from error

        return guarded


def _like(part: np.ndarray) -> tf.TensorSpec:
    """Returns an input's signature, in which only the width of token vectors is fixed."""
    fixed = part.shape[2:] if part.dtype.kind == "f" else ()
    return tf.TensorSpec([*[None] * (part.ndim - len(fixed)), *fixed], part.dtype)


def _size(batch: Any) -> tf.Tensor:
    return tf.shape(tf.nest.flatten(batch)[0])[0]
