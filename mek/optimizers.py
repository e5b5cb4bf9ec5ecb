"""Optimisers that update only the rows of an embedding table that the batch used.

A stock optimiser moves every row at every step, as its momentum fades, which can cost more than
the rest of a small model. Here a row and its momentum wait until the row is next seen. This needs
sparse gradients, so on JAX and PyTorch these are the stock optimisers.
"""

from typing import Any

import keras

from mek.crf.backend import under_xla

__all__ = ["LazyAdam", "LazySGD"]

if keras.backend.backend() == "tensorflow":
    import tensorflow as tf


class _Lazy:
    """On TensorFlow, updates only a sparse gradient's rows, and may fuse a dense update."""

    _held_rate: Any = None

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if keras.backend.backend() != "tensorflow" or not self._has_kernels():
            super().update_step(gradient, variable, learning_rate)  # type: ignore[misc]
            return
        learning_rate = tf.cast(learning_rate, variable.dtype)
        if isinstance(gradient, tf.IndexedSlices):
            summed = _sum_repeated_rows(gradient)
            self._update_rows(summed.values, summed.indices, variable, learning_rate)
        else:
            self._update_all(tf.cast(gradient, variable.dtype), variable, learning_rate)

    def _clip_gradients(self, gradients: list[Any]) -> list[Any]:
        # Keras's own clipping turns a sparse gradient into a dense one.
        if keras.backend.backend() != "tensorflow":
            return super()._clip_gradients(gradients)  # type: ignore[misc]
        # It also clips each replica's gradient before it adds them up, which is another clipping.
        pairs = [(gradient, None) for gradient in gradients]
        added = super()._all_reduce_sum_gradients(pairs)  # type: ignore[misc]
        gradients = [_sum_repeated_rows(gradient) for gradient, _ in added]
        values = [getattr(gradient, "values", gradient) for gradient in gradients]
        clipped = super()._clip_gradients(values)  # type: ignore[misc]
        return [
            tf.IndexedSlices(value, gradient.indices, gradient.dense_shape)
            if isinstance(gradient, tf.IndexedSlices)
            else value
            for gradient, value in zip(gradients, clipped, strict=True)
        ]

    def _apply_weight_decay(self, variables: list[Any]) -> None:
        # Keras would work the schedule out again for each variable, which is slow to trace.
        vars(self)["_held_rate"] = self._get_current_learning_rate()
        try:
            super()._apply_weight_decay(variables)  # type: ignore[misc]
        finally:
            vars(self)["_held_rate"] = None

    def _get_current_learning_rate(self) -> Any:
        if self._held_rate is None:
            return super()._get_current_learning_rate()  # type: ignore[misc]
        return self._held_rate

    def _all_reduce_sum_gradients(self, pairs: list[Any]) -> list[Any]:
        return pairs  # `_clip_gradients` has done it

    def _slot(self, slots: list[keras.Variable], variable: Any) -> Any:
        return slots[self._get_variable_index(variable)].value  # type: ignore[attr-defined]

    def _has_kernels(self) -> bool:
        return True

    def _update_all(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        super().update_step(gradient, variable, learning_rate)  # type: ignore[misc]

    def _update_rows(self, gradient: Any, rows: Any, variable: Any, learning_rate: Any) -> None:
        raise NotImplementedError


def _sum_repeated_rows(gradient: Any) -> Any:
    """Gives a sparse gradient one entry for each row, so that its norm and square are right."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    if under_xla():
        rows, positions = _unique_of_fixed_size(gradient.indices, gradient.dense_shape[0])
    else:
        rows, positions = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _unique_of_fixed_size(rows: Any, row_count: Any) -> tuple[Any, Any]:
    """Stands in for `tf.unique`, whose run-time size makes XLA's scatters silently lose rows.

    A repeat gets the row past the last, which XLA's scatters skip.
    """
    places, beyond = tf.range(tf.size(rows)), tf.cast(row_count, rows.dtype)
    firsts = tf.gather(tf.math.unsorted_segment_min(places, rows, beyond + 1), rows)
    return tf.where(firsts == places, rows, beyond), firsts


@keras.saving.register_keras_serializable(package="mek")
class LazySGD(_Lazy, keras.optimizers.SGD):
    """`keras.optimizers.SGD`, with its arguments, leaving unused rows alone."""

    def _has_kernels(self) -> bool:
        return self.momentum != 0  # without momentum, the stock update is already sparse

    def _update_all(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        tf.raw_ops.ResourceApplyKerasMomentum(
            var=variable.handle,
            accum=self._slot(self.momentums, variable).handle,
            lr=learning_rate,
            grad=gradient,
            momentum=tf.cast(self.momentum, variable.dtype),
            use_nesterov=self.nesterov,
        )

    def _update_rows(self, gradient: Any, rows: Any, variable: Any, learning_rate: Any) -> None:
        # XLA has no sparse momentum kernel, so gather and scatter.
        velocities = self._slot(self.momentums, variable)
        step = -learning_rate * gradient
        velocity = self.momentum * tf.gather(velocities, rows) + step
        velocities.scatter_update(tf.IndexedSlices(velocity, rows))
        change = self.momentum * velocity + step if self.nesterov else velocity
        variable.scatter_add(tf.IndexedSlices(change, rows))


@keras.saving.register_keras_serializable(package="mek")
class LazyAdam(_Lazy, keras.optimizers.Adam):
    """`keras.optimizers.Adam`, with its arguments, leaving unused rows alone.

    `amsgrad`, `weight_decay` and `use_ema` work, but touch every row.
    """

    def _has_kernels(self) -> bool:
        return not self.amsgrad

    def _decayed(self, dtype: Any) -> tuple[Any, Any]:
        step = tf.cast(self.iterations + 1, dtype)
        return tf.cast(self.beta_1, dtype) ** step, tf.cast(self.beta_2, dtype) ** step

    def _update_all(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        beta_1_power, beta_2_power = self._decayed(variable.dtype)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._slot(self._momentums, variable).handle,
            v=self._slot(self._velocities, variable).handle,
            beta1_power=beta_1_power,
            beta2_power=beta_2_power,
            lr=learning_rate,
            beta1=tf.cast(self.beta_1, variable.dtype),
            beta2=tf.cast(self.beta_2, variable.dtype),
            epsilon=tf.cast(self.epsilon, variable.dtype),
            grad=gradient,
        )

    def _update_rows(self, gradient: Any, rows: Any, variable: Any, learning_rate: Any) -> None:
        mean = _blend(self._slot(self._momentums, variable), rows, gradient, self.beta_1)
        square = _blend(self._slot(self._velocities, variable), rows, gradient**2, self.beta_2)
        beta_1_power, beta_2_power = self._decayed(variable.dtype)
        rate = learning_rate * tf.sqrt(1 - beta_2_power) / (1 - beta_1_power)
        variable.scatter_sub(tf.IndexedSlices(rate * mean / (tf.sqrt(square) + self.epsilon), rows))


@keras.saving.register_keras_serializable(package="mek")
class LazyAdadelta(_Lazy, keras.optimizers.Adadelta):
    """`keras.optimizers.Adadelta`, with its arguments, leaving unused rows alone."""

    def _update_rows(self, gradient: Any, rows: Any, variable: Any, learning_rate: Any) -> None:
        past_changes = self._slot(self._accumulated_delta_vars, variable)
        square = _blend(self._slot(self._accumulated_grads, variable), rows, gradient**2, self.rho)
        ratio = (tf.gather(past_changes, rows) + self.epsilon) / (square + self.epsilon)
        change = tf.sqrt(ratio) * gradient
        _blend(past_changes, rows, change**2, self.rho)
        variable.scatter_sub(tf.IndexedSlices(learning_rate * change, rows))


@keras.saving.register_keras_serializable(package="mek")
class LazyAdagrad(_Lazy, keras.optimizers.Adagrad):
    """`keras.optimizers.Adagrad`, with its arguments, spending no time on unused rows."""

    def _update_rows(self, gradient: Any, rows: Any, variable: Any, learning_rate: Any) -> None:
        squares = self._slot(self._accumulators, variable)
        squares.scatter_add(tf.IndexedSlices(gradient**2, rows))
        change = gradient / tf.sqrt(tf.gather(squares, rows) + self.epsilon)
        variable.scatter_sub(tf.IndexedSlices(learning_rate * change, rows))


def _blend(average: Any, rows: Any, values: Any, decay: float) -> Any:
    """Moves some rows of a running average toward `values`, and returns those rows."""
    blended = decay * tf.gather(average, rows) + (1 - decay) * values
    average.scatter_update(tf.IndexedSlices(blended, rows))
    return blended
