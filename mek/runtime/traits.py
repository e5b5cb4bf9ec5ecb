"""What a model knows of a token besides its word: its shape, and its feature columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mek.text.shapes import word_shape
from mek.text.vocabulary import Vocabulary

Token = str | tuple[str, ...]  # a word, or a word and its features


def word_of(token: Token) -> str:
    return token if isinstance(token, str) else token[0]


@dataclass(frozen=True)
class Traits:
    """Numbers the values of all traits together, as `shape=Xxx` or `1=NOUN`."""

    shapes: bool = False
    columns: int = 0
    values: Vocabulary = field(default_factory=lambda: Vocabulary([]))

    @property
    def count(self) -> int:
        return self.shapes + self.columns

    def extended(self, tokens: Iterable[Token]) -> "Traits":
        """Returns traits that also know these tokens' values. No id changes."""
        new = [name for token in dict.fromkeys(tokens) for name in self._names(token)]
        return Traits(self.shapes, self.columns, Vocabulary([*self.values.words, *new]))

    def ids(self, tokens: Sequence[Token]) -> np.ndarray:
        """Returns `(tokens, count)` ids."""
        names = (name for token in tokens for name in self._names(token))
        return self.values.ids(names).reshape(len(tokens), self.count)

    def _names(self, token: Token) -> list[str]:
        names = [f"shape={word_shape(word_of(token))}"] if self.shapes else []
        return names + [f"{column}={token[column]}" for column in range(1, self.columns + 1)]
