"""Plots of the spread over seeds, and of gains with their intervals."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.catalog import DATA_SETS, TITLES
from experiments.reports.scores import PUBLISHED, label

_COLOURS = {PUBLISHED: "0.5", "paper recipe": "#d55e00", "recipe": "#0072b2"}
_INCHES_A_ROW = 0.27


def plot_seeds(scores: pd.DataFrame) -> Figure:
    """Draws a panel for each data set: a dot for each of our runs, and the paper's mean and std."""
    groups = list(scores.groupby("data", sort=False))
    heights = [len(group) + 3 for _, group in groups]
    figure, panels = pyplot.subplots(
        len(groups),
        figsize=(9, _INCHES_A_ROW * sum(heights)),
        height_ratios=[height - 2 for height in heights],
        layout="constrained",
        squeeze=False,
    )
    for axes, (data, group) in zip(panels.flat, groups, strict=True):
        for at, (row, colour) in enumerate(zip(group.itertuples(), _colours(group), strict=True)):
            axes.errorbar(row.mean, at, xerr=np.nan_to_num(row.std), fmt="|", color=colour, ms=11)
            axes.plot(row.scores, [at] * len(row.scores), "o", color=colour, alpha=0.55, ms=5)
        _label_rows(axes, [label(tables) for tables in group["tables"]], group["setup"])
        metric = "F1" if DATA_SETS[data].metric == "f1" else "accuracy"
        axes.set_title(f"{TITLES[data]}: test {metric}, mean ± std", loc="left", fontsize=10)
    return figure


def plot_gains(gains: pd.DataFrame) -> Figure:
    """Draws each gain with its 95% interval. A hollow dot has too few runs, or no std, for one."""
    figure, axes = pyplot.subplots(
        figsize=(9, _INCHES_A_ROW * (len(gains) + 3)), layout="constrained"
    )
    for at, (row, colour) in enumerate(zip(gains.itertuples(), _colours(gains), strict=True)):
        axes.plot([row.low, row.high], [at, at], color=colour)
        axes.plot(row.gain, at, "o", color=colour, mfc="white" if np.isnan(row.p) else colour)
    axes.axvline(0, color="black", linewidth=0.8)
    names = [f"{TITLES[row.data]}: {label(row.tables)}" for row in gains.itertuples()]
    _label_rows(axes, names, gains["setup"])
    axes.set_xlabel("gain in points, with its 95% interval")
    return figure


def plot_predictors(gains: pd.DataFrame, measures: pd.DataFrame) -> Figure:
    """Draws each pair's gain against each measure of its second table, if that was measured.

    `measures` is indexed by "published" or "mek", and then by the table's label.
    """
    figure, panels = pyplot.subplots(
        1, len(measures.columns), figsize=(9, 3.8), sharey=True, layout="constrained", squeeze=False
    )
    for axes, measure in zip(panels.flat, measures, strict=True):
        for row, colour in zip(gains.itertuples(), _colours(gains), strict=True):
            name = label(row.tables[1:])
            at = measures[measure].get((row.setup.partition(",")[0], name))
            if at is None:
                continue
            axes.plot([at, at], [row.low, row.high], color=colour, alpha=0.4)
            axes.plot(at, row.gain, "o", color=colour, label=row.setup)
            axes.annotate(
                name, (at, row.gain), (0, 6), textcoords="offset points", ha="center", size=8
            )
        axes.axhline(0, color="black", linewidth=0.8)
        axes.margins(x=0.2)
        axes.set_xlabel(f"{measure}, %")
    dots = {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    figure.legend(dots.values(), dots, loc="outside upper center", ncols=len(dots), frameon=False)
    panels[0, 0].set_ylabel("gain in F1, with its 95% interval")
    return figure


def _colours(rows: pd.DataFrame) -> list[str]:
    return [next(_COLOURS[kind] for kind in _COLOURS if kind in setup) for setup in rows["setup"]]


def _label_rows(axes: Axes, names: list[str], setups: pd.Series) -> None:
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_ylim(len(names) - 0.4, -0.6)
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(names)), list(setups), fontsize=8, color="0.35")
    right.tick_params(length=0)
    axes.grid(axis="x", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    right.spines["right"].set_visible(False)
