"""Examples as ids, and padded batches of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mek.runtime.batching import (
    PREFIXES,
    ModelInput,
    cut_batches,
    prediction_batches,
    stack_named,
    stack_padded,
)
from mek.runtime.features import Features
from mek.runtime.mixing import EncodesTexts
from mek.runtime.passages import cut_passages
from mek.runtime.token_features import Token, TokenFeatures, mark_terms, word_of
from mek.tasks.settings import Settings
from mek.text.vocabulary import Vocabulary
from mek.training.prepare.sampling import Sampler
from mek.training.prepare.term_dropout import TermDropout


def spell_vocabulary(features: Features) -> np.ndarray:
    """Returns the character ids of each word id."""
    return np.pad(features.spell(features.vocabulary.words), [(Vocabulary.RESERVED, 0), (0, 0)])


class EncodedTexts:
    """Texts as word ids, with their targets if they are for training. It cuts them into batches.

    Args:
        spellings: From `spell_vocabulary`; None if the model reads no characters.
        sampler: Chooses each epoch's texts. By default, that is all of them.
        term_dropout: The chance for `TermDropout`. Each `epoch` then changes the `inputs`.
    """

    def __init__(
        self,
        texts: Sequence[Sequence[Token]],
        vocabulary: Vocabulary,
        spellings: np.ndarray | None,
        token_features: TokenFeatures | None = None,
        targets: Sequence[Any] = (),
        sampler: Sampler | None = None,
        term_dropout: float = 0,
    ) -> None:
        self.sampler = sampler or Sampler(len(texts))
        self._ids = [vocabulary.ids(map(word_of, text)) for text in texts]
        self._feature_ids = self._term_dropout = None
        if token_features and token_features.count:
            matches = token_features.find_terms(texts)
            self._feature_ids = ids = list(map(token_features.ids, map(mark_terms, texts, matches)))
            if token_features.lexicon and term_dropout:
                self._term_dropout = TermDropout(ids, matches, self.sampler.own, term_dropout)
        self._spellings = spellings
        self._word_lengths = None if spellings is None else np.count_nonzero(spellings, axis=1)
        self._targets = targets
        self._words = vocabulary.words
        self._states: list[list[np.ndarray]] = []
        self.lengths = np.array([len(text) for text in texts])

    def read_with(self, encoders: Sequence[EncodesTexts]) -> None:
        """Adds encoders' states to the inputs. Each reads just what it would in prediction."""
        indices = self._prediction_rows()
        texts = self.words(indices) if encoders else []
        self._states = [
            [
                states[: self.lengths[index]]
                for index, states in self.by_text(indices, encoder.encode(texts))
            ]
            for encoder in encoders
        ]

    def words(self, indices: np.ndarray) -> list[list[str]]:
        rows = self._take(self._ids, indices)
        return [[self._words[at - Vocabulary.RESERVED] for at in row.tolist()] for row in rows]

    def inputs(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        words = stack_padded(self._take(self._ids, indices))
        inputs = {"words": words}
        if self._spellings is not None and self._word_lengths is not None:
            longest = self._word_lengths[words].max(initial=1)
            inputs["characters"] = self._spellings[words, :longest]
        if self._feature_ids is not None:
            inputs["traits"] = stack_padded(self._take(self._feature_ids, indices))
        for index, states in enumerate(self._states):
            inputs[f"contextual_{index}"] = stack_padded(self._take_states(states, indices))
        return inputs

    def targets(self, indices: np.ndarray) -> Any:
        """Returns an array, or one for each of the model's outputs."""
        return stack_named(self._take(self._targets, indices))

    def commonest_words(self, most: int) -> np.ndarray:
        ids, counts = np.unique(np.concatenate(self._ids[: self.sampler.own]), return_counts=True)
        return ids[np.argsort(-counts, kind="stable")[:most]]

    def epoch(self, number: int, settings: Settings) -> list[np.ndarray]:
        """Returns batches of similar length, in an order that only the seed and epoch decide."""
        if self._term_dropout:
            hiding = np.random.default_rng([settings.seed, number, 6])
            self._feature_ids = self._term_dropout.feature_ids(hiding)
        grouping = np.random.default_rng([settings.seed, number if settings.rebatch else 0, 0])
        batches = self._group(self.sampler.rows(number, settings.seed), settings, grouping)
        shuffled = np.random.default_rng([settings.seed, number, 1]).permutation(len(batches))
        return [batches[index] for index in shuffled]

    def scoring_batches(self) -> list[np.ndarray]:
        return prediction_batches(self.lengths)

    def by_text(self, indices: np.ndarray, rows: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Pairs each text of a batch with its part of what the model gave."""
        return zip(indices.tolist(), rows, strict=True)

    def _prediction_rows(self) -> np.ndarray:
        """Returns, in order, the rows that prediction would make of the texts."""
        return np.arange(len(self.lengths))

    def _take(self, rows: Sequence[Any], indices: np.ndarray) -> list[Any]:
        return [rows[index] for index in indices]

    def _take_states(self, states: Sequence[np.ndarray], indices: np.ndarray) -> list[np.ndarray]:
        return self._take(states, indices)

    def _group(
        self, chosen: np.ndarray, settings: Settings, random: np.random.Generator
    ) -> list[np.ndarray]:
        order = chosen[np.lexsort((self._ties(chosen, random), self.lengths[chosen]))]
        return cut_batches(order, self.lengths, settings.batch_size, settings.batch_tokens)

    def _ties(self, chosen: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Returns the keys that break ties between rows of equal length."""
        return random.random(len(chosen))


class EncodedRows(EncodedTexts):
    """Rows that may have a second text, and further inputs. A row is as long as its longer text."""

    def __init__(self, rows: Sequence[ModelInput], *vocabularies: Any, **to_learn: Any) -> None:
        first, *second = zip(*(row.texts for row in rows), strict=True)
        super().__init__(first, *vocabularies, **to_learn)
        self._second = [EncodedTexts(texts, *vocabularies) for texts in second]
        self._extras = [row.extras for row in rows]
        both = [self.lengths, *(side.lengths for side in self._second)]
        self.lengths, self._shorter = np.max(both, axis=0), np.min(both, axis=0)

    def read_with(self, encoders: Sequence[EncodesTexts]) -> None:
        super().read_with(encoders)
        for side in self._second:
            side.read_with(encoders)

    def inputs(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        inputs = super().inputs(indices) | stack_named(self._take(self._extras, indices))
        for side in self._second:
            inputs |= {PREFIXES[1] + name: one for name, one in side.inputs(indices).items()}
        return inputs

    def _ties(self, chosen: np.ndarray, random: np.random.Generator) -> np.ndarray:
        # Only roughly by length, since length may be correlated with the class.
        return self._shorter[chosen] * (1 + super()._ties(chosen, random))


class EncodedPassages(EncodedTexts):
    """Sentences that each end in a break. A row of a batch is a run of them, as `(first, stop)`."""

    def __init__(self, *arguments: Any, opens_document: Sequence[bool], **to_learn: Any) -> None:
        super().__init__(*arguments, **to_learn)
        self._edges = np.cumsum([0, *self.lengths])
        self.lengths = self.lengths - 1
        self._opens_document = np.array(opens_document, bool)

    def scoring_batches(self) -> list[np.ndarray]:
        runs, lengths = self._cut(super()._prediction_rows(), None)
        return [runs[batch] for batch in prediction_batches(lengths)]

    def by_text(self, indices: np.ndarray, rows: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        for (first, stop), row in zip(indices.tolist(), rows, strict=True):
            for index in range(first, stop):
                yield index, row[self._edges[index] - self._edges[first] :]

    def _prediction_rows(self) -> np.ndarray:
        return self._cut(super()._prediction_rows(), None)[0]

    def _take(self, rows: Sequence[Any], indices: np.ndarray) -> list[Any]:
        return [np.concatenate(rows[first:stop])[:-1] for first, stop in indices]

    def _take_states(self, states: Sequence[np.ndarray], indices: np.ndarray) -> list[np.ndarray]:
        gap = np.zeros((1, *states[0].shape[1:]), states[0].dtype)
        runs = (
            [part for one in states[first:stop] for part in (one, gap)] for first, stop in indices
        )
        return [np.concatenate(run[:-1]) for run in runs]

    def _group(
        self, chosen: np.ndarray, settings: Settings, random: np.random.Generator
    ) -> list[np.ndarray]:
        # Some runs are of one sentence, so the model also learns to do without context.
        runs, lengths = self._cut(chosen, random.integers(settings.context, size=len(chosen)) + 1)
        order = np.lexsort((random.random(len(lengths)), lengths))
        usual = self.lengths[chosen].mean() + 1
        tokens = min(settings.batch_tokens, round(settings.batch_size * usual))
        return [runs[batch] for batch in cut_batches(order, lengths, settings.batch_size, tokens)]

    def _cut(
        self, chosen: np.ndarray, limits: Iterable[int] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        opens = self._opens_document[chosen] | (np.diff(chosen, prepend=-1) != 1)
        passages = cut_passages(self.lengths[chosen].tolist(), opens.tolist(), limits)
        runs = np.array([(chosen[one.start], chosen[one.stop - 1] + 1) for one in passages])
        return runs, self._edges[runs[:, 1]] - self._edges[runs[:, 0]] - 1
