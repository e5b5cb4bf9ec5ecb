"""An LSTM and its gradient as TensorFlow operations that call mek's C kernels.

The kernels skip padding, and multiply 16-bit integers, which is faster than float32.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from mek import native
from mek.runtime.dense import Dense


def run_lstm(
    parts: list[tf.Tensor], mask: tf.Tensor | None, weights: list[tf.Tensor], backwards: bool
) -> tf.Tensor:
    """Returns `(batch, time, units)` outputs, which are zero where masked.

    Args:
        parts: Parts of the input, each `(batch, time, width)`. One that comes from a frozen table
            costs no gradient.
        mask: `(batch, time)` booleans.
        weights: Kernel, recurrent kernel and bias, as `keras.layers.LSTM` has them.
    """
    batch, time, _ = tf.unstack(tf.shape(parts[0], tf.int64))
    mask = tf.ones((batch, time), tf.bool) if mask is None else mask
    places, units = tf.where(mask), weights[1].shape[0]
    edges = tf.pad(tf.cumsum(tf.math.count_nonzero(mask, axis=1)), [(1, 0)])

    @tf.custom_gradient
    def recur(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        kernel, recurrent, bias, *own_parts = tensors
        inputs = tf.concat(own_parts, axis=1)
        forward = functools.partial(_forward, backwards)
        history = _call(forward, 3, inputs, edges, kernel, recurrent, bias)

        def gradients(of_states: tf.Tensor) -> list[tf.Tensor]:
            backward = functools.partial(_backward, backwards)
            *of_weights, of_gates = _call(
                backward, 4, of_states, inputs, edges, recurrent, *history
            )
            of_gates = tf.ensure_shape(of_gates, (None, 4 * units))
            kernels = tf.split(kernel, [part.shape[1] for part in own_parts])
            of_parts = [tf.matmul(of_gates, one, transpose_b=True) for one in kernels]
            pairs = zip([*of_weights, *of_parts], tensors, strict=True)
            return [tf.ensure_shape(gradient, tensor.shape) for gradient, tensor in pairs]

        return tf.ensure_shape(history[-1], (None, units)), gradients

    states = recur(*weights, *(tf.gather_nd(part, places) for part in parts))
    return tf.scatter_nd(places, states, (batch, time, units))


def _call(function: Callable[..., Any], outputs: int, *inputs: tf.Tensor) -> list[tf.Tensor]:
    return tf.numpy_function(function, inputs, [tf.float32] * outputs, stateful=False)


def _forward(
    backwards: bool,
    inputs: np.ndarray,
    edges: np.ndarray,
    kernel: np.ndarray,
    recurrent: np.ndarray,
    bias: np.ndarray,
) -> list[np.ndarray]:
    """Returns the gates, cell and state of each token."""
    gates, units = Dense(kernel, bias)(inputs), len(recurrent)
    cells, states = np.empty((2, len(inputs), units), np.float32)
    packed = native.pack(recurrent)
    native.kernels().recur_forward(gates, cells, edges, *packed, states, units, backwards)
    return [gates, cells, states]


def _backward(
    backwards: bool,
    of_states: np.ndarray,
    inputs: np.ndarray,
    edges: np.ndarray,
    recurrent: np.ndarray,
    *history: np.ndarray,
) -> list[np.ndarray]:
    """Returns the gradients of the kernel, the recurrent kernel, the bias and the gates."""
    (gates, cells, states), units = history, len(recurrent)
    of_gates, packed = np.empty_like(gates), native.pack(recurrent.T)
    native.kernels().recur_backward(
        gates, cells, edges, *packed, of_states, of_gates, units, backwards
    )
    if not len(gates):
        return [inputs.T @ of_gates, states.T @ of_gates, of_gates.sum(axis=0), of_gates]
    before = np.roll(states, -1 if backwards else 1, axis=0)
    before[(edges - backwards) % len(before)] = 0  # each text's first step
    times_gates = Dense(of_gates)
    return [times_gates(inputs.T), times_gates(before.T), of_gates.sum(axis=0), of_gates]
