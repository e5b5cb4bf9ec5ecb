"""Which runs a sweep holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from experiments import published
from experiments.catalog import DATA_SETS
from experiments.stand_ins import CRAWL, EXPLOSION, GLOVE, GOOGLE_NEWS
from experiments.sweeps.embeddings import ABLATIONS, short_name
from mek.reporting import SILENT, Reporter

TABLES = ("1", "4", "5")

Cell = tuple[str, tuple[str, ...]]  # a data set, and the embeddings to train it with


@dataclass(frozen=True)
class Run:
    data: str
    embeddings: Sequence[str]
    recipe: str
    seed: int
    overrides: Mapping[str, Any] = field(default_factory=dict)
    dev_only: bool = False

    def files(self, data_dir: Path, reporter: Reporter = SILENT) -> dict[str, Path]:
        data_set = DATA_SETS[self.data]
        splits = [split for split in data_set.splits if split != "test" or not self.dev_only]
        return {split: data_set.file(split, data_dir, reporter) for split in splits}

    def __str__(self) -> str:
        tables = " + ".join(map(short_name, self.embeddings))
        return f"{self.data} with {tables}, {self.recipe} recipe, seed {self.seed}"


def table_cells(table: str, stand_ins: bool, recipe: str = "paper") -> list[Cell]:
    """Returns the rows of one of the paper's tables."""
    if stand_ins:
        return _stand_in_cells(table, recipe)
    rows = {
        "1": published.TABLE_1,
        "4": published.TABLE_4,
        "5": {"conll2003": [partner.row for partner in published.TABLE_5.values()]},
    }[table]
    return [(data, row.embeddings) for data in rows for row in rows[data]]


def every_cell(table: str) -> list[Cell]:
    """Returns a table's rows with the paper's vectors, and then with the stand-ins."""
    with_stand_ins = (cell for one in ("paper", "fast") for cell in _stand_in_cells(table, one))
    return list(dict.fromkeys([*table_cells(table, stand_ins=False), *with_stand_ins]))


def _stand_in_cells(table: str, recipe: str) -> list[Cell]:
    """The paper's recipe scales no table, and explosion's values are five times GloVe's."""
    is_scaled = recipe != "paper"
    first, second = str(GLOVE), str(EXPLOSION if is_scaled else CRAWL)
    if table == "1":
        sets = [(first, second), (first,), (second,)]
        return [(data, one) for data in published.TABLE_1 if data != "ontonotes" for one in sets]
    if table == "4":
        sets = [(first,), *((first, f"{kind}:{second}") for kind in ABLATIONS), (first, second)]
        return [(data, one) for data in published.TABLE_4 for one in sets]
    others = (EXPLOSION, CRAWL, GOOGLE_NEWS) if is_scaled else (CRAWL,)
    return [("conll2003", (first, str(other))) for other in others]


def plan(
    cells: Iterable[Cell],
    recipe: str,
    seeds: int,
    overrides: Mapping[str, Any],
    dev_only: bool = False,
) -> list[Run]:
    """Orders the runs seed by seed, so that an unfinished sweep has something for every cell."""
    distinct = list(dict.fromkeys(cells))
    return [
        Run(*cell, recipe, seed, overrides, dev_only)
        for seed in range(1, seeds + 1)
        for cell in distinct
    ]
