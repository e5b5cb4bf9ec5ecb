"""An LSTM's recurrence and its gradient, written for TensorFlow on a CPU.

Each step does only what depends on the step before: one small matrix product and the gates. The
input product and the weight gradients are each one large product, outside the loop.
"""

from collections.abc import Callable

import tensorflow as tf

# Added to the gates i, f, c, o of a masked step: nothing enters or leaves, and the cell is kept.
_CLOSED_GATES = (-1e4, 1e4, 0.0, -1e4)


def run_lstm(
    inputs: list[tf.Tensor],
    mask: tf.Tensor,
    weights: list[tf.Tensor],
    backwards: bool,
) -> tf.Tensor:
    """Returns an LSTM's outputs, in the inputs' order and zero where masked.

    Args:
        inputs: Parts of the input, each `(time, batch, width)`. Kept apart, a part that comes
            from a frozen table costs no gradient.
        mask: `(time, batch, 1)`, ones and zeros.
        weights: Kernel, recurrent kernel and bias, as `keras.layers.LSTM` has them.
        backwards: Whether to read from the last step to the first.
    """
    kernel, recurrent_kernel, bias = weights
    units = recurrent_kernel.shape[0]
    skipped = 1.0 - mask
    # The bias and the closing of gates ride along in the last part's product.
    parts = [*inputs[:-1], tf.concat([inputs[-1], mask, skipped], axis=-1)]
    kernels = tf.split(kernel, [part.shape[-1] for part in inputs]) if inputs[1:] else [kernel]
    kernels[-1] = tf.concat([kernels[-1], [bias, tf.repeat(_CLOSED_GATES, units)]], axis=0)
    gates = tf.add_n(
        [
            tf.matmul(tf.reshape(part, (-1, part.shape[-1])), part_kernel)
            for part, part_kernel in zip(parts, kernels, strict=True)
        ]
    )
    gates = tf.reshape(gates, (tf.shape(mask)[0], tf.shape(mask)[1], 4 * units))

    @tf.custom_gradient
    def recur(gates: tf.Tensor, recurrent_kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        history = _forward(gates, recurrent_kernel, skipped, backwards)
        return history[-1], lambda upstream: _backward(
            tf.convert_to_tensor(upstream), history, recurrent_kernel, skipped, backwards
        )

    return recur(gates, recurrent_kernel) * mask


def _forward(
    gates: tf.Tensor, recurrent_kernel: tf.Tensor, skipped: tf.Tensor, backwards: bool
) -> list[tf.Tensor]:
    """Returns the four gates, the cell and the state at every step: `(time, batch, units)` each."""
    steps, units = tf.shape(gates)[0], recurrent_kernel.shape[0]
    zeros = tf.zeros((tf.shape(gates)[1], units))

    def step(time: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, history: list) -> tuple:
        i, f, c, o = tf.split(tf.gather(gates, time) + tf.matmul(state, recurrent_kernel), 4, 1)
        i, f, c, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(c), tf.sigmoid(o)
        cell = f * cell + i * c
        state = o * tf.tanh(cell) + state * tf.gather(skipped, time)
        values = (i, f, c, o, cell, state)
        history = [past.write(time, value) for past, value in zip(history, values, strict=True)]
        return time + (-1 if backwards else 1), state, cell, history

    empty = [tf.TensorArray(tf.float32, steps, element_shape=zeros.shape) for _ in range(6)]
    history = _loop(step, steps, backwards, (zeros, zeros, empty))[-1]
    return [past.stack() for past in history]


def _backward(
    upstream: tf.Tensor,
    history: list[tf.Tensor],
    recurrent_kernel: tf.Tensor,
    skipped: tf.Tensor,
    backwards: bool,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the gradients of the gates' inputs and of the recurrent kernel."""
    i, f, c, o, cells, states = history
    steps, units = tf.shape(states)[0], recurrent_kernel.shape[0]
    zeros = tf.zeros((tf.shape(states)[1], units))

    def before(values: tf.Tensor) -> tf.Tensor:
        shifted = [values[1:], [zeros]] if backwards else [[zeros], values[:-1]]
        return tf.concat(shifted, axis=0)

    squashed = tf.tanh(cells)
    cell_slope = tf.raw_ops.TanhGrad(y=squashed, dy=o)
    gate_slopes = tf.concat(
        [
            tf.raw_ops.SigmoidGrad(y=i, dy=c),
            tf.raw_ops.SigmoidGrad(y=f, dy=before(cells)),
            tf.raw_ops.TanhGrad(y=c, dy=i),
            tf.raw_ops.SigmoidGrad(y=o, dy=squashed),
        ],
        axis=-1,
    )
    transposed = tf.transpose(recurrent_kernel)

    def step(time: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, found: tf.TensorArray) -> tuple:
        # Here `state`, `cell` and `gates` hold the loss's gradients with respect to them.
        state += tf.gather(upstream, time)
        cell += state * tf.gather(cell_slope, time)
        gates = tf.concat([cell, cell, cell, state], axis=1) * tf.gather(gate_slopes, time)
        state = tf.matmul(gates, transposed) + state * tf.gather(skipped, time)
        cell *= tf.gather(f, time)
        return time + (1 if backwards else -1), state, cell, found.write(time, gates)

    empty = tf.TensorArray(tf.float32, steps, element_shape=(zeros.shape[0], 4 * units))
    gates = _loop(step, steps, not backwards, (zeros, zeros, empty))[-1].stack()
    return gates, tf.matmul(
        tf.reshape(before(states), (-1, units)),
        tf.reshape(gates, (-1, 4 * units)),
        transpose_a=True,
    )


def _loop(step: Callable, steps: tf.Tensor, descending: bool, carried: tuple) -> tuple:
    # Built under this setting, the loop stays one operation. Otherwise TensorFlow spreads it into
    # switches and merges for each variable, which cost a tenth of a training step.
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return tf.while_loop(
            lambda time, *_: time >= 0 if descending else time < steps,
            step,
            (steps - 1 if descending else tf.constant(0), *carried),
        )
