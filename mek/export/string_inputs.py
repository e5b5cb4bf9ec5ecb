"""Turns token strings into a Keras model's inputs inside TensorFlow, as `Features` does outside."""

import unicodedata

import tensorflow as tf

from mek.confidence.familiarity import POWER, known_share
from mek.errors import MekError
from mek.export.contents import ExportContents
from mek.export.plain_spellings import characters, plain_spellings
from mek.export.string_ops import CUT, Respelling, id_table, owners_of
from mek.export.string_subwords import Ngrams
from mek.export.string_tokenizer import StringTokenizer, UnsupportedTokenizerError
from mek.export.tables import ExportedTable
from mek.runtime.ops.base import CHARACTER_IDS
from mek.text import shapes
from mek.text.vocabulary import Vocabulary

_SAMPLE_WORDS = 2000


class StringInputs(tf.Module):
    """Takes `(batch, time)` tokens, padded with empty strings, and any feature columns."""

    def __init__(self, model: ExportContents, has_word_list: bool) -> None:
        super().__init__()
        features, plain = model.features, plain_spellings()
        self._words = _vocabulary_ids(model.vocabulary)
        self._characters = _vocabulary_ids(features.alphabet)
        self._feature_values = _vocabulary_ids(features.token_features.values)
        self._tables = [
            _StringTable(t, model.vocabulary.words, has_word_list) for t in model.tables
        ]
        self._plain = Respelling(plain["in_text"] | plain["in_token"], plain["unit"])
        self._compose_once = _composing()
        self._lower_case = features.lower_case
        self._tries_other_cases = model.tries_other_cases
        self._longest = features.max_word_length if model.weights.reads(CHARACTER_IDS) else 0
        self._has_shapes = features.token_features.shapes
        self._usual_known_share = model.usual_known_share
        if self._usual_known_share:
            self._known_words = tf.Variable(model.known_words(), trainable=False)

    def __call__(
        self, tokens: tf.Tensor, features: tf.Tensor | None
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor, list[tf.Tensor]]:
        """Returns the inputs, the distinct words, and each table's rows for those.

        The input `words` holds places among the distinct words.
        """
        distinct, ids = tf.unique(tf.concat([[""], tf.reshape(tokens, [-1])], 0))  # padding is 0
        ids, words = tf.reshape(ids[1:], tf.shape(tokens)), self._read(distinct)
        inputs = {"words": ids}
        if self._longest:
            spelt = tf.strings.unicode_split(self._compose(words), "UTF-8")[:, : self._longest]
            letters = tf.ragged.map_flat_values(self._characters.lookup, spelt).to_tensor()
            inputs["characters"] = tf.gather(tf.pad(letters, [(0, 0), (0, 1)]), ids)
        named = [tf.gather("shape=" + _word_shapes(words), ids)] if self._has_shapes else []
        columns = [] if features is None else tf.unstack(features, axis=2)
        named += [f"{column}=" + values for column, values in enumerate(columns, 1)]
        if named:
            is_real = tf.minimum(ids, 1)[..., None]
            inputs["traits"] = self._feature_values.lookup(tf.stack(named, 2)) * is_real
        listed = self._listed_spellings(words)
        rows = [table(words, self._words.lookup(listed), listed) for table in self._tables]
        return inputs, words, rows

    def familiarity(self, ids: tf.Tensor, words: tf.Tensor) -> tf.Tensor | float:
        """Returns `(batch, 1)` factors, as `mek.confidence.familiarity` does."""
        if not self._usual_known_share:
            return 1.0
        are_known = tf.gather(self._known_words, self._words.lookup(self._listed_spellings(words)))
        flags = tf.gather(are_known, ids), tf.cast(ids > 0, tf.float32)
        share = known_share(*(tf.reduce_sum(one, axis=1, keepdims=True) for one in flags))
        return tf.minimum(share / self._usual_known_share, 1) ** POWER

    def _read(self, tokens: tf.Tensor) -> tf.Tensor:
        valid = tf.strings.unicode_transcode(tokens, "UTF-8", "UTF-8")
        plain = tf.strings.strip(self._compose(self._plain(valid)))
        plain = tf.where(plain == "", valid, plain)
        plain = tf.strings.lower(plain, "utf-8") if self._lower_case else plain
        return tf.where(self._is_listed(tokens), tokens, plain)

    def _compose(self, words: tf.Tensor) -> tf.Tensor:
        return self._compose_once(self._compose_once(words))  # a letter may have two accents

    def _listed_spellings(self, words: tf.Tensor) -> tf.Tensor:
        """Returns the spelling under which the vocabulary has each word, or one that it lacks."""
        spellings = [words]
        if self._tries_other_cases:
            lower = tf.strings.lower(words, "utf-8")
            first = tf.strings.upper(tf.strings.substr(lower, 0, 1, unit="UTF8_CHAR"), "utf-8")
            spellings += [lower, first + tf.strings.regex_replace(lower, "(?s)^.", "")]
        listed = tf.constant(CUT)
        for spelling in reversed(spellings):
            listed = tf.where(self._is_listed(spelling), spelling, listed)
        return listed

    def _is_listed(self, words: tf.Tensor) -> tf.Tensor:
        return self._words.lookup(words) != Vocabulary.UNKNOWN


