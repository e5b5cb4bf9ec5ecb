"""The benchmark of defaults: its files, measurements, records and tables."""

import json
import subprocess
import sys
from collections import Counter

import msgspec
import pytest

from experiments.benchmarks.defaults import tables
from experiments.benchmarks.defaults.__main__ import main
from experiments.benchmarks.defaults.processes import measure
from experiments.benchmarks.defaults.records import Record, read_records, write_record
from experiments.benchmarks.defaults.sets import SETS, BenchmarkSet, inputs_of, score
from experiments.benchmarks.defaults.systems import Job, Mek
from experiments.catalog import DATA_SETS
from experiments.sweeps.identity import ROOT
from mek.text import read_corpus

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="measures with getrusage")

# Another version of mek. It logs each training, and labels every text with the class given here.
OTHER_MEK = {
    "__init__.py": """
class Model:
    def predict(self, texts):
        return [{"label": "a"} for _ in texts]

def load(folder):
    return Model()
""",
    "__main__.py": """
import json, os, sys
from pathlib import Path

flags = dict(flag[2:].split("=") for flag in sys.argv[3:])
cache = Path(os.environ["MEK_CACHE"])
found = [name for name in ("vectors/table", "encoded") if (cache / name).exists()]
(cache / "vectors/table").touch()
(cache / "encoded").touch()
rows = len(Path(flags["train"]).read_bytes().splitlines())
with open(Path(__file__).parents[2] / "log", "a") as log:
    print(json.dumps([sorted(flags), flags["seed"], rows, found]), file=log)
Path(flags["out"], "inner").mkdir(parents=True)
Path(flags["out"], "inner", "weights").write_bytes(bytes(250_000))
""",
}


@pytest.fixture
def data_dir(data_dir):
    """Adds a Banking77 that is sorted by class, and has every training text twice."""
    (data_dir / "banking77").mkdir()
    words = {"a": "card", "b": "loan", "c": "fee"}
    for name, numbers in (("train", [*range(30)] * 2), ("test", range(100, 104))):
        rows = [
            f"my {word} {n} is late,{label}\n" for label, word in words.items() for n in numbers
        ]
        path = data_dir / "banking77" / f"{name}.csv"
        path.write_text("text,category\n" + "".join(rows), encoding="utf-8")
    return data_dir


@pytest.fixture
def benchmark(data_dir, tmp_path):
    """Runs the command, and returns its status and all records."""
    folders = [f"--{name}={tmp_path / name}" for name in ("results", "work", "environments")]

    def run(*flags):
        status = main([f"--data_dir={data_dir}", *folders, *flags])
        return status, read_records(tmp_path / "results")

    return run


def record(data, system, seed, test, **changes):
    costs = {"seconds": 9, "cpu_seconds": 2 * seed, "peak_megabytes": 1500, "folder_megabytes": 60}
    rest = {"files": "f", "code": "c", "versions": {}, "machine": {}}
    made = Record(data=data, system=system, seed=seed, dev=0.5, test=test, **costs, **rest)
    return msgspec.structs.replace(made, **changes)


def test_a_seed_draws_its_own_sample_and_dev_shares_no_text_with_it(data_dir):
    drawn = SETS["banking77_10"].draw(1, data_dir)
    assert drawn == SETS["banking77_10"].draw(1, data_dir) != SETS["banking77_10"].draw(2, data_dir)
    assert Counter(row["label"] for row in drawn["train"]) == {"a": 10, "b": 10, "c": 10}
    train, dev = ({row["text"] for row in drawn[split]} for split in ("train", "dev"))
    assert (len(train & dev), len(train | dev), len(drawn["test"])) == (0, 90, 12)
    assert len(SETS["banking77"].draw(1, data_dir)["train"]) == 162


