"""Chooses the tables to concatenate for some labelled data, without training a model."""

import dataclasses
import functools
import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mek.vectors
from mek.analysis import measures
from mek.analysis.cases import text_cases, word_cases
from mek.analysis.overlap import warn_unless_tables_fit
from mek.analysis.probe import Probe
from mek.errors import MekError, MekWarning
from mek.reporting import SILENT, Reporter
from mek.settings import setting
from mek.text.corpus import Corpus, read_corpus
from mek.text.task_table import find_task
from mek.vectors.table import Table

DEFAULT_MAX_TABLES = 3

_WORTH_A_TABLE = 0.002  # of the labels' variance
_TOO_CLOSE = 0.05  # of what the chosen tables explain; trained models often reverse a smaller lead
_NOTHING_NEW = 0.02
_KEPT_AT_EACH_SIZE = 6

Combination = tuple[int, ...]


@dataclass(frozen=True)
class Budget:
    """Limits on a choice of tables. Each is a flag of `mek vectors select` and `mek train`."""

    max_tables: int | None = setting(
        None, f"Most tables that mek may choose. Default: {DEFAULT_MAX_TABLES}."
    )
    max_dim: int | None = setting(None, "Most values that the chosen tables may give a word.")
    max_megabytes: float | None = setting(None, "Most room that they may take in a model folder.")

    def __post_init__(self) -> None:
        for name, limit in dataclasses.asdict(self).items():
            if limit is not None and not (isinstance(limit, int | float | np.number) and limit > 0):
                raise MekError(f"--{name} must be a number above 0. Received: {limit!r}.")

    def allows(self, tables: Sequence[Table]) -> bool:
        return (
            len(tables) <= (self.max_tables or DEFAULT_MAX_TABLES)
            and sum(table.dim for table in tables) <= (self.max_dim or math.inf)
            and sum(table.megabytes for table in tables) <= (self.max_megabytes or math.inf)
        )


