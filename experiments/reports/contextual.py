"""Turns the records of `experiments.contextual` into tables and plots."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from experiments.contextual import RECORDS, STUDIES, Trial
from experiments.sweeps.embeddings import short_name
from experiments.sweeps.records import Record, read_records


def study_scores(*studies: str, split: str = "test", folder: Path = RECORDS) -> pd.DataFrame:
    """Returns each trial's mean score over its seeds, and NaN for one that has no record."""
    trials = [trial for study in studies for trial in STUDIES[study]]
    rows: dict[str, dict[str, float]] = {trial.row: {} for trial in trials}
    for trial in trials:
        found = [one["scores"][split][one["metric"]] for one in _records_of(trial, folder)]
        rows[trial.row][trial.column] = 100 * pd.Series(found, dtype=float).mean()
    return pd.DataFrame.from_dict(rows, orient="index")


def mix_shares(*studies: str, folder: Path = RECORDS) -> dict[str, list[float]]:
    """Returns the layers' shares in each mix of several layers."""
    return {
        f"{trial.row}, {trial.column} ({mix['placement']})": mix["shares"]
        for study in studies
        for trial in STUDIES[study]
        for record in _records_of(trial, folder)
        for mix in record.get("mixes", ())
        if len(mix["shares"]) > 1
    }


def published_table(rows: dict[str, Any], columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(columns))


def plot_mixes(shares: dict[str, list[float]]) -> Figure:
    """Draws a heat map of mixes that have equally many layers."""
    table = pd.DataFrame(shares).T
    size = (4 + 0.5 * table.shape[1], 0.9 + 0.3 * len(table))
    figure, axes = pyplot.subplots(figsize=size, layout="constrained")
    darkest = table.max(axis=None)
    axes.imshow(table, cmap="Blues", vmin=0, vmax=darkest, aspect="auto")
    for row, own in enumerate(shares.values()):
        for layer, share in enumerate(own):
            colour = "white" if share > 0.6 * darkest else "black"
            axes.text(layer, row, f"{share:.2f}", ha="center", va="center", color=colour, size=8)
    axes.set(xticks=table.columns, xlabel="Layer")
    axes.set_yticks(range(len(table)), table.index, fontsize=9)
    return figure


def _records_of(trial: Trial, folder: Path) -> Iterator[Record]:
    wanted = (trial.data, list(map(short_name, trial.embeddings)), trial.recipe, trial.overrides)
    for record in read_records(folder):
        if tuple(record[name] for name in ("data", "embeddings", "recipe", "overrides")) == wanted:
            yield record
