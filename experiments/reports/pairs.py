"""Sets the measures of diversity, and `select`'s choices, against trained models."""

import json
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

from experiments.catalog import TITLES
from experiments.pairs import EVIDENCE, RECORDS
from experiments.sweeps.records import read_records
from mek.analysis.measures import MEASURES

PREDICTORS = [*MEASURES, "select's estimate"]
SPLITS = ["dev", "test"]


def trained_scores() -> pd.DataFrame:
    """Returns the mean dev and test score, and CPU time, by task and tables."""
    return _runs().mean()


def seed_noise() -> pd.DataFrame:
    """Sets the standard error of an option's mean against the spread of the options' means."""
    runs = _runs()[SPLITS]
    errors = (runs.var() / runs.count()).groupby("data").mean() ** 0.5
    spreads = runs.mean().groupby("data").std()
    table = pd.concat({"standard error": errors, "spread of options": spreads}, axis=1)
    return table.rename(index=TITLES)


def ties() -> pd.DataFrame:
    """How far behind `select`'s choice the options trained, by whether it called them tied."""
    scores, rows = trained_scores()[SPLITS], []
    for data, evidence in _evidence().items():
        chosen = scores.loc[data, _join(evidence["chosen"])]
        for one in evidence["combinations"][1:]:
            gaps = chosen - scores.loc[data, _join(one["tables"])]
            called = "tied" if one["is_tied"] else "behind"
            rows.append({"data": TITLES[data], "called": called, **gaps})
    return (
        pd.DataFrame(rows)
        .groupby(["data", "called"], sort=False)
        .agg(
            options=("dev", "size"),
            behind_on_dev=("dev", "mean"),
            behind_on_test=("test", "mean"),
            ahead_on_test=("test", lambda gaps: (gaps < 0).sum()),
        )
    )


def _runs() -> Any:
    rows = [
        {
            "data": record["data"],
            "tables": _join(record["embeddings"]),
            "cpu_seconds": record["cpu_seconds"],
            **{split: 100 * record["scores"][split][record["metric"]] for split in SPLITS},
        }
        for record in read_records(RECORDS)
    ]
    return pd.DataFrame(rows).groupby(["data", "tables"])


def pair_gains() -> pd.DataFrame:
    """Returns each pair's gain over its better table, and what each predictor says of the other."""
    scores, rows = trained_scores(), []
    for data, evidence in _evidence().items():
        own = scores.loc[data]
        explained = _explained(evidence)
        for pair in evidence["pairs"]:
            first, second = (_join([name]) for name in pair["tables"])
            if (own.dev[first], first) < (own.dev[second], second):
                continue
            both = _join(pair["tables"])
            gains = {
                split: own[split][both] - own[split][[first, second]].max() for split in SPLITS
            }
            estimate = explained[both] - max(explained[first], explained[second])
            rows.append(pair | gains | {"data": data, "tables": both, PREDICTORS[-1]: estimate})
    return pd.DataFrame(rows)


def correlations(gains: pd.DataFrame, split: str) -> pd.DataFrame:
    """Spearman's correlation with the gain: within each task, and of all tasks' ranks pooled."""
    ranks = gains.groupby("data")[[split, *PREDICTORS]].rank()
    parts = {TITLES[data]: part for data, part in ranks.groupby(gains["data"], sort=False)}
    table = pd.DataFrame({name: part.corr()[split][PREDICTORS] for name, part in parts.items()})
    pooled = [stats.pearsonr(ranks[name], ranks[split]) for name in PREDICTORS]
    return table.assign(all=[one.statistic for one in pooled], p=[one.pvalue for one in pooled])


def choices() -> pd.DataFrame:
    """How well `select` ranks the trained combinations, and how far its choice is behind."""
    scores, rows = trained_scores(), {}
    for data, evidence in _evidence().items():
        own = scores.loc[data]
        chosen, best_on_dev = own.loc[_join(evidence["chosen"])], own.loc[own.dev.idxmax()]
        estimates = pd.Series(_explained(evidence))
        rows[TITLES[data]] = {
            "chosen": chosen.name,
            "rank correlation, dev": estimates.corr(own.dev, "spearman"),
            "rank correlation, test": estimates.corr(own.test, "spearman"),
            "behind the best, dev": own.dev.max() - chosen.dev,
            "behind the best, test": own.test.max() - chosen.test,
            "behind dev's best, test": best_on_dev.test - chosen.test,
            "CPU seconds": evidence["cpu_seconds"],
            "one run's": chosen.cpu_seconds,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def plot_heat_maps() -> Figure:
    """Draws each measure for each pair of tables, as a mean over the tasks."""
    pairs = pd.DataFrame([pair for task in _evidence().values() for pair in task["pairs"]])
    first, second = ([_join([names[side]]) for names in pairs["tables"]] for side in range(2))
    figure, panels = pyplot.subplots(1, len(MEASURES), figsize=(12, 4), layout="constrained")
    for axes, measure in zip(panels, MEASURES, strict=True):
        grid = pd.crosstab(first, second, pairs[measure], aggfunc="mean").fillna(0)
        axes.imshow(grid, cmap="Blues", vmin=0, vmax=1)
        for (row, column), value in np.ndenumerate(grid):
            colour = "white" if value > 0.55 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(grid)), grid.columns, rotation=30, ha="right")
        axes.set_yticks(range(len(grid)), grid.index)
        axes.set(title=measure, xlabel="second table", ylabel="first table")
    return figure


def plot_predictors(gains: pd.DataFrame) -> Figure:
    figure, panels = pyplot.subplots(
        1, len(PREDICTORS), figsize=(12, 3.2), sharey=True, layout="constrained"
    )
    for axes, name in zip(panels, PREDICTORS, strict=True):
        for (data, part), marker in zip(gains.groupby("data", sort=False), "os^x", strict=False):
            axes.plot(part[name], part["dev"], marker, ms=5, label=TITLES[data])
        axes.set_xlabel(name)
    panels[0].set_ylabel("gain on dev, in points")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _evidence() -> dict[str, Any]:
    return json.loads(EVIDENCE.read_bytes())["tasks"]


def _explained(evidence: dict[str, Any]) -> dict[str, float]:
    return {_join(one["tables"]): one["explained"] for one in evidence["combinations"]}


def _join(names: list[str]) -> str:
    return " + ".join(sorted(name.rpartition("/")[2].partition(".")[0] for name in names))
