"""Runs a model's list of operations on tokenised texts.

A batch is never padded. Its texts' tokens lie end to end, and text `i` runs from `edges[i]` up to
`edges[i + 1]`.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mek import native
from mek.confidence.familiarity import familiarity
from mek.runtime.batching import Spread, on_all_cores, prediction_batches
from mek.runtime.dense import Dense
from mek.runtime.features import Features
from mek.runtime.mixing import EncodesTexts, Mixer
from mek.runtime.ops.bags import BagMaker, mean_rows
from mek.runtime.ops.base import BAG, CHAIN, LOGITS, side_by_side
from mek.runtime.ops.linear import Bags
from mek.runtime.ops.lstm import Gates
from mek.runtime.recent_words import RememberingFeatures
from mek.runtime.token_features import Token, mark_terms, word_of
from mek.runtime.token_vectors import StoredGates, WordNetwork
from mek.runtime.weights import Form, Weights
from mek.text.schemes import tag_inventory

Result = TypeVar("Result")

_MOST_WORDS_RANKED = 3000


class Scores(NamedTuple):
    """The network's outputs for a batch. A model that has no tags or no classes has None there."""

    texts: list[int]  # their places in the call
    edges: np.ndarray
    emissions: np.ndarray | None  # (tokens, tags)
    logits: np.ndarray | None  # (texts, classes)
    familiarity: np.ndarray | None = None  # (texts,): a factor for the logits
    inner: Sequence[np.ndarray] = ()  # the emissions of any further CRFs

    @property
    def trusted_logits(self) -> Any:
        """The logits, brought toward 0 for texts that are unlike the training data."""
        return self.logits if self.familiarity is None else self.familiarity[:, None] * self.logits


