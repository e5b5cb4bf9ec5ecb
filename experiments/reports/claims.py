"""Gives a verdict on each of the paper's claims. Each is that one model beats another."""

import pandas as pd

from experiments.catalog import TITLES
from experiments.reports.scores import best_gains, gain_over
from experiments.sweeps.embeddings import split_name

CONCATENATION = "Tables together beat the best one alone"
# For each ablation of the second table, the claim that the whole table beats it.
_BEATEN = {
    "random": "The gain is not from more parameters",
    "complement": "The gain is not from more coverage",
}
_MATCHED = "Another view of the same words brings a gain"


def of_table_3(scores: pd.DataFrame) -> pd.DataFrame:
    return _with_verdicts(best_gains(scores).assign(claim=CONCATENATION))


def of_table_4(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, group in scores.groupby(["data", "setup"], sort=False):
        by_tables = {row["tables"]: row for _, row in group.iterrows()}
        for (first, *rest), ablated in by_tables.items():
            kind, second = split_name(rest[0]) if rest else ("", "")
            if kind == "matched" and (first,) in by_tables:
                rows.append(gain_over(by_tables[first,], ablated) | {"claim": _MATCHED})
            elif kind in _BEATEN and (first, second) in by_tables:
                rows.append(gain_over(ablated, by_tables[first, second]) | {"claim": _BEATEN[kind]})
    return _with_verdicts(pd.DataFrame(rows))


def verdict(low: float, high: float) -> str:
    """Takes the ends of a gain's interval, which are NaN if it has none."""
    if pd.isna(low):
        return "cannot be tested"
    return "holds" if low > 0 else "does not hold" if high <= 0 else "within noise"


def _with_verdicts(gains: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each claim and data set, and a column for each set-up."""
    cells = [
        f"{verdict(row.low, row.high)}: {row.gain:+.2f}"
        + ("" if pd.isna(row.low) else f" ({row.low:+.2f} to {row.high:+.2f})")
        for row in gains.itertuples()
    ]
    setups = gains["setup"].str.removesuffix(", sampled data")
    table = gains.assign(cell=cells, data=gains["data"].map(TITLES), setup=setups)
    rows = ["claim", "data"]
    return table.pivot_table("cell", rows, "setup", aggfunc="first", fill_value="", sort=False)
