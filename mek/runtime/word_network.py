"""All that depends on a token alone: its rows, its spelling, and the encoder's first product."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mek.runtime import folder as files
from mek.runtime.batching import Spread
from mek.runtime.dense import Dense
from mek.runtime.features import Features
from mek.runtime.traits import Token, word_of
from mek.runtime.weights import Layer, Weights, numbered
from mek.text.vocabulary import Vocabulary

_WORDS_AT_ONCE = 240


class WordNetwork:
    """Gives a token its terms in the first product: a projection, an LSTM or convolutions."""

    def __init__(self, features: Features, weights: Weights) -> None:
        self._features = features
        self._combine = None
        if combine := weights.get("combine"):
            self._combine = (
                _Gating(combine, features.widths) if "gate" in combine else Dense(**combine)
            )
        self._spelling = _Spelling(**weights["characters"]) if "characters" in weights else None
        self._skip = Dense(**weights["skip"]) if "skip" in weights else None
        self._traits = weights["traits"]["embeddings"] if "traits" in weights else None
        self.gives_gates = "lstm0" in weights and "projection" not in weights
        kernel, bias = first_product(weights)
        self._reads_nothing = not len(kernel)  # as in a model with only a contextual source
        self._product = Dense(
            np.pad(kernel, [(0, 1), (0, 0)]) if self._reads_nothing else kernel, bias
        )

    def __call__(self, tokens: Sequence[Token], spread: Spread = map) -> np.ndarray:
        """Returns a row for each token. Tokens in order of length are spelt the fastest."""
        kind = np.int16 if self.gives_gates else np.float32
        rows = np.empty((len(tokens), self._product.columns), kind)
        traits = self._features.traits.ids(tokens)
        if len(tokens):
            self._features.traits.question(traits)

        def fill(start: int) -> None:
            group = slice(start, start + _WORDS_AT_ONCE)
            inputs = self._inputs(tokens[group], traits[group])
            if self.gives_gates:
                self._product.gates(inputs, rows[group])
            else:
                rows[group] = self._product(inputs)

        list(spread(fill, range(0, len(tokens), _WORDS_AT_ONCE)))
        return rows

    def _inputs(self, tokens: Sequence[Token], traits: np.ndarray) -> np.ndarray:
        if self._reads_nothing:
            return np.zeros((len(tokens), 1), np.float32)
        words = list(map(word_of, tokens))
        vectors = self._features.vectors(words)
        parts = [self._combine(vectors) if self._combine else vectors]
        if self._spelling:
            spelt = self._spelling(self._features.spell(words))
            parts.append(spelt + np.maximum(self._skip(spelt), 0) if self._skip else spelt)
        if self._traits is not None:
            parts.append(self._traits[traits].sum(axis=1))
        return np.concatenate(parts, axis=1)


def first_layers(weights: Weights) -> list[Layer]:
    """Returns the layers that read the tokens' vectors."""
    first = weights.get("projection") or weights.get("lstm0")
    return [first] if first else list(numbered(weights, "conv"))


def first_product(weights: Weights) -> tuple[np.ndarray, np.ndarray | None]:
    """Convolutions give a term for each place of each window, and add their biases later."""
    layers = first_layers(weights)
    if layers[0]["kernel"].ndim == 2:
        return layers[0]["kernel"], layers[0]["bias"]
    return np.hstack(list(itertools.chain(*(layer["kernel"] for layer in layers)))), None


def write_gates(folder: Path, features: Features, weights: Weights, word_ids: np.ndarray) -> None:
    """Stores the gates of some of the vocabulary's words, which then cost prediction nothing."""
    network = WordNetwork(features, weights)
    if features.traits.columns or not network.gives_gates:
        word_ids = word_ids[:0]
    words = [features.vocabulary.words[at - Vocabulary.RESERVED] for at in word_ids.tolist()]
    np.save(folder / files.GATES, network(words))
    np.save(folder / files.GATE_IDS, word_ids.astype(np.int32))


class _Spelling:
    """The character CNN, with each character's product at each place of the window done."""

    def __init__(self, embeddings: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> None:
        self._centre = (len(kernel) - 1) // 2
        self._terms = np.einsum("cd,wdf->wcf", embeddings, kernel)
        self._terms[self._centre] += bias
        self._terms[self._centre, Vocabulary.PADDING] = -np.inf

    def __call__(self, characters: np.ndarray) -> np.ndarray:
        by_place = characters.T
        scores = self._terms[self._centre].take(by_place, axis=0)
        for shift, terms in enumerate(self._terms, -self._centre):
            if shift > 0:
                scores[:-shift] += terms.take(by_place[shift:], axis=0)
            elif shift < 0:
                scores[-shift:] += terms.take(by_place[:shift], axis=0)
        return np.tanh(scores.max(axis=0))


class _Gating:
    def __init__(self, layer: Layer, widths: Sequence[int]) -> None:
        self._cuts = np.cumsum(widths)[:-1]
        self._projections = list(map(Dense, np.split(layer["kernel"], self._cuts)))
        self._gate, self._bias = layer["gate"][:, 0], layer["bias"]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        parts = zip(self._projections, np.split(vectors, self._cuts, axis=1), strict=True)
        projected = np.stack([project(rows) for project, rows in parts], axis=1)
        shares = softmax((projected * self._gate).sum(axis=2) + self._bias.T)
        return (projected * shares[..., None]).sum(axis=1) * len(self._projections)


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
