"""Splits words into a language model's subwords, each as it is split in mid-sentence."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from mek.text.vocabulary import cached_for_words

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_WORDS_AT_ONCE = 8192
# BERT's and GPT-2's normaliser and pre-tokeniser, and the runs into which they cut a simple word.
_SIMPLE_FRONTS = {
    ("BertNormalizer", "BertPreTokenizer"): re.compile(r"[A-Za-z0-9]+|."),
    ("NoneType", "ByteLevel"): re.compile(r"[A-Za-z]+|[0-9]+|[^A-Za-z0-9]+"),
}
_SIMPLE_WORD = re.compile(r"[A-Za-z0-9.,:/-]{1,40}")
_RUNS_KEPT = 4096


def for_words(tokenizer: "Tokenizer") -> "Tokenizer":
    """Turns off padding, truncation, special tokens and dropout, for splitting single words."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text like any other
    if getattr(tokenizer.model, "dropout", None):
        tokenizer.model.dropout = None
    return tokenizer


class WordSplitter:
    """Takes a tokeniser, which it changes with `for_words`. Threads may share it.

    Attributes:
        prefix: What a lone word needs in front to be split as it is after another: " " or nothing.
    """

    def __init__(self, tokenizer: "Tokenizer", prefix: str | None = None) -> None:
        self.tokenizer = for_words(tokenizer)
        if prefix is None:  # tokenisers mark the start of a word in too many ways to read it off
            alone, twice = self._encode(["a", "a a"])
            prefix = "" if twice == alone + alone else " "
        self.prefix = prefix
        self._model, self._sample = tokenizer.model, _as_the_model_gets(tokenizer, f"{prefix}A")
        self._runs = _SIMPLE_FRONTS.get(_front_of(tokenizer))
        model = tokenizer.model
        # The parts of numbers and dates come again and again.
        self._split_run = cached_for_words(_RUNS_KEPT)(lambda run: _ids(model, run))

    def __call__(self, words: Sequence[str]) -> list[list[int]]:
        """Returns the subword ids of each word."""
        simple = list(map(self._split_simple, words))
        if None not in simple:
            return cast(list[list[int]], simple)
        others = [word for word, ids in zip(words, simple, strict=True) if ids is None]
        # The round trip replaces lone surrogates, which the tokeniser refuses.
        texts = [self.prefix + word.encode("utf-8", "replace").decode() for word in others]
        encoded = iter(self._encode(texts))
        return [next(encoded) if ids is None else ids for ids in simple]

    def _split_simple(self, word: str) -> list[int] | None:
        """Fast path: skips the tokeniser's other steps, which take four fifths of its time."""
        if not word:
            return []
        if not (self._sample and self._runs and word.isascii()):
            return None
        start, word = self._sample[:-1], word.lower() if self._sample[-1] == "a" else word
        if word.isalpha():
            return _ids(self._model, start + word)
        if not _SIMPLE_WORD.fullmatch(word):
            return None
        first, *others = self._runs.findall(word)
        return sum(map(self._split_run, others), self._split_run(start + first)[:])

    def _encode(self, texts: list[str]) -> list[list[int]]:
        """Gives texts as the words of one input, which is quicker than an input for each."""
        pieces: list[list[int]] = [[] for _ in texts]
        for start in range(0, len(texts), _WORDS_AT_ONCE):
            own = texts[start : start + _WORDS_AT_ONCE]
            encoding = self.tokenizer.encode(own, is_pretokenized=True, add_special_tokens=False)
            owners: list[Any] = encoding.word_ids  # only special tokens have None
            for id_, word in zip(encoding.ids, owners, strict=True):
                pieces[start + word].append(id_)
        return pieces


def _ids(model: Any, run: str) -> list[int]:
    return [token.id for token in model.tokenize(run)]


def _front_of(tokenizer: "Tokenizer") -> tuple[str, str]:
    return type(tokenizer.normalizer).__name__, type(tokenizer.pre_tokenizer).__name__


def _as_the_model_gets(tokenizer: "Tokenizer", word: str) -> str | None:
    """Returns None unless the tokeniser is known to treat all simple words alike."""
    normalizer, pre_tokenizer = tokenizer.normalizer, tokenizer.pre_tokenizer
    if _front_of(tokenizer) not in _SIMPLE_FRONTS or not getattr(pre_tokenizer, "use_regex", True):
        return None
    if not all(token.special for token in tokenizer.get_added_tokens_decoder().values()):
        return None
    ((text, _),) = pre_tokenizer.pre_tokenize_str(
        normalizer.normalize_str(word) if normalizer else word
    )
    return text
