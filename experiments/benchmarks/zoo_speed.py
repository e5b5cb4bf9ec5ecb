"""Times entailment, qa, srl and coref in this mek and in an earlier one, and compares the answers.

    python -m experiments.benchmarks.zoo_speed CHECKOUT [MODELS]

The earlier mek, in the folder CHECKOUT, trains each model briefly. They are kept in MODELS.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from experiments.benchmarks.common import record, run_peer
from experiments.catalog import DATA_SETS
from experiments.stand_ins import CRAWL
from experiments.sweeps.identity import ROOT
from mek.devices import environment
from mek.text import read_corpus

# For each set: the share of it to train on, the epochs, and how many test examples to predict.
_SIZES = {
    "snli": (0.2, 1, 3000),
    "squad": (0.1, 1, 600),
    "srl": (0.5, 2, 1000),
    "coref": (0.3, 1, 10),
}
_TURNS = 3


def train(data: str, checkout: str, folder: Path) -> None:
    share, epochs, _ = _SIZES[data]
    command = [sys.executable, "-P", "-m", "mek", "train", DATA_SETS[data].task, f"--out={folder}"]
    command += [f"--train={DATA_SETS[data].file('train')}", f"--embeddings={CRAWL}"]
    command += [f"--train_share={share}", f"--epochs={epochs}", "--holdout=0.02"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": checkout})


def as_input(data: str, example: Any) -> Any:
    if data == "snli":
        return example.texts
    return [example.question, example.text] if data == "squad" else " ".join(example.tokens)


def without_numbers(result: Any) -> Any:
    """Leaves out the probabilities, which differ in their last digits."""
    if isinstance(result, dict):
        return {name: without_numbers(value) for name, value in result.items()}
    if isinstance(result, list):
        return list(map(without_numbers, result))
    return None if isinstance(result, float) else result


def compare(data: str, checkout: str, folder: Path) -> dict[str, Any]:
    examples = read_corpus(DATA_SETS[data].file("test"), DATA_SETS[data].task).examples
    inputs = [as_input(data, example) for example in examples[: _SIZES[data][2]]]
    job = {"model": str(folder), "inputs": inputs}
    runs: dict[str, list[Any]] = {"earlier": [], "now": []}
    for _ in range(_TURNS):
        for name, path in zip(runs, (checkout, str(ROOT)), strict=True):
            with environment({"PYTHONPATH": path}):
                runs[name].append(run_peer(sys.executable, "zoo_prediction.py", job))
    answers = zip(*(without_numbers(own[0]["results"]) for own in runs.values()), strict=True)
    return {
        "inputs": len(inputs) - 1,
        "other_answers": sum(earlier != now for earlier, now in answers),
    } | {
        f"{measure}_{name}": round(statistics.median(one[measure] for one in own), 2)
        for measure in ("seconds", "seconds_to_start")
        for name, own in runs.items()
    }


def main(checkout: str, models: str = "runs/benchmarks") -> None:
    folders = {data: Path(models, data) for data in _SIZES}
    for data, folder in folders.items():
        if not folder.exists():
            train(data, checkout, folder)
    record("zoo_speed", {data: compare(data, checkout, folders[data]) for data in folders})


if __name__ == "__main__":
    main(*sys.argv[1:])
