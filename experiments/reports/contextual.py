"""Turns the records of `experiments.contextual` into tables and plots."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from experiments.contextual import GLOVE, RECORDS, STUDIES
from experiments.reports.scores import our_scores
from experiments.reports.trials import records_of, trial_scores


def study_scores(*studies: str, split: str = "test", folder: Path = RECORDS) -> pd.DataFrame:
    return trial_scores([trial for study in studies for trial in STUDIES[study]], split, folder)


def static_f1(*embeddings: str) -> float:
    """Returns the mean CoNLL-2003 test F1 of the fast recipe on some static tables."""
    scores = our_scores([("conll2003", embeddings)])
    return scores[scores["setup"] == "mek, fast recipe"]["mean"].item()


def share_scores() -> pd.DataFrame:
    """Returns CoNLL-2003 test F1 by the share of the training data, up to all of it."""
    scores = study_scores("shares")
    scores.loc["100%"] = [static_f1(GLOVE), study_scores("taggers")["+ ELMo"].item()]
    return scores


def mix_shares(*studies: str, folder: Path = RECORDS) -> dict[str, list[float]]:
    """Returns the layers' shares in each mix of several layers."""
    return {
        f"{trial.row}, {trial.column} ({mix['placement']})": mix["shares"]
        for study in studies
        for trial in STUDIES[study]
        for record in records_of(trial, folder)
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


def plot_probes(encoders: list[dict[str, Any]]) -> Figure:
    """Draws each probe's accuracy against the layer, from `experiments.probes`."""
    figure, panels = pyplot.subplots(1, 2, figsize=(8, 3), layout="constrained")
    titles = {"tags": "Parts of speech", "senses": "Word senses"}
    for axes, (probe, title) in zip(panels, titles.items(), strict=True):
        for encoder in encoders:
            kind = encoder["name"].partition(":")[0]
            layers, scores = zip(*enumerate(encoder[probe], int(kind == "cove")), strict=True)
            axes.plot(layers, [100 * score for score in scores], "o-", label=kind)
        axes.set(title=title, xlabel="Layer", ylabel="Accuracy")
    panels[0].legend()
    return figure
