"""Trains the default recipe on five data sets with `mek train`, and records the test scores.

    python -m experiments.benchmarks.accuracy [--runs=conll2003,sst2] [--seeds=1,2,3]

Each finished run adds a line to results/accuracy.jsonl, and one that is there is not run again.
Delete the file after a change to the recipe.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from absl import app, flags

from experiments.benchmarks.common import RESULTS, describe_machine
from experiments.datasets import DATA_SETS, EXPLOSION, GLOVE

RECORDS = RESULTS / "accuracy.jsonl"
RUNS = {name: (name, [GLOVE, EXPLOSION]) for name in DATA_SETS}
RUNS["conll2003_glove"] = ("conll2003", [GLOVE])

CHOSEN = flags.DEFINE_list("runs", list(RUNS), "Which runs to make.")
SEEDS = flags.DEFINE_list("seeds", ["1", "2", "3"], "The seeds of each.")


def train(run: str, seed: int) -> dict[str, Any]:
    name, tables = RUNS[run]
    data = DATA_SETS[name]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "model"
        command = [sys.executable, "-m", "mek", "train", data.task, f"--out={out}"]
        command += [f"--{split}={getattr(data, split)}" for split in ("train", "dev", "test")]
        command += [f"--embeddings={','.join(map(str, tables))}", f"--seed={seed}"]
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise RuntimeError(f"{run} failed with seed {seed}")
        scores = json.loads((out / "scores.json").read_bytes())
        training = json.loads((out / "mek.json").read_bytes())["training"]
    return {
        "run": run,
        "seed": seed,
        "tables": [table.name for table in tables],
        "metric": data.metric,
        **{split: scores[split][data.metric] for split in ("dev", "test")},
        "best_epoch": training["best_epoch"],
        "seconds": round(seconds),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_megabytes": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
        "settings": training["settings"],
        "machine": describe_machine(),
    }


def read_records() -> list[dict[str, Any]]:
    return list(map(json.loads, RECORDS.read_bytes().splitlines())) if RECORDS.exists() else []


def main(_: list[str]) -> None:
    for seed in map(int, SEEDS.value):
        for run in CHOSEN.value:
            if not any((done["run"], done["seed"]) == (run, seed) for done in read_records()):
                line = json.dumps(train(run, seed))
                with RECORDS.open("a", encoding="utf-8") as file:
                    print(line, file=file)
    for run in RUNS:
        if scores := [100 * done["test"] for done in read_records() if done["run"] == run]:
            each = ", ".join(f"{score:.2f}" for score in scores)
            print(f"{run}: mean test score {statistics.mean(scores):.2f} ({each})")


if __name__ == "__main__":
    app.run(main)
