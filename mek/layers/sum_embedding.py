"""Several embeddings of one vocabulary, projected and added."""

import keras

from mek.layers._projected import ProjectedEmbedding


@keras.saving.register_keras_serializable(package="mek")
class SumEmbedding(ProjectedEmbedding):
    """Projects a word's row in each table to one width, by a learned matrix, and adds the results.

    Build it with `from_vectors`, which takes `units` and all that `ConcatEmbedding`'s does.

    Args:
        tables: As for `ConcatEmbedding`.
        mask_zero: As for `ConcatEmbedding`.
        units: Width of the output.
    """

    learns_beside_tables = True
