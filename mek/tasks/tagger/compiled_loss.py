"""The CRF's losses, through prediction's kernels.

That spares TensorFlow several hundred operations a step, and the time to trace them.
"""

import functools
import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from mek.crf.chain import FORBIDDEN
from mek.runtime.chain import Chain, Posterior


def sentence_losses(tags: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """`CRFLoss` for `(batch, time)` ids that the CRF allows, and the CRF's output."""
    return _differentiable(_losses_of_tags, tags, output)


def taught_losses(teacher: Chain, targets: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """The cross entropy from a distribution over each sentence's taggings to the CRF's own.

    Its gradient is the CRF's marginals, of tags and of moves, less that distribution's.

    Args:
        targets: `(batch, time, tags + 1)`. Where the last column is 1, the others are the
            teacher's emissions. Where it is 0, they rule out the tags that gold labels forbid.
    """
    return _differentiable(functools.partial(_losses_of_distributions, teacher), targets, output)


def _differentiable(
    losses_and_slopes: Callable, targets: tf.Tensor, output: tf.Tensor
) -> tf.Tensor:
    """The function returns each sentence's loss, and its gradient for that one's output."""

    @tf.custom_gradient
    def losses_of(output: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        # Scores that have diverged give NaN, which training reports.
        quiet = np.errstate(all="ignore")(losses_and_slopes)
        losses, slopes = tf.numpy_function(quiet, [targets, output], [tf.float32] * 2, False)
        slopes = tf.ensure_shape(slopes, output.shape)
        return tf.ensure_shape(losses, [None]), lambda weights: slopes * weights[:, None, None]

    return losses_of(output)


def _losses_of_tags(tags: np.ndarray, output: np.ndarray) -> list[np.ndarray]:
    chain, emissions, is_real = _unpack(output)
    slopes, gold = np.zeros_like(output), tags[is_real]
    posterior = _posterior(chain, emissions, is_real)
    _add_marginals(slopes, posterior, is_real)
    _subtract_path(slopes, gold, is_real)
    return [_surprisal(posterior, gold, is_real).astype(np.float32), slopes]


def _losses_of_distributions(
    teacher: Chain, targets: np.ndarray, output: np.ndarray
) -> list[np.ndarray]:
    chain, emissions, is_real = _unpack(output)
    scores, is_taught = targets[..., :-1].astype(np.float32), targets[..., -1] > 0
    own, wanted = np.zeros_like(output), np.zeros_like(output)
    path, posterior = chain.decode(emissions[is_real], _edges(is_real)[0])
    _add_marginals(own, posterior, is_real)
    taught, labelled = is_real & is_taught, is_real & ~is_taught
    _add_marginals(wanted, _posterior(teacher, scores, taught), taught)
    _add_marginals(wanted, _posterior(chain, scores + emissions, labelled), labelled)
    slopes = own - wanted
    # The loss is that of any one path, plus how far that path outscores the wanted ones.
    _subtract_path(wanted, path, is_real)
    lead = -np.where(wanted, wanted * output, 0).sum(axis=(1, 2))
    return [(_surprisal(posterior, path, is_real) + lead).astype(np.float32), slopes]


def _unpack(output: np.ndarray) -> tuple[Chain, np.ndarray, np.ndarray]:
    states = output.shape[2]
    moves, scores = output[0, :states], output[:, states:]
    chain = Chain(moves[1:, 1:], moves[0, 1:], moves[1:, 0])
    return chain, scores[..., 1:], scores[..., 0] < FORBIDDEN / 2


def _edges(is_real: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns where the sentences' tokens lie end to end, and which sentences have any."""
    edges = np.concatenate([[0], is_real.sum(axis=1).cumsum()])
    (rows,) = np.diff(edges).nonzero()
    return edges, rows, edges[rows]


def _posterior(chain: Chain, emissions: np.ndarray, is_real: np.ndarray) -> Posterior:
    return chain.posterior(emissions[is_real], _edges(is_real)[0])


def _add_marginals(counts: np.ndarray, posterior: Posterior, is_real: np.ndarray) -> None:
    """Adds how often each score of the output is expected to be used."""
    states, (edges, rows, firsts) = counts.shape[2], _edges(is_real)
    marginals = posterior.of_every_tag()
    counts[:, states:, 1:][is_real] += marginals
    counts[rows, 0, 1:] += marginals[firsts]
    counts[rows, 1:states, 0] += marginals[edges[rows + 1] - 1]
    for row, (first, stop) in enumerate(itertools.pairwise(edges.tolist())):
        if stop > first:
            counts[row, 1:states, 1:] += posterior.count_moves(first, stop)


def _subtract_path(counts: np.ndarray, path: np.ndarray, is_real: np.ndarray) -> None:
    states, (edges, rows, firsts) = counts.shape[2], _edges(is_real)
    (owners, times), columns = is_real.nonzero(), path + 1
    counts[owners, states + times, columns] -= 1
    counts[rows, 0, columns[firsts]] -= 1
    counts[rows, columns[edges[rows + 1] - 1], 0] -= 1
    follows = owners[1:] == owners[:-1]
    np.subtract.at(counts, (owners[1:][follows], columns[:-1][follows], columns[1:][follows]), 1)


def _surprisal(posterior: Posterior, path: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    losses, (_, rows, firsts) = np.zeros(len(is_real)), _edges(is_real)
    if len(rows):
        chances = np.maximum(posterior.of_steps(path, firsts)[:-1], np.finfo(float).tiny)
        losses[rows] = -np.add.reduceat(np.log(chances), firsts)
    return losses
