"""`CRFLoss` for fully known tags, through prediction's kernels.

It spares TensorFlow several hundred operations a step, and the time to trace them.
"""

import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from mek.crf.chain import FORBIDDEN
from mek.runtime.chain import Chain


def sentence_losses(tags: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """Takes `(batch, time)` ids that the CRF allows, and the CRF's output."""

    @tf.custom_gradient
    def losses_of(output: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        losses, slopes = tf.numpy_function(
            _losses_and_slopes, [tags, output], [tf.float32] * 2, stateful=False
        )
        slopes = tf.ensure_shape(slopes, output.shape)
        return tf.ensure_shape(losses, [None]), lambda weights: slopes * weights[:, None, None]

    return losses_of(output)


@np.errstate(all="ignore")  # scores that have diverged give NaN, which training reports
def _losses_and_slopes(tags: np.ndarray, output: np.ndarray) -> list[np.ndarray]:
    """Returns each sentence's loss, and its gradient for that sentence's part of the output."""
    states = output.shape[2]
    moves, scores = output[0, :states], output[:, states:]
    is_real = scores[..., 0] < FORBIDDEN / 2
    edges = np.concatenate([[0], is_real.sum(axis=1).cumsum()])
    chain, gold = Chain(moves[1:, 1:], moves[0, 1:], moves[1:, 0]), tags[is_real]
    _, posterior = chain.decode(scores[..., 1:][is_real], edges)

    losses, slopes = np.zeros(len(output), np.float32), np.zeros_like(output)
    excess = posterior.of_every_tag()
    excess[np.arange(len(gold)), gold] -= 1
    slopes[:, states:, 1:][is_real] = excess
    (rows,) = np.diff(edges).nonzero()
    firsts, stops = edges[rows], edges[rows + 1]
    slopes[rows, 0, 1:], slopes[rows, 1:states, 0] = excess[firsts], excess[stops - 1]
    for row, (first, stop) in enumerate(itertools.pairwise(edges.tolist())):
        slopes[row, 1:states, 1:] = posterior.count_moves(first, stop) if stop > first else 0
    owners, _ = is_real.nonzero()
    follows = owners[1:] == owners[:-1]
    np.subtract.at(slopes, (owners[1:][follows], gold[:-1][follows] + 1, gold[1:][follows] + 1), 1)
    if len(rows):
        chances = np.maximum(posterior.of_steps(gold, firsts)[:-1], np.finfo(float).tiny)
        losses[rows] = -np.add.reduceat(np.log(chances), firsts)
    return [losses, slopes]
