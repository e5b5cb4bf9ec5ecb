"""Runs the operations that depend on a token alone, once for each distinct token."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mek.runtime import folder as files
from mek.runtime.batching import Spread
from mek.runtime.dense import Dense
from mek.runtime.features import Features
from mek.runtime.ops.base import (
    BAG,
    CHARACTER_IDS,
    FEATURE_IDS,
    NO_EDGES,
    TABLE_ROWS,
    Operation,
    ProductFirst,
    side_by_side,
)
from mek.runtime.ops.lstm import Gates
from mek.runtime.ops.mix import Mix
from mek.runtime.recent_words import RecentRows
from mek.runtime.token_features import Token, word_of
from mek.runtime.weights import Form, Weights
from mek.text.vocabulary import Vocabulary

_WORDS_AT_ONCE = 480
_MOST_WORDS_KEPT = 4000  # of one call; more would hardly come again before they are dropped


class TokenVectors:
    """The front end, without its contextual mixes: a token's table rows, spelling and features.

    Attributes:
        forms: The form of each of the model's values, which are checked to fit its arrays.
        widths: The width of each value that the rest of the model reads, in the order given.
    """

    def __init__(self, features: Features, weights: Weights) -> None:
        self._features = features
        self.forms = weights.check_fit(given_forms(features))
        self._steps = [
            (one.name, one.inputs, one.step(weights[one.name]))
            for one in weights.operations
            if one.gives == "words"
        ]
        read_later = (
            name for one in weights.operations if one.gives != "words" for name in one.inputs
        )
        self.widths = {
            name: self.forms[name].width or 0
            for name in read_later
            if self.forms[name].rows == "words"
        }
        self._spells = weights.reads(CHARACTER_IDS)

    def feature_ids(self, tokens: Sequence[Token]) -> np.ndarray:
        """Warns if a column's values are unlike training's, so give it all of a call's tokens."""
        ids = self._features.token_features.ids(tokens)
        if len(tokens):
            self._features.token_features.warn_if_unknown(ids)
        return ids

    def __call__(
        self, tokens: Sequence[Token], feature_ids: np.ndarray | None = None
    ) -> np.ndarray:
        if not self.widths:  # as in a linear model, or one with only a contextual source
            return np.empty((len(tokens), 0), np.float32)
        words = list(map(word_of, tokens))
        values = {
            TABLE_ROWS: self._features.vectors(words),
            FEATURE_IDS: self.feature_ids(tokens) if feature_ids is None else feature_ids,
        }
        if self._spells:
            values[CHARACTER_IDS] = self._features.spell(words)
        for name, inputs, step in self._steps:
            values[name] = step(side_by_side(values, inputs), NO_EDGES)
        return side_by_side(values, list(self.widths))


def given_forms(features: Features) -> dict[str, Form]:
    """Returns the form of each value that the front end starts from."""
    forms = {
        TABLE_ROWS: Form("words", sum(features.widths)),
        CHARACTER_IDS: Form("character_ids", len(features.alphabet)),
        BAG: Form("bags", None),
    }
    if features.token_features.count:
        forms[FEATURE_IDS] = Form("feature_ids", len(features.token_features.values))
    return forms


