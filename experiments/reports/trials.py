"""Finds the records of a study's trials, and lays their scores out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from experiments.studies import Trial
from experiments.sweeps.embeddings import short_name
from experiments.sweeps.records import Record, read_records


def trial_scores(trials: Iterable[Trial], split: str, folder: Path) -> pd.DataFrame:
    """Returns each trial's mean score over its seeds, and NaN for one that has no record."""
    rows: dict[str, dict[str, float]] = {}
    for trial in trials:
        found = [one["scores"][split][one["metric"]] for one in records_of(trial, folder)]
        rows.setdefault(trial.row, {})[trial.column] = 100 * pd.Series(found, dtype=float).mean()
    return pd.DataFrame.from_dict(rows, orient="index")


def records_of(trial: Trial, folder: Path) -> Iterator[Record]:
    wanted = (trial.data, list(map(short_name, trial.embeddings)), trial.recipe, trial.overrides)
    for record in read_records(folder):
        if tuple(record[name] for name in ("data", "embeddings", "recipe", "overrides")) == wanted:
            yield record
