import json
import os
import subprocess
import sys

import pytest

from mek.cli.main import main
from mek.errors import MekWarning
from mek.text import ReadOptions, read_corpus
from mek.training.prepare.data import read_data


@pytest.fixture
def check(tmp_path, capsys):
    def check(content, *flags):
        path = tmp_path / "data"
        path.write_text(content, encoding="utf-8")
        status = main(["check", str(path), *flags])
        return status, *capsys.readouterr()

    return check


def test_json_counts_entities_not_tags(check):
    status, out, err = check("Ana B-PER\nLee I-PER\nleft O\n\n" * 5, "--json")
    assert (status, err) == (0, "")
    assert json.loads(out) == {
        "task": "tagger",
        "format": "conll",
        "scheme": "bio",
        "examples": 5,
        "tokens": 15,
        "labels": {"PER": 5},
        "unknown_tags": 0,
        "warnings": [],
    }


def test_results_go_to_standard_output_and_warnings_to_standard_error(check):
    status, out, err = check("text,label\nIt isn't bad.,[red]\nDull,neg\n")
    assert status == 0
    assert "examples: 2  tokens: 6  labels: 2" in out
    assert "[red]" in out
    assert "rare labels" in err


def test_flags_settle_how_a_file_is_read(check):
    _, out, _ = check("Ana N B-PER\nleft V O\n", "--json", "--tag_column=2")
    assert json.loads(out)["labels"] == {"N": 1, "V": 1}
    _, out, _ = check("good pos\nbad neg\n", "--json", "--task=classifier", "--format=lines")
    assert json.loads(out)["labels"] == {"bad": 1, "good": 1}


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a B-X\nb O\nc B-X\nd O\ne I-X\n", "line 5: invalid tag sequence for the scheme bio"),
        ("a S-X\n\nb B-X\n", "line 3: invalid tag sequence for the scheme iobes: the end after"),
        ("a B-X\nb B-Y\n", "rare labels, seen fewer than 5 times: 'X', 'Y'"),
        ("text,label\na b,x\nc,x\na  b,y\n", "line 4: a duplicate of line 2 with different labels"),
        ("a B-X\nb O\n\na O\nb O\n", "line 4: a duplicate of line 1"),
        ("text,label\na,pos\nb,pos\nc,Pos\n", "line 4: labels differ only in case"),
        ("text,label\na,pos\nb,pos\n", "the only label is 'pos'"),
        ("a O\nb O\n", "every tag is O"),
        ("a X\nb O\nc O\n", "the tags are read as plain"),
        ("word old tag\na B-X O\nb O O\n", "column 2 also has entity tags"),
        ("a B-X\n" * 1001, "line 1: a sentence has over 1,000 tokens"),
    ],
    ids=lambda value: value[:20],
)
def test_warns_of_problems(check, content, warning):
    _, out, _ = check(content, "--json")
    assert any(warning in found for found in json.loads(out)["warnings"]), out


@pytest.mark.parametrize("flag", ["dev", "test"])
def test_warns_of_held_out_examples_that_are_in_the_training_file(check, tmp_path, flag):
    held_out = tmp_path / "held_out.csv"
    held_out.write_text("text,label\nNew one,a\nCafe\u0301  shut,a\n", encoding="utf-8")
    status, out, _ = check("text,label\nIt is,a\nCafé shut,b\n", "--json", f"--{flag}={held_out}")
    warning = json.loads(out)["warnings"][-1]
    assert status == 0
    assert warning.startswith(
        f"{held_out}, line 3: 1 of 2 examples are also in the training data, "
        f"the first at {tmp_path / 'data'}, line 3."
    )
    with pytest.warns(MekWarning) as caught:
        read_data("classifier", tmp_path / "data", None, held_out, ReadOptions())
    assert str(caught[-1].message) == warning


@pytest.mark.parametrize(
    ("task", "known", "warns"),
    [
        ("classifier", [], True),
        ("classifier", ["LOC"], True),
        ("classifier", ["PER"], False),
        ("classifier", ["LOC", "PER"], False),
        ("entailment", ["ORG", "PER"], True),  # which would forget them
    ],
)
def test_one_label_is_enough_for_a_model_that_keeps_its_others(tmp_path, task, known, warns):
    path = tmp_path / "more.csv"
    path.write_text("text,premise,hypothesis,label\nRome,a,b,LOC\nOslo,c,d,LOC\n", "utf-8")
    corpus = read_corpus(path, task, known_labels=known)
    assert any("the only label is 'LOC'" in one for one in corpus.warnings) == warns


def test_a_mistake_is_a_short_error(check, capsys):
    status, out, err = check("Ana B-PER\nleft\nRome B-LOC\n")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "line 2" in err
    assert main(["check"]) == 1
    assert "takes one file" in capsys.readouterr().err


def test_needs_no_locale_and_no_tensorflow(tmp_path):
    path = tmp_path / "data"
    path.write_text("Zürich B-東京\n£ O\n", encoding="utf-8")
    script = (
        "import sys; from mek.cli.main import main; main(sys.argv[1:]);"
        "assert not {'tensorflow', 'keras', 'seqeval'} & set(sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "check", str(path), "--json"],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        check=True,
    )
    assert json.loads(result.stdout)["labels"] == {"東京": 1}