class WordNetwork:
    """Computes each token's vector and, if possible, multiplies it by the first layer's kernel.

    Attributes:
        vectors: The front end.
        first: The operation whose product it does, if any.
        later: The operations after that.
        gives_gates: Whether its rows are in fixed point, as an LSTM takes them.
    """

    def __init__(self, features: Features, weights: Weights) -> None:
        self.vectors = TokenVectors(features, weights)
        self.later = [
            one for one in weights.operations if one.gives != "words" and not isinstance(one, Mix)
        ]
        self.first = _sole_reader(self.later, list(self.vectors.widths))
        self.gives_gates = self.first is not None and self.first.takes_gates
        self.columns = width = sum(self.vectors.widths.values())
        self._product = None
        if self.first:
            del self.later[0]
            kernel, bias = self.first.product(weights[self.first.name])
            # The kernels need a row, even if the model has only a contextual source.
            self._product = Dense(kernel[:width] if width else np.zeros_like(kernel[:1]), bias)
            self.columns = self._product.columns

    def __call__(self, tokens: Sequence[Token], spread: Spread = map) -> np.ndarray:
        """Returns a row for each token. Tokens in order of length are spelt the fastest."""
        rows = np.empty((len(tokens), self.columns), np.int16 if self.gives_gates else np.float32)
        feature_ids = self.vectors.feature_ids(tokens)

        def fill(start: int) -> None:
            group = slice(start, start + _WORDS_AT_ONCE)
            inputs = self.vectors(tokens[group], feature_ids[group])
            if self._product is None:
                rows[group] = inputs
                return
            if not inputs.shape[1]:
                inputs = np.zeros((len(inputs), 1), np.float32)
            if self.gives_gates:
                self._product.gates(inputs, rows[group])
            else:
                rows[group] = self._product(inputs)

        list(spread(fill, range(0, len(tokens), _WORDS_AT_ONCE)))
        return rows


def _sole_reader(operations: list[Operation], front_end: list[str]) -> ProductFirst | None:
    """Returns the first operation, if it starts with a product and alone reads the front end."""
    match operations:
        case [ProductFirst() as first, *others] if first.inputs[: len(front_end)] == front_end:
            other_inputs = itertools.chain(
                first.inputs[len(front_end) :], *(one.inputs for one in others)
            )
            return first if set(front_end).isdisjoint(other_inputs) else None
    return None


class StoredGates:
    """Looks up the rows that `write_gates` stored, and has the network compute the others."""

    def __init__(self, folder: Path, vocabulary: Vocabulary, network: WordNetwork) -> None:
        self._vocabulary, self._network, self._recent = vocabulary, network, RecentRows()
        self._rows = files.map_array(folder / files.GATES, at_once=True)
        word_ids = files.map_array(folder / files.GATE_IDS)
        if word_ids.dtype != np.int32 or ((word_ids < 0) | (word_ids >= len(vocabulary))).any():
            raise files.damaged(folder / files.GATE_IDS)
        if self._rows.shape != (*word_ids.shape, network.columns):
            raise files.damaged(folder / files.GATES)
        self._row_of_word = np.full(len(vocabulary), -1, np.int32)
        self._row_of_word[word_ids] = np.arange(len(word_ids))

    def look_up(self, tokens: list[Token], spread: Spread) -> Gates:
        """Computes a row that is not stored once, however often its token comes."""
        ids = self._row_of_word[self._vocabulary.ids(tokens)]
        places = (ids < 0).nonzero()[0]
        if not len(places):
            return Gates(self._rows, self._rows[:0], ids)
        missing = [tokens[at] for at in places.tolist()]
        distinct = sorted(dict.fromkeys(missing), key=len)
        fresh_ids = dict(zip(distinct, itertools.count(-1, -1), strict=False))
        ids[places] = [fresh_ids[token] for token in missing]
        compute = functools.partial(self._network, spread=spread)
        # A model that stores no rows may have feature columns, which every call must check.
        is_kept = len(self._rows) and len(distinct) <= _MOST_WORDS_KEPT
        fresh = self._recent.get(distinct, compute) if is_kept else compute(distinct)
        return Gates(self._rows, fresh, ids)


def write_gates(folder: Path, features: Features, weights: Weights, word_ids: np.ndarray) -> None:
    """Stores the gates of some of the vocabulary's words, which then cost prediction nothing."""
    network = WordNetwork(features, weights)
    if features.token_features.columns or not network.gives_gates:
        word_ids = word_ids[:0]
    words = [features.vocabulary.words[at - Vocabulary.RESERVED] for at in word_ids.tolist()]
    np.save(folder / files.GATES, network(words))
    np.save(folder / files.GATE_IDS, word_ids.astype(np.int32))
