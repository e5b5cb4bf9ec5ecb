"""An LSTM's recurrence and its gradient, written for TensorFlow on a CPU.

Each step does only what depends on the step before: one small matrix product and the gates. The
input product and the weight gradients are each one large product, outside the loop.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

# Added to the gates of a masked step: nothing enters or leaves, and the cell is kept.
_CLOSED_GATES = {"i": -1e4, "f": 1e4, "c": 0.0, "o": -1e4}


class Design(NamedTuple):
    """How an LSTM differs from Keras's. A clip of 0 is none."""

    gate_order: str = "ifco"
    cell_clip: float = 0.0
    projection_clip: float = 0.0


_KERAS = Design()


def run_lstm(
    inputs: list[tf.Tensor],
    mask: tf.Tensor,
    weights: list[tf.Tensor],
    backwards: bool,
    design: Design = _KERAS,
) -> tf.Tensor:
    """Returns an LSTM's outputs, in the inputs' order and zero where masked.

    Args:
        inputs: Parts of the input, each `(time, batch, width)`. Kept apart, a part that comes
            from a frozen table costs no gradient.
        mask: `(time, batch, 1)`, ones and zeros.
        weights: Kernel, recurrent kernel and bias, as `keras.layers.LSTM` has them. A fourth
            projects the output.
        backwards: Whether to read from the last step to the first.
    """
    kernel, recurrent_kernel, bias, *projection = weights
    units = recurrent_kernel.shape[1] // 4
    closed = tf.repeat([_CLOSED_GATES[gate] for gate in design.gate_order], units)
    skipped = 1.0 - mask
    # The bias and the closing of gates ride along in the last part's product.
    parts = [*inputs[:-1], tf.concat([inputs[-1], mask, skipped], axis=-1)]
    kernels = tf.split(kernel, [part.shape[-1] for part in inputs]) if inputs[1:] else [kernel]
    kernels[-1] = tf.concat([kernels[-1], [bias, closed]], axis=0)
    gates = tf.add_n(
        [
            tf.matmul(tf.reshape(part, (-1, part.shape[-1])), part_kernel)
            for part, part_kernel in zip(parts, kernels, strict=True)
        ]
    )
    gates = tf.reshape(gates, (tf.shape(mask)[0], tf.shape(mask)[1], 4 * units))

    @tf.custom_gradient
    def recur(gates: tf.Tensor, *kernels: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        history = _forward(gates, kernels, skipped, backwards, design)
        return history[-1], lambda upstream: _backward(
            tf.convert_to_tensor(upstream), history, kernels, skipped, backwards, design
        )

    return recur(gates, recurrent_kernel, *projection) * mask


def _forward(
    gates: tf.Tensor, kernels: Any, skipped: tf.Tensor, backwards: bool, design: Design
) -> list[tf.Tensor]:
    """Returns the four gates, the cell and the state at every step: `(time, batch, units)` each."""
    (recurrent_kernel, *projection), (steps, batch, _) = kernels, tf.unstack(tf.shape(gates))
    no_state, no_cell = _zeros(batch, recurrent_kernel)

    def step(time: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, history: list) -> tuple:
        parts = tf.split(tf.gather(gates, time) + tf.matmul(state, recurrent_kernel), 4, 1)
        i, f, c, o = (parts[design.gate_order.index(gate)] for gate in "ifco")
        i, f, c, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(c), tf.sigmoid(o)
        cell = _clip(f * cell + i * c, design.cell_clip)
        output = o * tf.tanh(cell)
        if projection:
            output = _clip(tf.matmul(output, *projection), design.projection_clip)
        state = output + state * tf.gather(skipped, time)
        values = (i, f, c, o, cell, state)
        history = [past.write(time, value) for past, value in zip(history, values, strict=True)]
        return time + (-1 if backwards else 1), state, cell, history

    shapes = [*[no_cell.shape] * 5, no_state.shape]
    empty = [tf.TensorArray(tf.float32, steps, element_shape=shape) for shape in shapes]
    history = _loop(step, steps, backwards, (no_state, no_cell, empty))[-1]
    return [past.stack() for past in history]


def _backward(
    upstream: tf.Tensor,
    history: list[tf.Tensor],
    kernels: Any,
    skipped: tf.Tensor,
    backwards: bool,
    design: Design,
) -> list[tf.Tensor]:
    """Returns the gradients of the gates' inputs and of the kernels."""
    i, f, c, o, cells, states = history
    steps, batch, _ = tf.unstack(tf.shape(states))
    no_state, no_cell = _zeros(batch, kernels[0])

    def before(values: tf.Tensor, first: tf.Tensor) -> tf.Tensor:
        shifted = [values[1:], [first]] if backwards else [[first], values[:-1]]
        return tf.concat(shifted, axis=0)

    squashed = tf.tanh(cells)
    cell_slope = tf.raw_ops.TanhGrad(y=squashed, dy=o)
    slopes = {
        "i": tf.raw_ops.SigmoidGrad(y=i, dy=c),
        "f": tf.raw_ops.SigmoidGrad(y=f, dy=before(cells, no_cell)),
        "c": tf.raw_ops.TanhGrad(y=c, dy=i),
        "o": tf.raw_ops.SigmoidGrad(y=o, dy=squashed),
    }
    gate_slopes = tf.concat([slopes[gate] for gate in design.gate_order], axis=-1)
    transposed, *projection = map(tf.transpose, kernels)

    def step(time: tf.Tensor, state: tf.Tensor, cell: tf.Tensor, found: list) -> tuple:
        # Here `state`, `output`, `cell` and `gates` hold the loss's gradients with respect to them.
        state = output = state + tf.gather(upstream, time)
        more = []
        if projection:
            more.append(_unclipped(state, states, time, design.projection_clip))
            output = tf.matmul(*more, *projection)
        cell += output * tf.gather(cell_slope, time)
        cell = _unclipped(cell, cells, time, design.cell_clip)
        gates = tf.concat([output if gate == "o" else cell for gate in design.gate_order], axis=1)
        gates *= tf.gather(gate_slopes, time)
        state = tf.matmul(gates, transposed) + state * tf.gather(skipped, time)
        cell *= tf.gather(f, time)
        found = [past.write(time, one) for past, one in zip(found, (gates, *more), strict=True)]
        return time + (1 if backwards else -1), state, cell, found

    shapes = [(no_cell.shape[0], kernel.shape[1]) for kernel in kernels]
    empty = [tf.TensorArray(tf.float32, steps, element_shape=shape) for shape in shapes]
    found = [
        one.stack() for one in _loop(step, steps, not backwards, (no_state, no_cell, empty))[-1]
    ]
    read = [before(states, no_state), *([o * squashed] if projection else [])]
    return [found[0], *map(_summed_outer_products, read, found)]


def _zeros(batch: tf.Tensor, recurrent_kernel: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    width, gates = recurrent_kernel.shape
    return tf.zeros((batch, width)), tf.zeros((batch, gates // 4))


def _clip(values: tf.Tensor, limit: float) -> tf.Tensor:
    return tf.clip_by_value(values, -limit, limit) if limit else values


def _unclipped(gradient: tf.Tensor, values: tf.Tensor, time: tf.Tensor, limit: float) -> tf.Tensor:
    return gradient * tf.sign(limit - tf.abs(tf.gather(values, time))) if limit else gradient


def _summed_outer_products(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    left, right = (tf.reshape(one, (-1, one.shape[-1])) for one in (left, right))
    return tf.matmul(left, right, transpose_a=True)


def _loop(step: Callable, steps: tf.Tensor, descending: bool, carried: tuple) -> tuple:
    # Built under this setting, the loop stays one operation. Otherwise TensorFlow spreads it into
    # switches and merges for each variable, which cost a tenth of a training step.
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return tf.while_loop(
            lambda time, *_: time >= 0 if descending else time < steps,
            step,
            (steps - 1 if descending else tf.constant(0), *carried),
        )
