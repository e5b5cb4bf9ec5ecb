"""Turns words into a model's inputs, the same way in training and in prediction."""

import functools
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

import mek.vectors
from mek.lexicon.matching import Lexicon
from mek.runtime import folder as files
from mek.runtime.token_features import Token, TokenFeatures
from mek.text.plain import is_plain, plain_word
from mek.text.vocabulary import Vocabulary
from mek.vectors.alignment import RESERVED_ROWS, UNKNOWN_ROW, Lookup
from mek.vectors.filling import Filling
from mek.vectors.precision import narrow, widen

_LOOKUP = ("case", "scale", "equal_rows")


def spelling(word: str, most: int) -> str:
    """Returns the characters that a model reads, however the word's accents are written."""
    return unicodedata.normalize("NFC", word)[:most]


def as_read(
    tokens: Sequence[Token], lower_case: bool = False, known: Container[str] = ()
) -> Sequence[Token]:
    """Normalises tokens to the one spelling that tables, characters, shapes and encoders get.

    Args:
        known: A model's own words. These stay, since it has learnt them as they are.
    """

    def read(word: str) -> str:
        if word in known:
            return word
        return plain_word(word).lower() if lower_case else plain_word(word)

    words: Any = tokens
    if words and not isinstance(words[0], str):
        return [(read(word), *features) for word, *features in words]
    return tokens if not lower_case and is_plain("".join(words)) else list(map(read, words))


