"""A sweep's names for tables: whatever `mek train` takes, with an ablation in front if need be."""

from collections.abc import Sequence
from pathlib import Path

import mek.analysis
import mek.vectors
from mek.contextual import transformer_files
from mek.encoders.sources import is_contextual
from mek.errors import MekError
from mek.reporting import Reporter
from mek.vectors import Table, hub

ABLATIONS = ("random", "complement", "matched")
_HUB_PREFIXES = (hub.PREFIX, transformer_files.PREFIX)


def split_name(name: str) -> tuple[str, str]:
    """Returns the ablation, or "" for none, and the source."""
    kind, _, source = name.partition(":")
    return (kind, source) if kind in ABLATIONS else ("", name)


def short_name(name: str) -> str:
    """Leaves out the folders of a path, which differ from machine to machine."""
    kind, source = split_name(name)
    prefix, place = _split_prefix(source)
    is_hub_model = prefix in _HUB_PREFIXES and not Path(place).expanduser().exists()
    return f"{kind}:" * bool(kind) + prefix + (place if is_hub_model else Path(place).name)


def resolve(name: str) -> str:
    """Gives a file its whole path, since a Ray node works in another folder."""
    kind, source = split_name(name.strip())
    prefix, place = _split_prefix(source)
    path = Path(place).expanduser()
    whole = str(path.absolute()) if place and path.exists() else place
    return f"{kind}:" * bool(kind) + prefix + whole


def _split_prefix(source: str) -> tuple[str, str]:
    has_prefix = is_contextual(source) or source.startswith(hub.PREFIX)
    prefix = f"{source.partition(':')[0]}:" * has_prefix
    return prefix, source.removeprefix(prefix)


def check_order(names: Sequence[str]) -> None:
    if split_name(names[0])[0] in ("complement", "matched"):
        raise MekError(f"{names[0]} is taken against the tables before it. Name one first.")


def load_tables(
    names: Sequence[str], task: str, recipe: str, seed: int, reporter: Reporter
) -> list[Table | str]:
    """Contextual sources stay names, and come last."""
    # The paper compares spellings exactly. The fast recipe finds `Rome` under `rome`, so there a
    # table has a word whenever the model would find it.
    case = "exact" if recipe == "paper" else "auto"
    tables: list[Table] = []
    for kind, source in (split_name(name) for name in names if not is_contextual(name)):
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
    return [*tables, *filter(is_contextual, names)]
