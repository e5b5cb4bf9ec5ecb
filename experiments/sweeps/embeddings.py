"""A sweep's names for tables: whatever `mek train` takes, with an ablation in front if need be."""

from collections.abc import Sequence
from pathlib import Path

import mek.analysis
import mek.vectors
from mek.errors import MekError
from mek.reporting import Reporter
from mek.vectors import Table

ABLATIONS = ("random", "complement", "matched")


def split_name(name: str) -> tuple[str, str]:
    """Returns the ablation, or "" for none, and the source."""
    kind, _, source = name.partition(":")
    return (kind, source) if kind in ABLATIONS else ("", name)


def short_name(name: str) -> str:
    """Leaves out the folders of a path, which differ from machine to machine."""
    kind, source = split_name(name)
    is_hub_model = source.startswith("hf:") and not Path(source[3:]).expanduser().exists()
    return f"{kind}:" * bool(kind) + (source if is_hub_model else Path(source).name)


def resolve(name: str) -> str:
    """Gives a file its whole path, since a Ray node works in another folder."""
    kind, source = split_name(name.strip())
    path = Path(source).expanduser()
    return f"{kind}:" * bool(kind) + (str(path.absolute()) if source and path.exists() else source)


def check_order(names: Sequence[str]) -> None:
    if split_name(names[0])[0] in ("complement", "matched"):
        raise MekError(f"{names[0]} is taken against the tables before it. Name one first.")


def load_tables(
    names: Sequence[str], task: str, recipe: str, seed: int, reporter: Reporter
) -> list[Table]:
    # The paper compares spellings exactly. The fast recipe finds `Rome` under `rome`, so there a
    # table has a word whenever the model would find it.
    case = "exact" if recipe == "paper" else "auto"
    tables: list[Table] = []
    for kind, source in map(split_name, names):
        table = mek.vectors.load(source, reporter=reporter)
        if kind == "random":
            table = mek.analysis.randomized(
                table, seed=seed, limit=0.1 if task == "tagger" else 0.25
            )
        elif kind == "complement":
            table = mek.analysis.complement(table, *tables, case=case)
        elif kind == "matched":
            table = mek.analysis.matched(table, tables[0], case=case)
        tables.append(table)
    return tables