def test_a_published_dev_split_is_kept_and_iob1_becomes_bio(data_dir):
    text = "Ana I-PER\nSilva I-PER\nOmar B-PER\nleft O\nRome I-LOC\n"
    (data_dir / "conll2003/eng.testa").write_text(text, encoding="utf-8")
    drawn = BenchmarkSet("conll2003", size=7).draw(1, data_dir)
    assert [row["tags"] for row in drawn["dev"]] == [["B-PER", "I-PER", "B-PER", "O", "B-LOC"]]
    assert len(drawn["train"]) == 7
    assert len(SETS["conll2003"].draw(1, data_dir)["train"]) == 120


def test_a_tagger_is_scored_on_whole_spans():
    rows = [{"tokens": list("abcd"), "tags": ["B-X", "I-X", "O", "B-Y"]}]
    assert score(rows, [["B-X", "O", "O", "B-Y"]]) == 0.5


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
@pytest.mark.parametrize(("task", "metric"), [("tagger", "f1"), ("classifier", "accuracy")])
def test_meks_score_is_that_of_mek_evaluate(task, metric, toy, request, tmp_path):
    model = request.getfixturevalue(task)
    path = toy.dev_tags if task == "tagger" else toy.dev_classes
    fields = ("tokens", "tags") if task == "tagger" else ("text", "label")
    rows = [{name: getattr(one, name) for name in fields} for one in read_corpus(path).examples]
    job = Job(task, path, 1, tmp_path, tmp_path / "kept")
    job.out.symlink_to(model.folder)
    predicted = Mek().predict(job, inputs_of(rows))["predictions"]
    assert score(rows, predicted) == model.evaluate(path)[metric] > 0.5


def test_the_cost_is_the_commands_alone():
    ballast = b"x" * 300_000_000
    program = (
        "import time; held = b'x' * 100_000_000; print(1); time.sleep(0.5)\n"
        "while time.process_time() < 0.4: pass"
    )
    cost = measure([sys.executable, "-c", program], {})
    assert 100 < cost["peak_megabytes"] < len(ballast) / 2e6
    assert 0.4 <= cost["cpu_seconds"] <= cost["seconds"] - 0.3


def test_another_checkout_is_warmed_up_trains_on_one_file_and_resumes(benchmark, tmp_path):
    (package := tmp_path / "other" / "mek").mkdir(parents=True)
    for name, source in OTHER_MEK.items():
        (package / name).write_text(source, encoding="utf-8")
    (package / ".gitignore").write_text("__pycache__\n", encoding="utf-8")
    git = ["git", "-C", package.parent, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:7]

    def trainings(seeds, *more):
        (log := tmp_path / "log").write_bytes(b"")
        flags = ["--sets=banking77_10", "--systems=", f"--checkout={package.parent}"]
        assert benchmark(*flags, f"--seeds={seeds}", *more)[0] == 0
        return [json.loads(line) for line in log.read_bytes().splitlines()]

    flags = ["out", "seed", "train"]
    assert trainings(1) == [[flags, "1", 20, []], [flags, "1", 30, ["vectors/table"]]]
    (made,) = read_records(tmp_path / "results")
    assert (made.system, made.test, made.folder_megabytes) == (f"mek {commit}", 0.33333, 0.25)
    dev = (tmp_path / "work/data/banking77_10-1/dev.jsonl").read_text(encoding="utf-8")
    assert made.dev == round(dev.count('"a"') / dev.count("\n"), 5)
    assert trainings(1) == []
    assert [seed for _, seed, rows, _ in trainings("1,2", "--notimed") if rows == 30] == ["2"]
    assert [one.cpu_seconds is None for one in read_records(tmp_path / "results")] == [False, True]
    assert [seed for _, seed, rows, _ in trainings("1,2") if rows == 30] == ["2"]

    (package / "new.py").write_text("x = 1\n", encoding="utf-8")
    assert len(trainings(1)) == 2
    assert f"mek {commit}-changed" in {one.system for one in read_records(tmp_path / "results")}
    (package / "new.py").write_text("x = 2\n", encoding="utf-8")
    assert len(trainings(1)) == 2


