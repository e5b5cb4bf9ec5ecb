"""Builds a run's vocabularies, and fits the tables to them."""

import dataclasses
import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from mek.analysis.overlap import warn_unless_tables_fit
from mek.errors import MekWarning
from mek.lexicon.matching import Lexicon
from mek.runtime.features import Embedding, Features, spelling
from mek.runtime.passages import BREAK
from mek.runtime.token_features import Token, TokenFeatures, mark_terms, word_of
from mek.tasks.settings import Settings
from mek.text.vocabulary import Vocabulary
from mek.vectors import Table
from mek.vectors.alignment import RESERVED_ROWS, Alignment, Lookup, align, one_for_each
from mek.vectors.casing import table_keys
from mek.vectors.filling import Filling
from mek.vectors.narrowing import narrow_table

_MOST_UNEQUAL = 4
_WORDS_COMPARED = 5000


def build_features(
    texts: Sequence[Sequence[Token]],
    dev_texts: Sequence[Sequence[Token]],
    tables: list[Table],
    settings: Settings,
    base: Features | None = None,
    copies: Sequence[Sequence[Token]] = (),
    lexicon: Lexicon | None = None,
) -> tuple[Features, list[Alignment]]:
    """Gives ids to the training words, then the dev words, then the words of the recased `copies`.

    The last two groups get the table rows that prediction would give them. The alphabet has the
    characters of the training words and of the copies.

    With `base` features, every id stays, and every word starts from the rows that it had.
    """
    tokens = list(dict.fromkeys(itertools.chain(*texts)))
    seen = Vocabulary([*(base.vocabulary.words if base else ()), *map(word_of, tokens)])
    vocabulary = Vocabulary([*seen.words, *map(word_of, itertools.chain(*dev_texts, *copies))])
    tokens = list(dict.fromkeys(itertools.chain(tokens, *copies)))
    characters = (c for one in tokens for c in spelling(word_of(one), settings.max_word_length))
    alphabet = Vocabulary([*(base.alphabet.words if base else ()), *characters])
    if base:
        lookups, filling = [one.lookup for one in base.embeddings], base.filling
        token_features = base.token_features
    else:
        lookups, filling = _lookups(tables, seen.words, settings)
        columns = 0 if not tokens or isinstance(tokens[0], str) else len(tokens[0]) - 1
        token_features = TokenFeatures(settings.word_shapes, columns)

    random = np.random.default_rng(settings.seed)
    embeddings, alignments = [], []
    for index, lookup in enumerate(lookups):
        alignment = align(
            lookup,
            list(vocabulary),
            padded=True,
            reserved=Vocabulary.RESERVED,
            missing=settings.missing,
            random=random,
            random_range=settings.random_range,
            trained=len(seen),
        )
        if base:
            before = base.embeddings[index]
            alignment.rows[:RESERVED_ROWS] = before.rows[:RESERVED_ROWS]
            alignment.rows[RESERVED_ROWS:] = before.unseen_vectors(alignment.keys)
        alignments.append(alignment)
        embeddings.append(Embedding(lookup, alignment.rows, alignment.row_ids, alignment.keys))
    if lexicon := lexicon or token_features.lexicon:
        token_features = dataclasses.replace(token_features, lexicon=lexicon)
        tokens += itertools.chain(*map(mark_terms, texts, token_features.find_terms(texts)))
    token_features = token_features.extended(tokens)
    features = Features(
        vocabulary, alphabet, settings.max_word_length, embeddings, token_features, filling
    )
    return features, alignments


def measure_coverage(
    texts: Sequence[Sequence[Token]], features: Features, alignments: list[Alignment]
) -> list[dict[str, Any]]:
    """Returns the shares of the training tokens and distinct words that each table knows."""
    tokens = filter(BREAK.__ne__, map(word_of, itertools.chain(*texts)))
    ids, counts = np.unique(features.vocabulary.ids(tokens), return_counts=True)
    tables = [embedding.lookup.table for embedding in features.embeddings]
    known = [
        np.r_[np.zeros(RESERVED_ROWS, bool), table.knows(one.keys)][one.row_ids[ids]]
        for table, one in zip(tables, alignments, strict=True)
    ]
    words = list(features.vocabulary)
    warn_unless_tables_fit([words[id_] for id_ in ids], counts, known)
    return [
        {
            "name": table.name,
            "dim": table.dim,
            "tokens": float(np.average(found, weights=counts)),
            "words": float(found.mean()),
        }
        for table, found in zip(tables, known, strict=True)
    ]


def warn_of_unequal_scales(features: Features, alignments: list[Alignment]) -> None:
    """Compares the pretrained rows of the data's words, as the network will get them."""
    sizes = {}
    for embedding, one in zip(features.embeddings, alignments, strict=True):
        table, keys = embedding.lookup.table, one.keys[:_WORDS_COMPARED]
        if (rows := one.rows[RESERVED_ROWS:][: len(keys)][table.contains(keys)]).any():
            sizes[float(np.sqrt(np.square(rows).mean()))] = table.name
    if sizes and (ratio := max(sizes) / min(sizes)) > _MOST_UNEQUAL:
        warnings.warn(
            f"the values of {sizes[max(sizes)]} are {ratio:.0f} times those of "
            f"{sizes[min(sizes)]}, so a network will learn poorly from the two. Set "
            "--table_std=0.4 to scale them alike.",
            MekWarning,
            stacklevel=4,
        )


def _lookups(
    tables: list[Table], words: list[str], settings: Settings
) -> tuple[list[Lookup], Filling | None]:
    dims, cases, *scaling = (
        one_for_each(name, getattr(settings, name), len(tables))
        for name in ("table_dim", "case", "table_std", "equal_rows")
    )
    tables = [
        narrow_table(table, dim, table_keys(table, words, case)) if dim else table
        for table, dim, case in zip(tables, dims, cases, strict=True)
    ]
    lookups = list(map(Lookup.scaled, tables, cases, *scaling))
    filling = Filling.fit(lookups, words) if settings.missing == "predicted" and tables else None
    return filling.lookups() if filling else lookups, filling
