"""A sweep on two nodes of `ray start`, all on the loopback interface."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from experiments.sweeps.identity import ROOT
from experiments.sweeps.records import read_records

pytest.importorskip("ray", reason="needs the ray extra")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs 127.0.0.2 and killpg")

PATIENCE_SECONDS = 240


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@pytest.fixture
def start(dead_url):
    """Starts Python in a process group of its own, which ends with the test."""
    # Ray's head asks cloud metadata services where it is, even with its statistics off. The dead
    # proxy keeps those requests here.
    offline = dict.fromkeys(("http_proxy", "https_proxy"), dead_url) | {
        "no_proxy": "127.0.0.1,127.0.0.2,localhost",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray looks for this machine's outer address
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "1000",
    }
    processes = []

    def start(*arguments, **variables):
        command, env = [sys.executable, "-m", *arguments], os.environ | offline | variables
        processes.append(subprocess.Popen(command, cwd=ROOT, env=env, start_new_session=True))
        return processes[-1]

    yield start
    for process in reversed(processes):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_runs_of_a_killed_node_are_made_on_the_other(start, toy, sweep_flags, tmp_path):
    node = ["ray.scripts.scripts", "start", "--block", "--num-cpus=1", "--num-gpus=0"]
    node.append("--object-store-memory=100000000")
    port, doomed_scratch = free_port(), tmp_path / "doomed"
    address = f"127.0.0.1:{port}"
    doomed_scratch.mkdir()
    # Ray's socket paths must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as ray_folder:
        head = start(
            *node,
            "--head",
            f"--port={port}",
            f"--temp-dir={ray_folder}",
            "--include-dashboard=false",
        )
        wait_until(Path(ray_folder, "ray_current_cluster").exists, head)
        doomed = start(
            *node,
            f"--address={address}",
            "--node-ip-address=127.0.0.2",
            f"--temp-dir={ray_folder}",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
            TMPDIR=str(doomed_scratch),
        )
        wait_until(
            lambda: len(list(Path(ray_folder).glob("session_latest/sockets/raylet*"))) == 2, doomed
        )
        flags = [*sweep_flags, f"--embeddings={toy.embeddings[0]}", "--seeds=2"]
        sweep = start("experiments.sweep", *flags, f"--ray_address={address}")
        wait_until(lambda: any(path.is_dir() for path in doomed_scratch.glob("tmp*")), sweep)
        os.killpg(doomed.pid, signal.SIGKILL)
        assert sweep.wait(PATIENCE_SECONDS) == 0
        assert "marked dead" in Path(ray_folder, "session_latest/logs/gcs_server.out").read_text(
            "utf-8"
        )
    assert sorted(record["seed"] for record in read_records(tmp_path / "results")) == [1, 2]
