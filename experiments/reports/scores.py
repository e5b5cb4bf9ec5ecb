"""Turns records into tables of scores and gains, with the paper's beside them."""

import dataclasses
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments import published
from experiments.catalog import TITLES
from experiments.sweeps.embeddings import short_name, split_name
from experiments.sweeps.plans import Cell
from experiments.sweeps.records import RESULTS, Record, read_records
from mek.analysis import Summary, compare_scores
from mek.tasks.settings import Settings

PUBLISHED = "published"

_COLUMNS = ["data", "setup", "tables", "mean", "std", "min", "max", "runs", "scores"]


def our_scores(cells: Iterable[Cell], folder: Path = RESULTS) -> pd.DataFrame:
    """Returns a row for each of the cells that has records, and for each set-up it has them in.

    Runs are pooled only if they differ in nothing but the seed.
    """
    order = {(data, tuple(map(short_name, names))): None for data, names in cells}
    pooled: dict[tuple, list[float]] = {}
    records = sorted(read_records(folder), key=lambda record: (_setup(record), record["seed"]))
    for data, names in order:
        for record in records:
            if (record["data"], tuple(record["embeddings"])) == (data, names):
                score = 100 * record["scores"]["test"][record["metric"]]
                pooled.setdefault((data, _setup(record), names, _inputs(record)), []).append(score)
    rows: list[tuple] = []
    for (data, setup, names, _), scores in pooled.items():
        runs = Summary.of(scores)
        rows.append(
            (data, setup, names, runs.mean, runs.std, min(scores), max(scores), runs.runs, scores)
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def with_company(scores: pd.DataFrame) -> pd.DataFrame:
    """Drops each row that is the only one of its set-up, and so compares with nothing."""
    return scores[scores.duplicated(["data", "setup"], keep=False)]


def published_scores(table: dict[str, list[published.Row]]) -> pd.DataFrame:
    rows: list[tuple] = [
        (data, PUBLISHED, row.embeddings, row.mean, row.std, row.min, row.max, published.RUNS, [])
        for data in table
        for row in table[data]
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def beside(*frames: pd.DataFrame) -> pd.DataFrame:
    """Joins tables, so that the rows of one data set, and then of one set-up, are together."""
    joined = pd.concat([frame for frame in frames if len(frame)], ignore_index=True)
    joined = joined.sort_values("setup", key=lambda setups: setups.map(_rank), kind="stable")
    return joined.sort_values(
        "data", key=lambda names: names.map(list(TITLES).index), kind="stable"
    )


def _rank(setup: str) -> tuple[bool, bool, str]:
    """The paper's own figures come first, and then those of its recipe."""
    return setup != PUBLISHED, "paper recipe" not in setup, setup


def best_gains(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 3: the best combination against the best single table, both chosen by test score."""
    rows = []
    for _, group in scores.groupby(["data", "setup"], sort=False):
        is_single = group["tables"].map(len) == 1
        if is_single.any() and not is_single.all():
            best = (
                part.loc[part["mean"].idxmax()] for part in (group[is_single], group[~is_single])
            )
            rows.append(gain_over(*best))
    return pd.DataFrame(rows)


def gains_over(scores: pd.DataFrame, position: int = 0) -> pd.DataFrame:
    """Tables 4 and 5: each combination against one of its tables, alone and not ablated."""
    rows = []
    for _, group in scores.groupby(["data", "setup"], sort=False):
        by_tables = {row["tables"]: row for _, row in group.iterrows()}
        for tables, row in by_tables.items():
            if len(tables) > 1 and (alone := split_name(tables[position])[1:]) in by_tables:
                rows.append(gain_over(by_tables[alone], row))
    return pd.DataFrame(rows)


def gain_over(baseline: pd.Series, other: pd.Series) -> dict[str, Any]:
    sides = [Summary(row["mean"], row["std"], row["runs"]) for row in (baseline, other)]
    gain = sides[1].mean - sides[0].mean
    tested = compare_scores(sides[0], sides[1]) if all(side.std >= 0 for side in sides) else None
    return {
        **other[["data", "setup", "tables"]],
        "against": baseline["tables"],
        "single": sides[0].mean,
        "combined": sides[1].mean,
        "gain": gain,
        "relative %": 100 * gain / sides[0].mean,
        "low": tested.low if tested else math.nan,
        "high": tested.high if tested else math.nan,
        "p": tested.p_value if tested else math.nan,
        "runs": min(side.runs for side in sides),
    }


def for_reading(frame: pd.DataFrame) -> pd.DataFrame:
    """Gives a table its titles, and rounds it. What cannot be computed is left blank."""
    if frame.empty:
        return frame
    shown = frame.drop(columns="scores", errors="ignore").assign(data=frame["data"].map(TITLES))
    for column in shown:
        if column in ("tables", "against"):
            shown[column] = shown[column].map(label)
        elif shown[column].dtype == float:
            form = "{:.3f}" if column == "p" else "{:.2f}"
            shown[column] = shown[column].map(form.format, na_action="ignore").fillna("")
    return shown.set_index(["data", "setup", "tables"])


def label(tables: Sequence[str]) -> str:
    """Names tables shortly: `glove.6B.100d.txt` is `glove`."""
    parts = ((kind, source.partition(".")[0]) for kind, source in map(split_name, tables))
    return " + ".join(f"{kind} {source}".strip() for kind, source in parts)


def _inputs(record: Record) -> str:
    """A recipe may change between commits, so the settings count as well as its name.

    A record that is older than a setting ran with that setting's default.
    """
    defaults = dataclasses.asdict(Settings())
    files = [file["sha256"] for file in record["files"].values()]
    settings = defaults | record["settings"] | {"seed": 0}
    return json.dumps([record["vectors_sha256"], files, settings], sort_keys=True)


def _setup(record: Record) -> str:
    changes = [f"{name}={value}" for name, value in sorted(record["overrides"].items())]
    sample = ["sampled data"] * ("sample" in record["files"]["train"]["name"])
    return ", ".join([f"mek, {record['recipe']} recipe", *changes, *sample])
