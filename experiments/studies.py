"""A study is a list of trials: runs that each fill one cell of a table."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from experiments import sweep


class Trial(NamedTuple):
    """One cell of a study's table."""

    row: str
    column: str
    data: str
    embeddings: tuple[str, ...]
    overrides: Mapping[str, Any]
    recipe: str = "fast"
    dev_only: bool = False

    def flags(self) -> list[str]:
        chosen = {"data": self.data, "embeddings": self.embeddings, **self.overrides}
        chosen |= {"recipe": self.recipe, "dev_only": self.dev_only}
        return [f"--{name}={_as_flag(value)}" for name, value in chosen.items()]


def _as_flag(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def run_studies(
    studies: Mapping[str, Sequence[Trial]], records: Path, arguments: Sequence[str], usage: str
) -> int:
    """Takes the names of studies, and flags of `experiments.sweep`."""
    flags = [one for one in arguments if one.startswith("-")]
    names = [one for one in arguments if one not in flags]
    if not names or set(names) - set(studies):
        sys.exit(usage)
    common = ["--seeds=1", f"--results={records}"]
    trials = [trial for name in names for trial in studies[name]]
    return max(sweep.main([*common, *trial.flags(), *flags]) for trial in trials)
