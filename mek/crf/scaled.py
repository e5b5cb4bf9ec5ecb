"""Forward-backward in scaled probabilities, where a step is one small matrix product.

Probabilities can underflow, and a path lost at one token may be the one that matters later. So
each step adds `_LEAK` to every state, more than underflow can take away. That makes each number an
upper bound on the true one. If the leak's share of the total is negligible at every step, the
bounds are tight and the result is right. If not, the caller starts again in log space.
"""

from keras import ops

from mek.crf.backend import Tensor, highest, scan, take_rows
from mek.crf.chain import Chain, swap_axes
from mek.crf.logspace import Expectations

_LEAK = 1e-32
_LEAST_TOTAL = 1e-22


def expectations(chain: Chain) -> tuple[Expectations, Tensor]:
    """Returns the log-partition with its gradient, and whether they can be trusted."""
    top_move = ops.max(chain.moves)
    moves = ops.exp(chain.moves - top_move)
    closed = chain.closed()
    top_scores = highest(closed.scores, axis=-1, keepdims=True)
    weights = ops.exp(closed.scores - top_scores)  # (batch, time + 1, states)
    before, after = _both_ways(weights, moves, closed.mask)

    arriving = ops.matmul(before, moves)
    joint = arriving * after
    overlap = ops.sum(joint, axis=-1)  # (batch, time + 1)
    growth = ops.where(closed.mask, ops.sum(arriving * weights, axis=-1), 1.0)
    totals = ops.concatenate([overlap[:, :1], growth[:, :-1] * overlap[:, 1:]], axis=1)

    real = ops.cast(closed.mask, "float32")
    share = ops.expand_dims(real / ops.maximum(overlap, _LEAK), -1)
    found = Expectations(
        gains=(ops.log(growth + _LEAK) + ops.squeeze(top_scores, -1) + top_move) * real,
        states=(joint * share)[:, :-1],
        moves=ops.matmul(ops.transpose(before, (0, 2, 1)), after * share) * moves,
    )
    return found, ops.all(totals > _LEAST_TOTAL)


def _both_ways(weights: Tensor, moves: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Runs the two recursions side by side in one loop, over a closed chain.

    Returns, for each step, the distribution of the previous token's state given the tokens up to
    it, and that of this token's state given the tokens from it on.
    """
    both_moves = ops.stack([moves, ops.transpose(moves)])

    def step(state: Tensor, weights: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        grown = (state @ both_moves) * weights + _LEAK  # (direction, batch, states)
        return ops.where(mask, grown / ops.sum(grown, axis=-1, keepdims=True), state), (state,)

    # Both directions end on the closing step. Gathering whole steps is faster than flipping.
    forward = ops.arange(ops.shape(weights)[1], dtype="int32")
    mirror = forward[-1] - forward
    order = ops.stack([forward, ops.where(mirror > 0, mirror - 1, forward)], axis=1)
    weights = take_rows(swap_axes(weights), order)  # (time + 1, direction, batch, states)
    mask = ops.expand_dims(take_rows(swap_axes(mask), order), -1)
    _, (states,) = scan(step, weights[-1], weights, mask)
    return swap_axes(states[:, 0]), swap_axes(take_rows(states[:, 1], mirror))
