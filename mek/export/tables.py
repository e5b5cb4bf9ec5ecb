"""Lays a model's table out for an export: the rows of training, and those for other words."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mek.runtime.features import Embedding
from mek.text.tokenizer.subwords import WordSplitter
from mek.text.vocabulary import Vocabulary
from mek.vectors import Table, storage
from mek.vectors.alignment import PADDING_ROW, RESERVED_ROWS, UNKNOWN_ROW
from mek.vectors.index import WordIndex
from mek.vectors.ngram_table import NgramTable
from mek.vectors.precision import widen
from mek.vectors.tokenizer_table import TokenizerTable

_WORDS_AT_ONCE = 8192


@dataclass(frozen=True)
class ExportedTable:
    """A word's vector is the scaled mean of its pieces' `pretrained` rows, or else a `trained` row.

    Attributes:
        trained: The rows of training, in float32, and any that other tables predict.
        trained_ids: The row in `trained` of each id in the export's vocabulary.
        pretrained: The rows of words and subwords, as the model folder stores them.
        pieces: The rows in `pretrained` of the first id, then of the second, and so on.
        piece_starts: Where each id's pieces start, and where the last one's end.
        scale: Multiplies a mean.
        equal_size: If not 0, a mean is first brought to this root mean square.
        splitting: How a word outside the vocabulary is split, if the table has subwords.
        first_subword: The row in `pretrained` of subword 0.
    """

    name: str
    trained: np.ndarray
    trained_ids: np.ndarray
    pretrained: np.ndarray
    pieces: np.ndarray
    piece_starts: np.ndarray
    scale: float
    equal_size: float
    splitting: dict[str, Any] | None
    first_subword: int

    @classmethod
    def build(cls, embedding: Embedding, folder: Path, words: Sequence[str]) -> Self:
        """Takes the folder of the pretrained table, and the words of the export's vocabulary."""
        lookup, table = embedding.lookup, embedding.lookup.table
        keys, source = lookup.keys(words), _StoredTable(table, folder)
        trained, trained_ids = _trained_rows(embedding, keys)
        has_pieces = trained_ids == UNKNOWN_ROW
        has_pieces[:RESERVED_ROWS] = False
        counts = np.zeros(len(trained_ids), np.int64)
        wanted = list(itertools.compress(keys, has_pieces[RESERVED_ROWS:]))
        pieces, counts[has_pieces] = source.pieces(wanted)

        is_used = np.zeros(len(source.rows), bool)
        is_used[0] = is_used[pieces] = is_used[source.first_subword :] = True  # never no rows
        new_rows = np.r_[0, np.cumsum(is_used)].astype(np.int32)
        return cls(
            table.name,
            trained,
            trained_ids,
            _as_floats(source.rows if is_used.all() else source.rows[is_used]),
            np.r_[new_rows[pieces], np.int32(0)],  # the last is never read, but keeps it from empty
            np.r_[0, np.cumsum(counts)],
            lookup.scale,
            table.std * lookup.equal_rows,
            source.splitting and {"lower_case": lookup.case == "lower", **source.splitting},
            int(new_rows[source.first_subword]),
        )

    @property
    def size(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))


class _StoredTable:
    """A stored table of any kind. Its subwords' rows, if it has any, are the last."""

    def __init__(self, table: Table, folder: Path) -> None:
        manifest = storage.Manifest.read(folder)
        self.rows = storage.map_rows(folder, manifest)
        self.first_subword = manifest.words
        self.splitting: dict[str, Any] | None = None
        if isinstance(table, TokenizerTable):
            from tokenizers import Tokenizer

            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._splitter = WordSplitter(tokenizer, manifest.options["prefix"])
            definition = json.loads(self._splitter.tokenizer.to_str())
            self.splitting = {"prefix": self._splitter.prefix, "tokenizer": definition}
            self.first_subword, self._split = 0, self._subwords
        elif isinstance(table, NgramTable):
            buckets = manifest.rows - manifest.words
            self.splitting = {"ngrams": manifest.options | {"buckets": buckets}}
            self._split = table.pieces
        else:
            self._index, self._split = WordIndex.open(folder, manifest.words), self._whole_words

    def pieces(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the words' rows end to end, and how many each word has."""
        starts = range(0, len(words), _WORDS_AT_ONCE)
        parts = [self._split(words[start : start + _WORDS_AT_ONCE]) for start in starts]
        rows, counts = zip((np.zeros(0, np.int64),) * 2, *parts, strict=True)
        return np.concatenate(rows), np.concatenate(counts)

    def _subwords(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        pieces = self._splitter(words)
        return np.fromiter(itertools.chain(*pieces), np.int64), np.array(list(map(len, pieces)))

    def _whole_words(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = self._index.find(words)
        return rows[rows >= 0], rows >= 0


def _trained_rows(embedding: Embedding, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    lookup, own = embedding.lookup, Vocabulary(embedding.keys)
    lacking = itertools.compress(keys, ~lookup.table.contains(keys))
    candidates = [key for key in dict.fromkeys(lacking) if key not in own]
    rows, predicted = [widen(embedding.rows)], list[str]()
    for start in range(0, len(candidates), _WORDS_AT_ONCE):
        part = candidates[start : start + _WORDS_AT_ONCE]
        vectors, found = lookup.rows(part)
        rows.append(vectors[found])
        predicted += itertools.compress(part, found)
    ids = Vocabulary([*own.words, *predicted]).ids(keys)
    return np.vstack(rows), np.r_[PADDING_ROW, UNKNOWN_ROW, ids].astype(np.int32)


def _as_floats(rows: np.ndarray) -> np.ndarray:
    if rows.dtype != np.int8:
        return rows
    dtype = np.float16 if storage.fits_float16(rows) else np.float32
    return np.vstack([widen(chunk).astype(dtype) for chunk in storage.chunks(rows)])
