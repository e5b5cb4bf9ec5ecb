"""Several embeddings of one vocabulary, mixed in shares that depend on the word."""

import itertools
from typing import Any

import keras
from keras import ops

from mek.layers._projected import ProjectedEmbedding


@keras.saving.register_keras_serializable(package="mek")
class GatedEmbedding(ProjectedEmbedding):
    """Projects a word's row in each table to one width, and learns how to weigh them for each word.

    With projections `p[k]`, the output is the sum of `n * softmax(p @ gate + bias)[k] * p[k]` over
    the `n` tables. So it starts as `SumEmbedding` does. Build it with `from_vectors`, which takes
    `units` and all that `ConcatEmbedding`'s does.

    Args:
        tables: As for `ConcatEmbedding`.
        mask_zero: As for `ConcatEmbedding`.
        units: Width of the output.
    """

    learns_beside_tables = True

    def build(self, input_shape: tuple) -> None:
        super().build(input_shape)
        self.gate = self.add_weight(shape=(self.units, 1), initializer="zeros", name="gate")
        self.bias = self.add_weight(shape=(len(self.tables), 1), initializer="zeros", name="bias")

    def combine(self, rows: Any) -> Any:
        edges = itertools.pairwise([0, *itertools.accumulate(self.table_widths)])
        projected = ops.stack(
            [ops.matmul(rows[..., start:end], self.kernel[start:end]) for start, end in edges], -2
        )
        shares = ops.softmax(ops.matmul(projected, self.gate) + self.bias, axis=-2)
        return ops.sum(projected * shares, axis=-2) * len(self.tables)
