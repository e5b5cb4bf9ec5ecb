"""Spreads runs over this machine's cores, or over a Ray cluster."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from experiments.sweeps.identity import ROOT
from experiments.sweeps.plans import Run
from experiments.sweeps.records import Record
from experiments.sweeps.training import RunError, train_apart
from mek.cores import core_count
from mek.errors import MekError, MekWarning

Outcomes = Iterator[tuple[Run, Record | Exception]]

_RETRIES_FOR_A_LOST_NODE = 5


def run_here(runs: Sequence[Run], data_dir: Path, cores: int | None) -> Outcomes:
    """Yields each run as it ends. As many go at once as have `cores` each; None means all."""
    cores = min(cores or core_count(), core_count())
    pool = ThreadPoolExecutor(core_count() // cores)
    try:
        started = {pool.submit(train_apart, run, data_dir, cores): run for run in runs}
        for future in as_completed(started):
            try:
                yield started[future], future.result()
            except (RunError, OSError) as error:
                yield started[future], error
    except (KeyboardInterrupt, GeneratorExit):
        # Python waits at exit for the runs under way, and Ctrl-C there would print a traceback.
        # Let it end the process instead: a run stops when its sweep has gone.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_on_ray(
    runs: Sequence[Run], data_dir: Path, cores: int | None, gpus: float, address: str
) -> Outcomes:
    """Yields each run as it ends. Ray gives the runs of a lost node to another.

    This checkout's code is sent to the nodes. Each needs mek's dependencies, and the data and any
    vector files at the same paths as here; what can be downloaded, a node downloads.
    """
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise MekError('--ray_address needs Ray. Run `pip install ".[ray]"`.') from None

    code = {"py_modules": [str(ROOT / "mek"), str(ROOT / "experiments")]}
    try:
        ray.init(address, runtime_env=code, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise MekError(
            f"cannot join a Ray cluster at {address}: {str(error).strip()} "
            "Check it with `ray status`, or start one with `ray start --head`."
        ) from error
    try:
        cores = cores or 1
        _check_room(ray.nodes(), cores, gpus)
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=_RETRIES_FOR_A_LOST_NODE)(
            train_apart
        )
        started = {task.remote(run, data_dir, cores): run for run in runs}
        while started:
            (ended,), _ = ray.wait(list(started))
            run = started.pop(ended)
            try:
                yield run, ray.get(ended)
            except ray.exceptions.RayError as error:
                yield run, getattr(error, "cause", None) or error
    finally:
        ray.shutdown()


def _check_room(nodes: list[dict], cores: int, gpus: float) -> None:
    """Ray would wait in silence. It is no error, since a cluster may grow."""
    offers = [node["Resources"] for node in nodes if node["Alive"]]
    if not any(offer.get("CPU", 0) >= cores and offer.get("GPU", 0) >= gpus for offer in offers):
        warnings.warn(
            f"no node has {cores} cores and {gpus:g} GPUs. Waiting for one.", MekWarning, 2
        )
