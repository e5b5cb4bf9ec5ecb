"""The command line of a peer in the benchmark of defaults.

    python PEER.py prepare|train|predict JOB.json

The job holds the `train` file, the `seed`, the model's folder `out`, a `scratch` folder, a `cache`
that outlives the run, any settings, and the `inputs` to predict. The last line of output is JSON.
"""

import json
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Row = dict[str, Any]


def run_step(
    packages: Sequence[str],
    train: Callable[[Job, list[Row], Path], None],
    predict: Callable[[list[Any], Path], Sequence[Any]],
    prepare: Callable[[Job], None] | None = None,
) -> None:
    step, job = sys.argv[1], json.loads(Path(sys.argv[2]).read_bytes())
    out, result = Path(job["out"]), {}
    if step == "train":
        out.mkdir(exist_ok=True)
        train(job, list(map(json.loads, Path(job["train"]).read_bytes().splitlines())), out)
    elif step == "predict":
        versions = {package: version(package) for package in packages}
        result = {"predictions": list(predict(job["inputs"], out)), "versions": versions}
    elif prepare:
        prepare(job)
    print(f"\n{json.dumps(result)}")


def hold_out(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Returns nine tenths of the rows, which come shuffled, and the last tenth as dev data."""
    cut = len(rows) - len(rows) // 10
    return rows[:cut], rows[cut:]