@pytest.mark.slow
def test_a_peer_runs_again_on_new_files_and_a_missing_one_stops_no_other(
    benchmark, data_dir, tmp_path, capsys
):
    (python := tmp_path / "environments/.venv-sklearn/bin/python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n', encoding="utf-8")
    python.chmod(0o755)
    flags = ["--sets=banking77_10", "--seeds=1"]
    status, (made,) = benchmark(
        *flags, "--systems=fasttext,svm,spacy", f"--plot={tmp_path / 'a.png'}"
    )
    assert (status, made.system, made.dev, made.test) == (1, "svm", 1, 1)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    shown = capsys.readouterr()
    assert "| Banking77, 10 a class | 100.0 |" in shown.out
    assert "Install fastText" in shown.err and "spaCy" not in shown.err

    with (data_dir / "banking77/test.csv").open("a", encoding="utf-8") as file:
        file.write("my card 5 is late,b\n" * 4)
    assert [one.test for one in benchmark(*flags, "--systems=svm")[1]] == [0.75]


def test_a_failed_training_shows_its_error_and_leaves_no_record(benchmark, capsys):
    assert benchmark("--sets=conll2003", "--seeds=1", "--systems=", "--mek_flags=--epocs=1") == (
        1,
        [],
    )
    assert "Did you mean --epochs?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sets=conll"], "--sets takes any of"),
        (["--systems=flair"], "--systems takes any of"),
        (["--sets=trec", "--task=tagger"], "leave no data set"),
        (["--checkout=nowhere"], "is not a git checkout of mek"),
    ],
)
def test_mistakes_are_named_before_any_run(benchmark, capsys, flags, message):
    assert benchmark(*flags) == (1, [])
    assert message in capsys.readouterr().err


def test_flags_that_differ_only_in_punctuation_keep_their_own_records(tmp_path):
    records = [record("trec", f"mek --embeddings=a{mark}b", 1, 0.5) for mark in ",/"]
    for one in records:
        write_record(one, tmp_path)
    assert sorted(read_records(tmp_path), key=lambda one: one.system) == records


def test_the_tables_have_means_over_seeds_and_show_what_is_missing():
    records = [
        record("trec", "svm", 1, 0.9),
        *(record("trec", "mek", seed, test) for seed, test in ((1, 0.92), (2, 0.96))),
        *(record("sst2_500", "mek", seed, 0.8) for seed in (1, 2)),
    ]
    assert tables.markdown(records, "test").splitlines() == [
        "| Classifiers, test accuracy | `mek` | TF-IDF and an SVM |",
        "|-|-|-|",
        "| SST-2 sentences, 500 | 80.0 ± 0.0 |  |",
        "| TREC-6 | 94.0 ± 2.8 | 90.0 (1 of 2 seeds) |",
        "| Mean | 87.0 |  |",
        "",
        "| CPU seconds / peak MB / folder MB | `mek` | TF-IDF and an SVM |",
        "|-|-|-|",
        "| SST-2 sentences, 500 | 3.0 / 1,500 / 60 |  |",
        "| TREC-6 | 3.0 / 1,500 / 60 | 2.0 / 1,500 / 60 |",
    ]
    assert "| TREC-6 | 50.0 ± 0.0 | 50.0 (1 of 2 seeds) |" in tables.markdown(records, "dev")
    assert not list(tables.mismatches(records))
    records += [record("sst2", "svm", 1, 0, code="new"), record("trec", "svm", 2, 0, files="new")]
    assert list(tables.mismatches(records)) == [
        "The records of svm are from 2 versions of its code.",
        "The records of trec, seed 2, are not all from the same files.",
    ]


def test_mit_restaurant_is_read_as_distributed(tmp_path):
    (folder := tmp_path / "mit-restaurant").mkdir()
    lines = "open:O at:O 9:30:B-Hours <=> <NULL>\ncheap:B-Price food:O <=> <NULL>\n"
    (folder / "train").write_text(lines, encoding="utf-8")
    examples = read_corpus(DATA_SETS["mit_restaurant"].file("train", tmp_path)).examples
    assert [(one.tokens, one.tags) for one in examples] == [
        (["open", "at", "9:30"], ["O", "O", "B-Hours"]),
        (["cheap", "food"], ["B-Price", "O"]),
    ]
