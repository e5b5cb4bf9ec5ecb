"""Flags that are repeated or come from files, and running out of memory."""

import sys

import numpy as np
import pytest
from absl import flags as absl_flags
from threadpoolctl import threadpool_info

from mek.cli.flags import define_files_flag, define_threads_flag
from mek.cli.running import exit_status, run_command
from mek.cores import core_count
from mek.errors import MekError, MekWarning


def parse(*argv):
    def define_flags(flags):
        define_files_flag("train", "A file.", flags)
        absl_flags.DEFINE_integer("seed", 0, "A seed.", flag_values=flags)
        absl_flags.DEFINE_boolean("json", False, "JSON.", flag_values=flags)

    found = []
    run_command("x", "", define_flags, lambda rest, f: found.extend([rest, f.train, f.seed]), argv)
    return found


def test_a_flag_for_files_may_be_repeated():
    assert parse("--train=a", "x", "--train", "b,c") == [["x"], ["a", "b,c"], 0]
    assert parse("--", "--seed=1", "--flagfile=a") == [["--seed=1", "--flagfile=a"], None, 0]


@pytest.mark.parametrize("argv", [("--seed=1", "-seed", "2"), ("--json", "--nojson")])
def test_any_other_flag_may_not(argv, tmp_path):
    with pytest.raises(MekError, match=f"{argv[0][:6]} is given twice on the command line"):
        parse(*argv)
    (tmp_path / "flags").write_text("\n".join(argv), encoding="utf-8")
    with pytest.raises(MekError, match=f"{argv[0][:6]} is given twice in .*flags"):
        parse("--flagfile", str(tmp_path / "flags"))


def test_threads_limit_the_cores_while_a_command_runs(monkeypatch):
    monkeypatch.setenv("MEK_THREADS", "2")
    found = []

    def count(*_):
        blas = {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}
        found.append({core_count(), *blas})

    for argv in (["--threads=1"], []):
        run_command("x", "", define_threads_flag, count, argv)
    assert found == [{1}, {2}]
    monkeypatch.setenv("MEK_THREADS", "0")
    with pytest.raises(MekError, match="MEK_THREADS must be a whole number"):
        run_command("x", "", define_threads_flag, print, [])


def test_a_prediction_only_install_says_what_it_lacks(capsys, monkeypatch):
    with pytest.raises(ModuleNotFoundError):
        exit_status(lambda: __import__("no_such_package"))
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert exit_status(lambda: __import__("no_such_package")) == 1
    assert "only to predict (No module named 'no_such_package')" in capsys.readouterr().err


def test_the_command_line_overrides_a_flag_file(tmp_path):
    (tmp_path / "flags").write_text("--seed=1\n--train=a\n--train=b\n", encoding="utf-8")
    file = f"--flagfile={tmp_path / 'flags'}"
    assert parse(file) == [[], ["a", "b"], 1]
    assert parse(file, "--seed=2") == parse("--seed=2", file) == [[], ["a", "b"], 2]
    with pytest.warns(
        MekWarning, match="--train on the command line replaces the flag file's a, b"
    ):
        assert parse(file, "--train=c") == [[], ["c"], 1]


def test_a_flag_file_overrides_one_that_it_includes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base").write_bytes(b"# shared\r\n--seed=1\n\n  --train=a b\n--flagfile=own\n")
    (tmp_path / "own").write_bytes(b"--flagfile=base\n--seed=2\n")
    assert parse("--flagfile=own") == [[], ["a b"], 2]
    with pytest.raises(MekError, match="--flagfile with no argument"):
        parse("--flagfile")


def test_running_out_of_memory_is_a_short_error(capsys):
    assert exit_status(lambda: np.empty(2**60, np.uint8)) == 1
    assert capsys.readouterr().err.startswith("error: there is not enough memory. Close")
