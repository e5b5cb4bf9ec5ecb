"""Turns the records of `experiments.zoo` into tables and a plot."""

import json
from pathlib import Path

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from experiments.published_contextual import ZOO
from experiments.reports.trials import records_of, trial_scores
from experiments.studies import Trial
from experiments.zoo import RECORDS, STUDIES
from experiments.zoo_baselines import BASELINES

_COMPARED = [trial for name, study in STUDIES.items() if name != "mixing" for trial in study]


def comparison(split: str = "test", folder: Path = RECORDS) -> pd.DataFrame:
    return trial_scores(_COMPARED, split, folder)


def in_company(scores: pd.DataFrame) -> pd.DataFrame:
    """Puts the trivial rules' test scores before a comparison, and the published ones after."""
    rules = json.loads(BASELINES.read_bytes())["tasks"]
    trivial = pd.Series(
        {one.row: 100 * rules[one.data]["score"] for one in _COMPARED}, name="Trivial"
    )
    published = pd.DataFrame.from_dict(ZOO, orient="index")[["Baseline", "+ CoVe", "+ ELMo"]]
    return pd.concat([trivial, scores, published.add_prefix("Published: ")], axis=1)


def details(trials: list[Trial], folder: Path = RECORDS) -> pd.DataFrame:
    """Returns every test score that the trials' records have, and what the runs cost."""
    rows = {}
    for trial in trials:
        for record in records_of(trial, folder):
            scores = pd.json_normalize(record["scores"]["test"]).drop(columns="examples").iloc[0]
            cost = {"minutes": record["cpu_seconds"] / 60, "GB": record["peak_megabytes"] / 1000}
            rows[trial.column] = {**(100 * scores), **cost}
    return pd.DataFrame(rows)


def plot_comparison(scores: pd.DataFrame) -> Figure:
    """Draws each column's gain over the first."""
    gains = scores.iloc[:, 1:].sub(scores.iloc[:, 0], axis=0)
    figure, axes = pyplot.subplots(figsize=(8, 3.2), layout="constrained")
    gains.plot.bar(ax=axes, rot=0, ylabel=f"Points over {scores.columns[0].lower()}")
    axes.axhline(0, color="black", linewidth=0.8)
    return figure
