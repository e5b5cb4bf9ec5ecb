"""How a model splits the texts it is given."""

import itertools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from mek.errors import MekError
from mek.text.cleaning import clean_tokens
from mek.text.tokenizer import Tokenizer, split_on_spaces

Text = str | Sequence[str]


class SplitText(NamedTuple):
    text: str
    tokens: list[str]
    offsets: list[tuple[int, int]]


@dataclass(frozen=True)
class Splitter:
    """Attributes `clean` and `max_tokens` (0 for no limit) bear on classifiers only."""

    tokenizer: Tokenizer
    clean: bool = False
    max_tokens: int = 0

    def split(self, text: Text, tokenized: bool = False) -> SplitText:
        """Splits a string. A list of tokens stays as it is, and its text is joined by spaces."""
        if isinstance(text, str):
            offsets = split_on_spaces(text) if tokenized else self.tokenizer.spans(text)
            return SplitText(text, [text[start:end] for start, end in offsets], offsets)
        try:
            if isinstance(text, Mapping | Set):  # whose keys would pass for tokens
                raise TypeError
            tokens = list(text)
            joined = " ".join(tokens)
        except TypeError:
            raise MekError(
                f"Each of `texts` must be a string or a list of strings. Received: {text!r:.80}"
            ) from None
        stops = [0, *itertools.accumulate(len(token) + 1 for token in tokens)]
        return SplitText(joined, tokens, [(at, to - 1) for at, to in itertools.pairwise(stops)])

    def words_to_classify(self, text: str, tokens: list[str]) -> list[str]:
        words = clean_tokens(text) if self.clean else tokens
        return words[: self.max_tokens or None]

    def to_config(self) -> dict[str, Any]:
        return {**vars(self), "tokenizer": self.tokenizer.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "tokenizer": Tokenizer.from_config(config["tokenizer"])})