@dataclass
class Embedding:
    """One table of a model: its rows for training's words, and pretrained rows for the rest."""

    lookup: Lookup
    rows: np.ndarray
    row_ids: np.ndarray  # the row of each id in the vocabulary, or the unknown one if it has none
    keys: list[str]  # the key of each row after the reserved ones

    @functools.cached_property
    def _row_of_key(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys, RESERVED_ROWS)}

    def unseen_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Returns vectors for words that have no row. `ROME` may share the row of `Rome`."""
        keys = self.lookup.keys(words)
        vectors, pretrained = self.lookup.rows(keys)
        for at, (key, has_row) in enumerate(zip(keys, pretrained.tolist(), strict=True)):
            if (row := self._row_of_key.get(key, UNKNOWN_ROW)) != UNKNOWN_ROW or not has_row:
                vectors[at] = widen(self.rows[row])
        return vectors

    def is_redundant(self) -> bool:
        """Whether an 8-bit subword table reproduces `rows`, so that they need not be stored."""
        if not (self.lookup.table.has_8_bits and self.lookup.table.covers_every_word):
            return False
        own = widen(self.rows[RESERVED_ROWS:])
        return np.allclose(own, self.lookup.rows(self.keys)[0], atol=1e-6)

    def save(self, folder: Path, keep_words: int | None, dtype: str) -> dict[str, Any]:
        """Writes the rows, and returns what `open` needs besides."""
        folder.mkdir(parents=True)
        rows, row_ids, keys = self.rows, self.row_ids, self.keys
        if self.is_redundant():
            rows, row_ids, keys = rows[:RESERVED_ROWS], np.minimum(row_ids, UNKNOWN_ROW), []
        np.save(folder / "rows.npy", narrow(rows, dtype) if dtype == "int8" else rows)
        np.save(folder / "row_ids.npy", row_ids)
        files.write_json(folder / "keys.json", keys, indent=None)

        def keep(rank: int, word: str) -> bool:
            # The training keys stay, so that other spellings of a word still resolve to them.
            return rank < (keep_words or 0) or word in self._row_of_key

        table = self.lookup.table
        dtype = "int8" if table.has_8_bits else dtype
        table.save(
            folder / files.PRETRAINED, dtype=dtype, keep=None if keep_words is None else keep
        )
        return {"name": table.name} | {name: getattr(self.lookup, name) for name in _LOOKUP}

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        table = mek.vectors.open_table(folder / files.PRETRAINED)
        return cls(
            Lookup(table, *(settings[name] for name in _LOOKUP)),
            files.map_array(folder / "rows.npy"),
            files.map_array(folder / "row_ids.npy"),
            files.read_json(folder / "keys.json"),
        )


@dataclass
class Features:
    """A model's words, characters and tables."""

    vocabulary: Vocabulary
    alphabet: Vocabulary
    max_word_length: int
    embeddings: list[Embedding]
    token_features: TokenFeatures = field(default_factory=TokenFeatures)
    filling: Filling | None = None
    lower_case: bool = False  # whether it learnt from text with no capitals, and so reads none

    @property
    def widths(self) -> list[int]:
        return [embedding.lookup.table.dim for embedding in self.embeddings]

    def read(self, tokens: Sequence[Token]) -> Sequence[Token]:
        return as_read(tokens, self.lower_case, self.vocabulary)

    def spell(self, words: Sequence[str]) -> np.ndarray:
        """Returns `(words, longest)` character ids."""
        return self.alphabet.encode([spelling(word, self.max_word_length) or " " for word in words])

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        """Returns `(words, dim)`: each word's rows, side by side."""
        out = np.empty((len(words), sum(self.widths)), np.float32)
        ids = self.vocabulary.ids(words)
        start = 0
        for embedding, width in zip(self.embeddings, self.widths, strict=True):
            own = out[:, start : (start := start + width)]
            row_ids = embedding.row_ids[ids]
            others = (row_ids == UNKNOWN_ROW).nonzero()[0]
            if len(others) == len(words) > 0:
                own[:] = embedding.unseen_vectors(words)
                continue
            own[:] = widen(embedding.rows[row_ids])
            if len(others):
                own[others] = embedding.unseen_vectors([words[at] for at in others.tolist()])
        return out

    def save(self, folder: Path, keep_words: int | None, dtype: str = "float16") -> dict[str, Any]:
        """Writes into a model folder, and returns the settings for its manifest."""
        stored = {
            "words": self.vocabulary.words,
            "characters": self.alphabet.words,
            "traits": self.token_features.values.words,
        }
        files.write_json(folder / files.VOCABULARY, stored, indent=None)
        if self.filling:
            np.save(folder / files.FILLING, self.filling.moments)
        traits = {"shapes": self.token_features.shapes, "columns": self.token_features.columns}
        if lexicon := self.token_features.lexicon:
            write_terms(folder, lexicon)
            traits["terms"] = True
        return {
            "max_word_length": self.max_word_length,
            "traits": traits,
            "filled": self.filling is not None,
            "lower_case": self.lower_case,
            "tables": [
                embedding.save(folder / files.TABLES / str(index), keep_words, dtype)
                for index, embedding in enumerate(self.embeddings)
            ],
        }

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        stored = files.read_json(folder / files.VOCABULARY)
        embeddings = [
            Embedding.open(folder / files.TABLES / str(index), table)
            for index, table in enumerate(settings["tables"])
        ]
        filling = None
        if settings["filled"]:
            moments = files.map_array(folder / files.FILLING)
            filling = Filling([embedding.lookup for embedding in embeddings], moments)
            for embedding, lookup in zip(embeddings, filling.lookups(), strict=True):
                embedding.lookup = lookup
        traits = settings["traits"]
        lexicon = _read_terms(folder) if traits.get("terms") else None
        return cls(
            Vocabulary(stored["words"]),
            Vocabulary(stored["characters"]),
            settings["max_word_length"],
            embeddings,
            TokenFeatures(
                traits["shapes"], traits["columns"], Vocabulary(stored["traits"]), lexicon
            ),
            filling,
            settings.get("lower_case", False),
        )


def write_terms(folder: Path, lexicon: Lexicon) -> None:
    files.write_json(folder / files.TERMS, lexicon.keys_by_type(), indent=None)


def _read_terms(folder: Path) -> Lexicon:
    try:
        return Lexicon(msgspec.convert(files.read_json(folder / files.TERMS), dict[str, list[str]]))
    except (msgspec.ValidationError, UnicodeError):
        raise files.damaged(folder / files.TERMS) from None
