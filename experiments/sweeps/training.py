"""Makes one run, in a process of its own, so that a crash or a leak costs only that run."""

import _thread
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import mek
from experiments.catalog import DATA_SETS
from experiments.machine import describe_machine, peak_megabytes
from experiments.sweeps.embeddings import load_tables
from experiments.sweeps.identity import ROOT, identify
from experiments.sweeps.plans import Run
from experiments.sweeps.records import Record
from mek.cli.console import print_json
from mek.cli.running import exit_status
from mek.devices import thread_settings
from mek.encoders.sources import is_contextual
from mek.reporting import SILENT
from mek.runtime import folder as files

_DETAILS = ("per_label", "confusion", "confidence")
_ERROR_LINES_KEPT = 5
# On Linux, huge pages and a heap that never shrinks save a tenth of a one-core step.
_MALLOC_TUNING = ":".join(
    f"glibc.malloc.{setting}"
    for setting in (
        "hugetlb=1", f"mmap_threshold={2**25}", f"trim_threshold={2**30}", "arena_max=1",
        "tcache_count=200",
    )
)  # fmt: skip


class RunError(Exception):
    """A run ended without a record."""


def train_apart(run: Run, data_dir: Path, cores: int) -> Record:
    """Trains in a new process that keeps to so many cores, and returns the run's record."""
    job = json.dumps([dataclasses.asdict(run), str(data_dir), cores])
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    threads = thread_settings(cores) | {"OPENBLAS_NUM_THREADS": str(cores)}
    tuning = {"GLIBC_TUNABLES": _MALLOC_TUNING} if cores == 1 else {}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, job],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            env=threads | tuning | os.environ | {"PYTHONPATH": paths},
        ) as process:
            status = process.wait()
        stream = errors if status else output
        stream.seek(0)
        lines = stream.read().decode(errors="replace").splitlines()
    if status:
        raise RunError("\n".join([f"exit status {status}", *lines[-_ERROR_LINES_KEPT:]]))
    return json.loads(lines[-1])


def _train(run: Run, data_dir: Path, cores: int) -> Record:
    data_set, started = DATA_SETS[run.data], time.perf_counter()
    choices = {**run.files(data_dir), **data_set.choices(run.recipe), **run.overrides}
    if any(map(is_contextual, run.embeddings)):  # as published, unless the run says otherwise
        choices.setdefault("encoder_bits", 32)
    tables = load_tables(run.embeddings, data_set.task, run.recipe, run.seed, SILENT)
    with tempfile.TemporaryDirectory() as out, warnings.catch_warnings(record=True) as caught:
        model = mek.train(data_set.task, out=out, embeddings=tables, seed=run.seed, **choices)
        scores = model.scores
        training = files.read_json(model.folder / files.MANIFEST)["training"]
        history = files.read_json(model.folder / files.HISTORY)
        mixes = mek.analysis.mix_weights(model.folder)
    cost = {
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(time.process_time(), 1),
        "peak_megabytes": peak_megabytes(),
        "cores": cores,
    }
    summaries = {
        split: {name: one for name, one in found.items() if name not in _DETAILS}
        for split, found in scores.items()
    }
    return {
        **identify(run, data_dir, SILENT),
        "metric": data_set.metric,
        "scores": summaries,
        "best_epoch": training["best_epoch"],
        "dev_by_epoch": [round(epoch[data_set.metric], 5) for epoch in history],
        "coverage": [
            {share: t[share] for share in ("tokens", "words")} for t in training["coverage"]
        ],
        **({"mixes": mixes} if mixes else {}),
        "settings": training["settings"],
        **cost,
        "machine": {**describe_machine(), "device": training["device"]},
        "warnings": [str(warning.message) for warning in caught],  # shown, and not recorded
    }


def _stop_with_the_sweep() -> None:
    """Standard input ends only when the sweep has gone, even by `kill -9`."""
    os.read(0, 1)
    _thread.interrupt_main(signal.SIGTERM)


def _train_while_the_sweep_lives() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a background job ignores SIGINT
    threading.Thread(target=_stop_with_the_sweep, daemon=True).start()
    fields, folder, cores = json.loads(sys.argv[1])
    print_json(_train(Run(**fields), Path(folder), cores))


if __name__ == "__main__":
    sys.exit(exit_status(_train_while_the_sweep_lives))
