"""What the benchmarks share: running a peer, and recording a result."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from experiments.machine import describe_machine
from mek.tasks.settings import DEFAULT_TABLES

HERE = Path(__file__).parent
RESULTS = HERE / "results"
# The full-size model: tables that are named are not narrowed.
FULL_SIZE: dict[str, Any] = {"embeddings": ",".join(DEFAULT_TABLES), "blend": False}


def run_peer(python: str, script: str, job: dict[str, Any]) -> dict[str, Any]:
    """Runs one of peers/ in its own environment, and returns what it reports."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "job.json"
        path.write_text(json.dumps(job), encoding="utf-8")
        command = [python, str(HERE / "peers" / script), str(path)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def record(name: str, results: dict[str, Any]) -> None:
    report = json.dumps({**results, "machine": describe_machine()}, indent=2)
    (RESULTS / f"{name}.json").write_text(report + "\n", encoding="utf-8")
    print(report)
