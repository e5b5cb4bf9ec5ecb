"""What the benchmarks share: timing a model, running a peer, and recording a result."""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mek
from experiments.machine import describe_machine
from mek.runtime.model import Model
from mek.tasks.settings import DEFAULT_TABLES

HERE = Path(__file__).parent
RESULTS = HERE / "results"
# The full-size model: tables that are named are not narrowed.
FULL_SIZE: dict[str, Any] = {"embeddings": ",".join(DEFAULT_TABLES), "blend": False}


def run_peer(python: str, script: str, job: dict[str, Any], *step: str) -> dict[str, Any]:
    """Runs one of peers/ in its own environment, and returns what it reports."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "job.json"
        path.write_text(json.dumps(job), encoding="utf-8")
        command = [python, str(HERE / "peers" / script), *step, str(path)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def load_cold(folder: Path) -> Model:
    model = mek.load(folder)
    model.predict(["qxzv"])  # finishes loading, since subword tokenisers are parsed on first use
    return model


def seconds(model: Model, texts: Sequence[Any], **choices: Any) -> float:
    started = time.perf_counter()
    model.predict(texts, **choices)
    return time.perf_counter() - started


def record(name: str, results: dict[str, Any]) -> None:
    report = json.dumps({**results, "machine": describe_machine()}, indent=2)
    (RESULTS / f"{name}.json").write_text(report + "\n", encoding="utf-8")
    print(report)
