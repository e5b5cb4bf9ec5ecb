import dataclasses
import gzip
import json
import shutil
import signal
import subprocess
import sys

import pytest

from experiments import sweep
from experiments.sweeps import workers
from experiments.sweeps.embeddings import load_tables
from experiments.sweeps.identity import ROOT, identify
from experiments.sweeps.plans import Run, table_cells
from experiments.sweeps.records import read_records
from experiments.sweeps.training import RunError
from mek import MekError
from mek.reporting import SILENT


@pytest.fixture
def runs_made(monkeypatch):
    """Replaces training with a note of the run. Runs with seed 2 fail."""
    made = []

    def train(run, data_dir, cores):
        made.append(run)
        if run.seed == 2:
            raise RunError("out of memory")
        scores = {"metric": "f1", "scores": {"test": {"f1": 0.5}}, "seconds": 1}
        return identify(run, data_dir, SILENT) | scores

    monkeypatch.setattr(workers, "train_apart", train)
    return made


@pytest.mark.slow
def test_a_killed_sweep_resumes(toy, sweep_flags, tmp_path):
    tables = f"--embeddings={toy.embeddings[0]},matched:{toy.embeddings[1]}"
    command = [sys.executable, "-m", "experiments.sweep", *sweep_flags, tables, "--seeds=2"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        assert "seed 1: test F1" in process.stdout.readline()
        process.kill()
    (first,) = read_records(tmp_path / "results")

    resumed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "1 of 2 runs to make" in resumed.stderr
    records = read_records(tmp_path / "results")
    assert first in records
    assert sorted(record["settings"]["seed"] for record in records) == [1, 2]
    assert first["embeddings"] == ["lower.txt", "matched:cased.txt"]
    assert (first["settings"]["units"], first["scores"]["test"]["examples"]) == (4, 30)
    assert str(tmp_path.parent) not in json.dumps(records)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell's traps")
def test_a_run_in_the_background_stops_when_its_sweep_has_gone(toy, data_dir):
    run = Run("conll2003", [str(toy.embeddings[0])], "fast", 1, {"epochs": 1, "units": 2})
    job = json.dumps([dataclasses.asdict(run), str(data_dir), 1])
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", sys.executable, "-m"]
    command += ["experiments.sweeps.training", job]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, done.stdout) == (130, b"")


SLOW_TO_STOP = """
import signal, sys, time
from experiments.sweeps import workers
from mek.cli.running import exit_status

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
workers.train_apart = lambda *_: (print("started", flush=True), time.sleep(20))
sys.exit(exit_status(lambda: list(workers.run_here(["run"], None, 1))))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_a_second_ctrl_c_ends_a_stopping_sweep_quietly():
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", SLOW_TO_STOP], cwd=ROOT, **pipes) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(signal.SIGINT)
        assert process.stderr.readline() == b"error: interrupted.\n"
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)


def test_failures_do_not_stop_the_rest(toy, sweep_flags, tmp_path, runs_made, capsys):
    flags = [
        *sweep_flags,
        "--embeddings=absent.txt",
        f"--embeddings={toy.embeddings[0]}",
        "--seeds=3",
    ]
    assert sweep.main(flags) == 1
    errors = capsys.readouterr().err
    assert errors.count("no such file") == errors.count("seed 2: out of memory") == 1
    assert "1 of 6 runs failed, and 3 of 6 runs lack their data or vectors" in errors
    assert sorted(record["seed"] for record in read_records(tmp_path / "results")) == [1, 3]
    sweep.main(flags)
    assert [run.seed for run in runs_made] == [1, 2, 3, 2]


def test_a_run_is_known_by_content_not_by_path(toy, sweep_flags, data_dir, tmp_path, runs_made):
    def runs_after(*flags):
        assert sweep.main([*sweep_flags, f"--embeddings={copy}", "--seeds=1", *flags]) == 0
        return len(runs_made)

    copy = toy.embeddings[0]
    assert runs_after() == 1
    copy = shutil.copy(copy, tmp_path / "moved.vec")
    packed = data_dir / "conll2003/eng.train.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    assert runs_after() == 1
    assert runs_after("--dropout=0.2") == 2
    copy = shutil.copy(toy.embeddings[1], tmp_path / "lower.txt")
    assert runs_after() == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give either --tables"),
        (["--tables=2"], "--tables takes any of: 1, 4, 5"),
        (["--tables=1", "--data=conll"], "Received: 'conll'"),
        (["--tables=5", "--data=sst2"], "none of those data sets"),
        (["--data=sst2", "--embeddings=matched:a"], "Name one first"),
        (["--tables=1", "--seed=3"], "Did you mean --seeds?"),
        (["--tables=1", "--gpus=1"], "is for --ray_address"),
        (["--data=sst2", "--embeddings=a", "--stand_ins"], "is for --tables"),
        (["--tables=1", "--dropout=2"], "--dropout must be"),
    ],
)
def test_bad_flags(flags, message, capsys):
    assert sweep.main(flags) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"), [("{\n,", "line 2"), ('{"format_version": 9}', "Upgrade")]
)
def test_unreadable_records(tmp_path, content, message):
    (tmp_path / "sst2").mkdir()
    (tmp_path / "sst2/fast-0.json").write_text(content, encoding="utf-8")
    with pytest.raises(MekError, match=f"fast-0.json.*{message}"):
        read_records(tmp_path)


def test_the_tables_have_the_papers_rows():
    assert [len(table_cells(table, stand_ins=False)) for table in "145"] == [24, 10, 5]
    assert [len(table_cells(table, True, "fast")) for table in "145"] == [21, 10, 3]
    assert "explosion" not in str([table_cells(table, True, "paper") for table in "145"])


@pytest.mark.parametrize(("recipe", "has_rome"), [("paper", True), ("fast", False)])
def test_ablations_match_words_as_the_recipe_does(toy, recipe, has_rome):
    names = [str(toy.embeddings[0]), f"complement:{toy.embeddings[1]}"]
    assert ("Rome" in load_tables(names, "tagger", recipe, 0, SILENT)[1]) == has_rome