class _StringTable(tf.Module):
    """Gives words their vectors, and builds those outside the vocabulary from subwords."""

    def __init__(self, table: ExportedTable, words: list[str], has_word_list: bool) -> None:
        """If the user listed the words, a tokeniser that no graph can copy is left out."""
        super().__init__()
        # Variables, because a graph's constants cannot pass 2 GB.
        arrays = (table.trained, table.trained_ids, table.pretrained, table.pieces)
        self._trained, self._trained_ids, self._pretrained, self._pieces, self._starts = (
            tf.Variable(array, trainable=False) for array in (*arrays, table.piece_starts)
        )
        self._scale, self._equal_size = table.scale, table.equal_size
        self._first_subword = table.first_subword
        splitting = table.splitting or {}
        self._lower_case = splitting.get("lower_case", False)
        self._split: tf.Module | None = None
        if "ngrams" in splitting:
            self._split = Ngrams(**splitting["ngrams"])
        elif splitting:
            sample = [word for word in words[:_SAMPLE_WORDS] if word.strip()]
            try:
                self._split = StringTokenizer(splitting["tokenizer"], splitting["prefix"], sample)
            except UnsupportedTokenizerError:
                if not has_word_list:
                    raise MekError(
                        f"a SavedModel cannot split words as the tokeniser of {table.name} does. "
                        "Use --format=onnx, or list all the words that it will meet with --words."
                    ) from None

    def __call__(self, words: tf.Tensor, ids: tf.Tensor, listed: tf.Tensor) -> tf.Tensor:
        """Takes vectors: the words, their ids, and the spellings that those are the ids of."""
        keys = tf.strings.lower(words, "utf-8") if self._lower_case else words
        is_split = (listed != words) & (listed != keys) & (self._split is not None)
        starts = tf.gather(self._starts, ids)
        places = tf.ragged.range(
            starts, tf.where(is_split, starts, tf.gather(self._starts, ids + 1))
        )
        pieces, owners = tf.gather(self._pieces, places.values), owners_of(places)
        if self._split is not None:
            subwords, sources = self._split(keys[is_split])
            pieces = tf.concat([pieces, subwords + self._first_subword], 0)
            owners = tf.concat([owners, tf.gather(tf.range(tf.size(ids))[is_split], sources)], 0)

        rows = tf.cast(tf.gather(self._pretrained, pieces), tf.float32)
        built = tf.math.unsorted_segment_mean(rows, owners, tf.size(ids))
        if self._equal_size:
            sizes = tf.sqrt(tf.reduce_mean(built**2, axis=1, keepdims=True))
            built = tf.math.divide_no_nan(built, sizes) * self._equal_size
        counts = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(ids))
        trained = tf.gather(self._trained, tf.gather(self._trained_ids, ids))
        return tf.where(counts[:, None] > 0, built * self._scale, trained)


def _vocabulary_ids(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    ids = {word: at for at, word in enumerate(vocabulary) if at >= Vocabulary.RESERVED}
    return id_table(ids | {"": Vocabulary.PADDING}, Vocabulary.UNKNOWN)


def _composing() -> Respelling:
    """Joins a character and the accent after it, as NFC does. TensorFlow has no NFC."""
    pairs = {}
    for character in characters():
        parts = unicodedata.normalize("NFD", character)
        if len(parts) > 1 and unicodedata.is_normalized("NFC", character):
            pairs[unicodedata.normalize("NFC", parts[:-1]) + parts[-1]] = character
    firsts, seconds = ("".join(sorted({pair[at] for pair in pairs})) for at in (0, -1))
    return Respelling(pairs, f"[{firsts}][{seconds}]")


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
