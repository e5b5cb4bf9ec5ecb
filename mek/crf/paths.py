"""Whole paths: the best one, the n best, and random ones."""

from keras import ops

from mek.crf.backend import Tensor, argmax, numpy_in_numpy_out, scan, take_rows, traced
from mek.crf.chain import Chain, read_chain, swap_axes
from mek.crf.logspace import sweep


@numpy_in_numpy_out
def decode(output: Tensor) -> Tensor:
    """Returns the most probable path: `(batch, time)` tag ids, -1 where masked.

    Args:
        output: What `mek.layers.CRF` or `pack` returned, as a tensor or a NumPy array.
    """
    return best_path(read_chain(output))[0]


@traced
def best_path(chain: Chain) -> tuple[Tensor, Tensor]:
    """Returns Viterbi's tags, `(batch, time)`, and their score, `(batch,)`."""
    chain = chain.without_gradient()
    before, gains = sweep(chain, ops.max)
    return swap_axes(_walk_back(chain, before)), ops.sum(gains, axis=0)


def _walk_back(chain: Chain, before: Tensor) -> Tensor:
    """Picks each token's tag, last to first, given the tag that follows it.

    Finding the one way back again costs less than keeping every state's backpointer.
    `before` is `(time + 1, batch, ..., states)`, and the tags are `(time, batch, ...)`.
    """
    moves_into = ops.transpose(chain.moves)

    def step(following: Tensor, scores: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        state = argmax(scores + take_rows(moves_into, following))
        return ops.where(mask, state, following), (state,)

    mask = ops.pad(ops.transpose(chain.mask), [(1, 0), (0, 0)])
    if len(before.shape) == 4:
        mask = ops.expand_dims(mask, -1)
    boundary = ops.zeros(ops.shape(before)[1:-1], "int32")
    _, (states,) = scan(step, boundary, ops.flip(before, 0), ops.flip(mask, 0))
    return ops.where(mask, ops.flip(states, 0) - 1, -1)[1:]