class Network:
    """A tagger's or a classifier's network. Threads may share it."""

    def __init__(
        self,
        folder: Path,
        manifest: dict[str, Any],
        weights: Weights,
        encoders: Sequence[EncodesTexts],
    ) -> None:
        # A linear classifier needs every word's rows, and not only those that have no stored gates.
        kind = RememberingFeatures if weights.reads(BAG) else Features
        self._features = features = kind.open(folder, manifest["features"])
        self._read, self._words = features.read, WordNetwork(features, weights)
        _check_outputs(manifest, weights, self._words.vectors.forms)
        self._gates = StoredGates(folder, features.vocabulary, self._words)
        self._mixer, self._vocabulary = Mixer(encoders, weights), features.vocabulary
        self._usual_known_share = manifest.get("usual_known_share")
        self._inner, self._make_bags = inner_chains(manifest), None
        if weights.reads(BAG):
            self._make_bags = BagMaker.open(folder, manifest, features, weights, encoders)
        if first := self._words.first:
            widths, arrays = self._words.vectors.widths, weights[first.name]
            self._after_product = first.after_product(arrays)
            # Contextual inputs differ at each use of a word, so their rows are multiplied apart.
            self._mixed_inputs = first.inputs[len(widths) :]
            if self._mixed_inputs:
                self._mixed_product = Dense(first.product(arrays)[0][sum(widths.values()) :])
        self._steps = [
            (one.name, one.inputs, one.step(weights[one.name])) for one in self._words.later
        ]
        # NumPy's matrix products use all the cores by themselves.
        self._spread: Spread = on_all_cores if native.kernels() else map

    def run(
        self, texts: Sequence[Sequence[Token]], finish: Callable[[Scores], Sequence[Result]]
    ) -> list[Result]:
        """Returns a result for each text, in order. `finish` gives those of one batch."""
        texts = list(map(self._read, texts))
        # The bags come first, so that all the words' rows are found in one lookup.
        bags = self._make_bags(texts) if self._make_bags else None
        marked, features = texts, self._features.token_features
        if features.lexicon:
            marked = list(map(mark_terms, texts, features.find_terms(texts)))
        gates = self._gates.look_up(list(itertools.chain.from_iterable(marked)), self._spread)
        mixes = self._mixer.by_name(texts) if self._mixer.places else {}
        factors = self._familiarity(texts)
        if len(texts) == 1:
            edges = np.array([0, len(texts[0])], np.int64)
            return list(finish(self._score([0], gates, mixes, edges, bags, factors)))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        starts = np.cumsum(lengths) - lengths

        def run_batch(batch: np.ndarray) -> Sequence[Result]:
            edges = np.concatenate([[0], np.cumsum(lengths[batch])])
            tokens = np.repeat(starts[batch] - edges[:-1], lengths[batch]) + np.arange(edges[-1])
            own = gates._replace(ids=gates.ids[tokens]), {at: mixes[at][tokens] for at in mixes}
            return finish(
                self._score(batch.tolist(), *own, edges, bags and bags.take(batch), factors)
            )

        batches = prediction_batches(lengths)
        results = list(itertools.chain.from_iterable(self._spread(run_batch, batches)))
        return [results[at] for at in np.argsort(np.concatenate(batches)).tolist()]

    def common_words(self) -> list[str]:
        """Returns the words that `top_words` ranks: all, or a linear model's commonest."""
        if not self._make_bags:
            return self._vocabulary.words
        spelt = {word.lower(): word for word in reversed(self._vocabulary.words)}
        words = [spelt[one] for one in self._make_bags.ngrams.words if one in spelt]
        return words[:_MOST_WORDS_RANKED]

    def mean_vectors(self, texts: Sequence[Sequence[Token]]) -> np.ndarray:
        """Returns each text's mean row in the tables."""
        return mean_rows([list(map(word_of, self._read(text))) for text in texts], self._features)

    def _familiarity(self, texts: Sequence[Sequence[Any]]) -> np.ndarray | None:
        if not self._usual_known_share:
            return None
        if self._features.token_features.columns:
            texts = [list(map(word_of, text)) for text in texts]
        return familiarity(texts, self._vocabulary, self._usual_known_share)

    def _score(
        self,
        texts: list[int],
        gates: Gates,
        mixes: dict[str, np.ndarray],
        edges: np.ndarray,
        bags: Bags | None,
        factors: np.ndarray | None,
    ) -> Scores:
        values: dict[str, Any] = {BAG: bags, **mixes, **self._first_values(gates, mixes, edges)}
        for name, inputs, step in self._steps:
            values[name] = step(side_by_side(values, inputs), edges)
        own_factors = None if factors is None else factors[texts]
        inner = [values[name] for name in self._inner]
        return Scores(texts, edges, values.get(CHAIN), values.get(LOGITS), own_factors, inner)

    def _first_values(
        self, gates: Gates, mixes: dict[str, np.ndarray], edges: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Completes the first operation from its input product, or splits the token vectors."""
        if (first := self._words.first) is None:
            widths = self._words.vectors.widths
            parts = np.split(gates.by_token(), list(itertools.accumulate(widths.values())), axis=1)
            return dict(zip(widths, parts, strict=False))
        if self._mixed_inputs:
            mixed = side_by_side(mixes, self._mixed_inputs)
            gates = Gates.of_tokens(self._mixed_product.added_to(gates.by_token(), mixed))
        terms = gates if first.takes_gates else gates.by_token()
        return {first.name: self._after_product(terms, edges)}


def class_names(manifest: Mapping[str, Any]) -> list[str]:
    """Names the logits. A model that also has tags keeps their types in `labels`."""
    return manifest.get("classes", manifest["labels"])


def inner_chains(manifest: Mapping[str, Any]) -> list[str]:
    """Names the CRFs that come after the first, one for each further level of nesting."""
    chains = (one["name"] for one in manifest.get("operations", ()) if one["kind"] == CHAIN)
    return sorted(name for name in chains if name != CHAIN)


def _check_outputs(manifest: dict[str, Any], weights: Weights, forms: Mapping[str, Form]) -> None:
    if weights.through_keras or not {CHAIN, LOGITS} & set(weights):
        raise weights.misfit(f"`operations` must compute `{CHAIN}` or `{LOGITS}` for this `task`")
    if CHAIN in weights:
        scheme = "plain" if manifest["scheme"] == "plain" else "iobes"
        tags = len(tag_inventory(manifest["labels"], scheme))
        for chain in (CHAIN, *inner_chains(manifest)):
            if (width := forms[chain].width) != tags:
                raise weights.misfit(f"`labels` make {tags} tags, and it scores {width}")
    count = len(class_names(manifest))
    if (LOGITS in weights or "classes" in manifest) and forms.get(LOGITS) != ("texts", count):
        raise weights.misfit(f"`{LOGITS}` must score each text for the {count} classes it names")
