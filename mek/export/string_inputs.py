"""Turns token strings into a Keras model's inputs inside TensorFlow, as `Features` does outside."""

import tensorflow as tf

from mek.export.word_list import Exported
from mek.text import shapes
from mek.text.vocabulary import Vocabulary


class StringInputs(tf.Module):
    """Takes `(batch, time)` tokens, padded with empty strings, and any feature columns."""

    def __init__(self, model: Exported) -> None:
        super().__init__()
        self._words = _hash_table(model.vocabulary)
        self._characters = _hash_table(model.features.alphabet)
        self._trait_values = _hash_table(model.features.traits.values)
        self._tries_other_cases = model.tries_other_cases
        self._longest = model.features.max_word_length if "characters" in model.weights else 0
        self._has_shapes = model.features.traits.shapes

    def __call__(self, tokens: tf.Tensor, features: tf.Tensor | None) -> dict[str, tf.Tensor]:
        is_real = tf.cast(tokens != "", tf.int32)
        inputs = {"words": self._word_ids(tokens) * is_real}
        if self._longest:
            spelt = tf.strings.unicode_split(tokens, "UTF-8")[..., : self._longest]
            ids = tf.ragged.map_flat_values(self._characters.lookup, spelt).to_tensor()
            inputs["characters"] = tf.pad(ids, [(0, 0), (0, 0), (0, 1)])
        traits = ["shape=" + _word_shapes(tokens)] if self._has_shapes else []
        for column, values in enumerate(
            [] if features is None else tf.unstack(features, axis=2), 1
        ):
            traits.append(f"{column}=" + values)
        if traits:
            inputs["traits"] = self._trait_values.lookup(tf.stack(traits, 2)) * is_real[..., None]
        return inputs

    def _word_ids(self, tokens: tf.Tensor) -> tf.Tensor:
        ids = self._words.lookup(tokens)
        if self._tries_other_cases:
            lower = tf.strings.lower(tokens, "utf-8")
            first = tf.strings.upper(tf.strings.substr(lower, 0, 1, unit="UTF8_CHAR"), "utf-8")
            for spelling in (lower, first + tf.strings.regex_replace(lower, "(?s)^.", "")):
                ids = tf.where(ids == Vocabulary.UNKNOWN, self._words.lookup(spelling), ids)
        return ids


def _hash_table(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    # An entry for padding keeps the table from being empty.
    ids = {word.encode(errors="surrogatepass"): at for at, word in enumerate(vocabulary) if at > 1}
    ids[b""] = Vocabulary.PADDING
    entries = tf.lookup.KeyValueTensorInitializer(list(ids), tf.constant(list(ids.values())))
    return tf.lookup.StaticHashTable(entries, Vocabulary.UNKNOWN)


def _word_shapes(tokens: tf.Tensor) -> tf.Tensor:
    """As `mek.text.shapes.word_shape`."""
    flat = tf.strings.regex_replace(tf.reshape(tokens, [-1]), r"\pM", "")
    for category, mark in shapes.CLASSES.items():  # their order leaves earlier marks alone
        flat = tf.strings.regex_replace(flat, rf"\p{{{category}}}", mark)
    marks = tf.strings.unicode_split(flat, "UTF-8").to_tensor()
    starts_anew = tf.zeros_like(marks, tf.bool)
    for back in range(1, shapes.LONGEST_RUN + 1):
        starts_anew |= marks != tf.pad(marks, [(0, 0), (back, 0)], constant_values="")[:, :-back]
    is_kept = starts_anew & (tf.cumsum(tf.cast(starts_anew, tf.int32), 1) <= shapes.LONGEST_SHAPE)
    return tf.reshape(tf.strings.reduce_join(tf.where(is_kept, marks, ""), 1), tf.shape(tokens))
