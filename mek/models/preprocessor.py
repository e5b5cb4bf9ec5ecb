"""What a Keras tagger needs beside its weights: from text and labelled files to ids."""

import dataclasses
import json
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from mek.errors import MekError, file_error
from mek.layers import ConcatEmbedding
from mek.layers.concat_embedding import TABLE_MEGABYTES
from mek.runtime.evaluation import gold_tags, pass_on_warnings
from mek.runtime.features import spelling
from mek.runtime.splitting import Splitter, fit_tokenizer
from mek.runtime.tag_set import TagSet
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example, ReadOptions, read_corpus
from mek.text.plain import plain_word
from mek.text.schemes import OUTSIDE, detect_scheme
from mek.text.vocabulary import Vocabulary

_MOST_CHARACTERS = 30


@dataclasses.dataclass(frozen=True, repr=False)
class Preprocessor:
    """The words, characters, tags and tokeniser of a `TextTagger`. Build it with `from_corpus`.

    Attributes:
        vocabulary: For `ConcatEmbedding.from_vectors`.
        alphabet: Its length is the `alphabet_size` of a `CharacterCNN`.
    """

    vocabulary: Vocabulary
    alphabet: Vocabulary
    tag_set: TagSet
    splitter: Splitter

    @classmethod
    def from_corpus(
        cls, train: Any, sources: Sequence[Any] = (), max_megabytes: float = TABLE_MEGABYTES
    ) -> Self:
        """Learns from the training data, and adds the words of the pretrained tables.

        Args:
            train: A labelled file or a list of them, what `mek.text.read_corpus` returned, or a
                list of `(tokens, tags)`.
            sources: As for `ConcatEmbedding.from_vectors`.
            max_megabytes: As for `ConcatEmbedding.vocabulary_for`.
        """
        corpus = _read(train)
        words = [word for example in corpus.examples for word in example.tokens or ()]
        vocabulary = ConcatEmbedding.vocabulary_for(sources, words, max_megabytes)
        return cls(
            vocabulary,
            Vocabulary(character for word in dict.fromkeys(words) for character in _spelt(word)),
            TagSet(count_labels(corpus), str(corpus.scheme)),
            Splitter(fit_tokenizer(corpus)).for_tagging(corpus),
        )

    @property
    def tags(self) -> list[str]:
        """The tag at each id, for the CRF. Span tags are learnt as IOBES."""
        return self.tag_set.names

    def characters(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Returns `(sentences, longest, characters)` ids."""
        words = Vocabulary(word for sentence in sentences for word in sentence)
        spellings = self.alphabet.encode(["", "", *map(_spelt, words.words)])
        spellings = np.pad(spellings, [(0, 0), (0, _MOST_CHARACTERS - spellings.shape[1])])
        return spellings[words.encode(sentences)]

    def labelled(self, data: Any) -> tuple[list[list[str]], list[np.ndarray]]:
        """Returns each example's tokens, and its tag ids or, if any are unknown, its bitmap."""
        tags = self.tag_set
        options = ReadOptions(scheme="plain" if tags.scheme == "plain" else None)
        corpus = _read(data, options, self.splitter.tokenizer, known_labels=tags.labels)
        if unknown := [label for label in count_labels(corpus) if label not in tags.labels]:
            raise file_error(
                corpus.path,
                f"has the label {unknown[0]!r}, which the tagger has not",
                "Correct it, or give `Preprocessor.from_corpus` this data too",
            )
        is_partial = any(example.unknown for example in corpus.examples)
        targets = []
        for example, gold in zip(corpus.examples, gold_tags(corpus, tags), strict=True):
            names = [tag or OUTSIDE for tag in gold]
            partly = (example.unknown, example.cuts is not None)
            target = tags.allowed(names, *partly) if is_partial else tags.encode(names)
            targets.append(np.array(target, np.int32))
        return [example.tokens or [] for example in corpus.examples], targets

    def to_json(self) -> str:
        return json.dumps(
            {
                "words": self.vocabulary.words[: self.vocabulary.seen_count],
                "unseen_words": self.vocabulary.words[self.vocabulary.seen_count :],
                "characters": self.alphabet.words,
                "labels": self.tag_set.labels,
                "scheme": self.tag_set.scheme,
                "text": self.splitter.to_config(),
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(
            Vocabulary(stored["words"], stored["unseen_words"], exact=False),
            Vocabulary(stored["characters"]),
            TagSet(stored["labels"], stored["scheme"]),
            Splitter.from_config(stored["text"]),
        )


def _spelt(word: str) -> str:
    return spelling(plain_word(word), _MOST_CHARACTERS) or " "


def _read(data: Any, *reading: Any, **known: Any) -> Corpus:
    if isinstance(data, Corpus):
        if not data.has_tags:
            raise file_error(data.path, f"was read as a {data.task}'s data", "Give tagged text")
        return data
    parts = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not parts:
        raise MekError("the data holds no examples. Give a file, or a list of (tokens, tags).")
    if all(isinstance(part, str | os.PathLike) for part in parts):
        corpus = read_corpus(parts, "tagger", *reading, **known)
        pass_on_warnings(corpus)
        return corpus
    examples = [_example(number, pair) for number, pair in enumerate(parts)]
    scheme = detect_scheme(example.tags or [] for example in examples)
    return Corpus("the data", "tagger", "pairs", examples, scheme)


def _example(number: int, pair: Any) -> Example:
    try:
        tokens, tags = ([] if isinstance(part, str) else list(part) for part in pair)
    except (TypeError, ValueError):
        tokens = tags = []
    if not 0 < len(tokens) == len(tags) or not all(isinstance(one, str) for one in tokens + tags):
        raise MekError(
            "each example must be (tokens, tags): two lists of strings, of one length above 0. "
            f"Received at index {number}: {pair!r:.80}"
        )
    return Example(number + 1, tokens, tags)