def select_embeddings(
    sources: Sequence[Any],
    train: str | os.PathLike[str] | Corpus,
    *,
    max_tables: int | None = None,
    max_dim: int | None = None,
    max_megabytes: float | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """Ranks combinations of tables, and returns what `mek vectors select --json` prints.

    Its `"embeddings"` are the chosen `sources`, ready for `mek.train`.

    Args:
        sources: Anything that `mek.vectors.load` takes, one for each candidate.
        train: A labelled file, or what `mek.text.read_corpus` made of one.
        max_tables: Most tables in a combination; by default 3.
        max_dim: Most values that they may give a word.
        max_megabytes: Most room that they may take in a model folder.
    """
    if isinstance(sources, str | os.PathLike) or not sources:
        raise MekError(f"`sources` must be a list of tables to choose from. Received: {sources!r}")
    budget = Budget(max_tables, max_dim, max_megabytes)
    corpus = train if isinstance(train, Corpus) else read_corpus(train, role="train")
    if find_task(corpus.task).reader:
        raise MekError(
            f"mek chooses tables by how they tell words' tags or classes, which {corpus.task} "
            "lacks. Name the tables in --embeddings."
        )
    tables = [mek.vectors.load(source, reporter=reporter) for source in sources]
    with reporter.task("Weighing the tables"):
        cases, counts = word_cases(corpus)
        words = cases.names
        blocks = [measures.unit_rows(table, words) for table in tables]
        usable = _with_coverage(tables, blocks, corpus)
        known: list[Any] = [rows.any(axis=1) for rows in blocks]
        warn_unless_tables_fit(words, counts, known)
        errors = functools.cache(Probe(cases._replace(blocks=blocks)).errors)
        telling = [one for one in usable if (errors(()) - errors((one,))).sum() >= _WORTH_A_TABLE]
        if not corpus.has_tags:  # texts rank a classifier's tables better, but are fooled by noise
            errors = functools.cache(Probe(text_cases(corpus, words, blocks)).errors)

        def explained(combination: Combination) -> float:
            return float(1 - errors(combination).sum())

        def fits(combination: Combination) -> bool:
            return budget.allows([tables[index] for index in combination])

        if not (ranked := _search(telling, fits, explained) or _search(usable, fits, explained)):
            raise MekError("no table is small enough. Raise --max_dim or --max_megabytes.")
        chosen = ranked[0]
        described = []
        for index, (table, rows) in enumerate(zip(tables, blocks, strict=True)):
            others = tuple(one for one in chosen if one != index)
            with_it = tuple(sorted((*others, index)))
            facts = {
                "name": table.name,
                "dim": table.dim,
                "megabytes": table.megabytes,
                "words": float(known[index].mean()),
                "tokens": float(np.average(known[index], weights=counts)),
                "alone": explained((index,)) - explained(()),
                "adds": explained(with_it) - explained(others),
                "diversity": _diversity([blocks[one] for one in others], rows),
            }
            verdict = _verdict(facts, index in chosen, index in telling, fits(with_it))
            described.append(facts | {"verdict": verdict})
    if not set(chosen) & set(telling):
        message = f"{corpus.path}: no table says much about its labels, so the choice is a guess."
        warnings.warn(message, MekWarning, stacklevel=2)
    margin = max(_WORTH_A_TABLE, _TOO_CLOSE * (explained(chosen) - explained(())))
    return {
        "embeddings": [sources[index] for index in chosen],
        "tables": described,
        "without_tables": explained(()),
        "combinations": [
            {
                "tables": [tables[index].name for index in combination],
                "dim": sum(tables[index].dim for index in combination),
                "explained": explained(combination),
                "is_tied": _is_tied(errors(combination) - errors(chosen), margin),
            }
            for combination in ranked
        ],
    }


def _with_coverage(tables: list[Table], blocks: list[np.ndarray], corpus: Corpus) -> list[int]:
    advice = "Check that the vectors are for its language."
    if not (usable := [index for index, rows in enumerate(blocks) if rows.any()]):
        raise MekError(f"no table has a vector for any word of {corpus.path}. {advice}")
    for index, table in enumerate(tables):
        if index not in usable:
            message = f"{table.name} has a vector for none of the words of {corpus.path}. {advice}"
            warnings.warn(message, MekWarning, stacklevel=3)
    return usable


def _search(
    usable: list[int],
    fits: Callable[[Combination], bool],
    explained: Callable[[Combination], float],
) -> list[Combination]:
    """Grows the best combinations a table at a time, and returns all that it tried, best first."""

    def rank(combination: Combination) -> tuple[float, Combination]:
        return -round(explained(combination) - _WORTH_A_TABLE * len(combination), 4), combination

    tried: list[Combination] = []
    best: list[Combination] = [()]
    while best:
        grown = {tuple(sorted((*one, new))) for one in best for new in usable if new not in one}
        ranked = sorted(filter(fits, grown), key=rank)
        tried += ranked
        best = ranked[:_KEPT_AT_EACH_SIZE]
    return sorted(tried, key=rank)


def _is_tied(excess: np.ndarray, margin: float) -> bool:
    """Tells whether the cases' excess errors add up to no more than chance, or the margin."""
    standard_error = excess.std() * math.sqrt(len(excess))
    return bool(excess.sum() <= max(2 * standard_error, margin))


def _diversity(others: list[np.ndarray], rows: np.ndarray) -> float | None:
    if not others:
        return None
    shared = measures.shared_rows([np.hstack(others), rows])
    if len(shared[0]) < measures.LEAST_WORDS:
        return None
    return measures.MEASURES[measures.DEFAULT_MEASURE](*shared)


def _verdict(facts: dict[str, Any], is_chosen: bool, is_telling: bool, would_fit: bool) -> str:
    if is_chosen:
        return "chosen"
    if not facts["words"]:
        return "covers no word"
    if not is_telling:
        return "says nothing about the labels"
    if facts["adds"] >= _WORTH_A_TABLE and not would_fit:
        return "would help, but is over the limits"
    is_a_copy = facts["diversity"] is not None and facts["diversity"] < _NOTHING_NEW
    return "holds nothing new" if is_a_copy else "adds too little"
