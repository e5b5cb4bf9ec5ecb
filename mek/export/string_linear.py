"""A linear classifier's logits from token strings, in stock TensorFlow operations."""

import tensorflow as tf

from mek.export.string_ops import id_table, owners_of
from mek.runtime.ops.base import Arrays
from mek.runtime.ops.linear import TINY, Linear
from mek.text import ngrams
from mek.text.vocabulary import Vocabulary


class StringLinear(tf.Module):
    """Does what `BagMaker` and the `Linear` operation do. `known` lists the model's n-grams."""

    def __init__(self, operation: Linear, arrays: Arrays, known: list[str]) -> None:
        super().__init__()
        ids = {ngram: at for at, ngram in enumerate(known, Vocabulary.RESERVED)}
        self._ids, self._members = id_table(ids, Vocabulary.UNKNOWN), operation.members()
        self._arrays = {name: tf.Variable(one, trainable=False) for name, one in arrays.items()}

    def __call__(self, ids: tf.Tensor, words: tf.Tensor, rows: list[tf.Tensor]) -> tf.Tensor:
        """`ids` are `(batch, time)` places in `words` and in each table's rows. Padding is 0."""
        texts, arrays = tf.ragged.boolean_mask(ids, ids > 0), self._arrays
        count = tf.shape(ids)[0]
        found, owners = _distinct_ngrams(texts, words)
        weights = tf.gather(arrays["ngram_kernel"], self._ids.lookup(found))
        of_ngrams = tf.math.unsorted_segment_sqrt_n(weights, owners, count)

        vectors = tf.gather(tf.concat(rows, axis=1), texts.values)
        means = tf.math.unsorted_segment_mean(vectors, owners_of(texts), count)
        centred = means - arrays["centre"]
        lengths = tf.maximum(tf.sqrt(centred**2 @ self._members), TINY)
        scales = (tf.sign(tf.abs(means) @ self._members) / lengths) @ self._members.T
        return of_ngrams + (centred * scales) @ arrays["kernel"] + arrays["bias"]


def _distinct_ngrams(texts: tf.RaggedTensor, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns what `text_ngrams` gives for all the texts, and the text that each is from."""
    lower = tf.strings.lower(words, "utf-8")
    padded = " " + tf.strings.substr(lower, 0, ngrams.LONGEST_WORD, unit="UTF8_CHAR") + " "
    runs = tf.strings.ngrams(tf.strings.unicode_split(padded, "UTF-8"), ngrams.RUN_LENGTHS, "")
    is_upper = (tf.strings.upper(words, "utf-8") == words) & (lower != words)
    capitals = tf.where(is_upper, ngrams.CAPITALS, lower)
    marked = runs.with_values(ngrams.CHARACTERS + runs.values)
    of_words = tf.concat([lower[:, None], capitals[:, None], marked], axis=1)
    pairs = tf.strings.ngrams(tf.gather(lower, texts), 2, pad_values=(ngrams.START, ngrams.END))
    every = tf.concat([tf.gather(of_words, texts).merge_dims(1, 2), pairs], axis=1)

    has_words = tf.gather(texts.row_lengths() > 0, owners_of(every))
    distinct, kinds = tf.unique(every.values[has_words], tf.int64)
    size = tf.size(distinct, tf.int64)
    keys = tf.unique(every.value_rowids()[has_words] * size + kinds).y
    return tf.gather(distinct, keys % size), keys // size
