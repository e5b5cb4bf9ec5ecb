"""What a model knows of a token besides its word: its shape, feature columns and listed term."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mek.errors import MekWarning
from mek.lexicon.matching import Lexicon, Match
from mek.text.shapes import word_shape
from mek.text.vocabulary import Vocabulary

Token = str | tuple[str, ...]  # a word, or a word with its features and then its match

TERM_FEATURES = 2  # a token's place in its match, and that with the term's type

_MOSTLY = 0.8


def word_of(token: Token) -> str:
    return token if isinstance(token, str) else token[0]


@dataclass(frozen=True)
class TokenFeatures:
    """Numbers the values of all features together, as `shape=Xxx`, `1=NOUN` or `term=B-LOC`."""

    shapes: bool = False
    columns: int = 0
    values: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    lexicon: Lexicon | None = None

    @property
    def count(self) -> int:
        return self.shapes + self.columns + TERM_FEATURES * bool(self.lexicon)

    def find_terms(self, texts: Sequence[Sequence[Token]]) -> list[list[Match]]:
        if not self.lexicon:
            return [[] for _ in texts]
        words: Any = [list(map(word_of, text)) for text in texts] if self.columns else texts
        return self.lexicon.find(words)

    def unlearnt_types(self) -> list[str]:
        """Returns the lexicon's types that training never met."""
        met = {name[len("term=B-") :] for name in self.values.words if name.startswith("term=")}
        return [name for name in self.lexicon.types if name not in met] if self.lexicon else []

    def extended(self, tokens: Iterable[Token]) -> "TokenFeatures":
        """Returns features that also know these tokens' values. No id changes."""
        new = [name for token in dict.fromkeys(tokens) for name in self._names(token)]
        return replace(self, values=Vocabulary([*self.values.words, *filter(None, new)]))

    def ids(self, tokens: Sequence[Token]) -> np.ndarray:
        """Returns `(tokens, count)` ids."""
        if not self.count:
            return np.empty((len(tokens), 0), np.int32)
        names = (name for token in tokens for name in self._names(token))
        return self.values.ids(names).reshape(len(tokens), self.count)

    def warn_if_unknown(self, ids: np.ndarray) -> None:
        """Warns if a column's values are hardly ever those of training."""
        if not self.columns:
            return
        unknown = (ids[:, self.shapes : self.shapes + self.columns] == Vocabulary.UNKNOWN).mean(
            axis=0
        )
        for column in np.flatnonzero(unknown > _MOSTLY):
            warnings.warn(
                f"training saw hardly any of the values of feature {column + 1}. Check that the "
                "input has a token and its features on each line, in the columns of training.",
                MekWarning,
                stacklevel=2,
            )

    def _names(self, token: Token) -> list[str]:
        names = [f"shape={word_shape(word_of(token))}"] if self.shapes else []
        names += [f"{column}={token[column]}" for column in range(1, self.columns + 1)]
        if not self.lexicon:
            return names
        if isinstance(token, str) or len(token) == 1 + self.columns:
            return names + [""] * TERM_FEATURES  # which have no id, and so add nothing
        return [*names, f"in_term={token[-1][0]}", f"term={token[-1]}"]


def mark_terms(text: Sequence[Token], matches: Sequence[Match]) -> Sequence[Token]:
    """Adds a tag such as `B-LOC` to each matched token. The others keep their stored products."""
    if not matches:
        return text
    marked = list(text)
    for start, end, name, _ in matches:
        for at, place in enumerate(
            "S" if end - start == 1 else f"B{'I' * (end - start - 2)}E", start
        ):
            token, tag = marked[at], f"{place}-{name}"
            marked[at] = (token, tag) if isinstance(token, str) else (*token, tag)
    return marked
