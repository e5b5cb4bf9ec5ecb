"""Folds, audits and suggestions."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import mek
from mek import MekError
from mek.cli.main import main
from mek.loop.folds import assign_folds
from mek.text import ReadOptions, read_corpus
from tests.training.test_linear import FILLERS, TOPICS, draw, write

pytestmark = pytest.mark.filterwarnings("ignore::mek.MekWarning")


@pytest.fixture
def flags(quick, tmp_path):
    quick["embeddings"][0].save(tmp_path / "table")
    return ["--encoder=linear", f"--embeddings={tmp_path / 'table'}"]


def test_folds_are_stratified_and_keep_copies_together():
    pairs = list(dict(draw(90)).items())
    fold_of = assign_folds(
        read_corpus([*pairs, *((a.upper(), b) for a, b in pairs)], "classifier"), 4, seed=0
    )
    assert np.array_equal(*np.split(fold_of, 2))
    for topic in TOPICS:
        counts = Counter(
            fold for fold, (_, label) in zip(fold_of, pairs, strict=False) if label == topic
        )
        assert len(counts) == 4 and max(counts.values()) - min(counts.values()) <= 1


def test_folds_keep_documents_together(tmp_path):
    documents = [f"-DOCSTART- O\n\nAna{at} B-PER\n\nleft{at} O\n\n" for at in range(12)]
    (tmp_path / "a.conll").write_text("".join(documents), encoding="utf-8")
    fold_of = assign_folds(read_corpus(tmp_path / "a.conll"), 3, seed=0)
    assert np.array_equal(fold_of[::2], fold_of[1::2]) and set(fold_of) == {0, 1, 2}


def test_random_labels_score_as_chance_even_with_copies(quick):
    found = mek.cross_validate("classifier", draw(60, noise=1) * 3, folds=3, **quick)
    accuracies = [one["accuracy"] for one in found["folds"]]
    assert sum(one["examples"] for one in found["folds"]) == 180
    assert (
        found["mean"]["accuracy"]
        == pytest.approx(np.mean(accuracies))
        == pytest.approx(1 / 3, abs=0.2)
    )
    assert found["std"]["accuracy"] == pytest.approx(np.std(accuracies, ddof=1))


def test_the_command_cross_validates(flags, tmp_path, capsys):
    command = ["evaluate", "--folds=2", f"--train={write(tmp_path / 'a.jsonl', draw(60))}", *flags]
    assert main([*command, "--task=classifier", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (list(found), found["mean"]["accuracy"]) == (["folds", "mean", "std"], 1)
    assert main(command) == 0
    assert capsys.readouterr().out.splitlines()[-2].split()[:2] == ["mean", "100.00"]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 99}, "too few for 99"),
        ({"out": "x"}, "keep none"),
        ({"seed": -1}, "seed"),
    ],
)
def test_folds_refuse_what_cannot_work(choices, message, quick):
    with pytest.raises(MekError, match=message):
        mek.cross_validate("classifier", draw(30), **quick | choices)


def test_an_audit_puts_the_changed_classes_first(quick, flags, tmp_path, capsys):
    pairs, changed = draw(100), {}
    for row in (3, 50, 77):
        text, right = pairs[row]
        pairs[row] = text, next(topic for topic in TOPICS if topic != right)
        changed[row] = pairs[row][1], right
    frame = pd.DataFrame(pairs, columns=["text", "label"])
    suspects = mek.audit("classifier", frame, embeddings=quick["embeddings"])
    assert {one["row"]: (one["given"], one["suggested"]) for one in suspects[:3]} == changed
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert main(["audit", str(tmp_path / "a.csv"), "--json", "--top=3", *flags]) == 0
    listed = json.loads(capsys.readouterr().out)["suspects"]
    assert [one["line"] for one in listed] == [one["row"] + 2 for one in suspects[:3]]


def test_an_audit_finds_a_mistyped_class(quick):
    first, *_ = mek.audit("classifier", [("we saw soup", "fodo"), *draw(60)], folds=3, **quick)
    assert (first["row"], first["given"], first["suggested"]) == (0, "fodo", "food")


def test_an_audit_of_several_labels(quick):
    pairs = [(text, [label]) for text, label in draw(90)]
    pairs[5] = "we saw soup", ["food", "sport"]
    first, *_ = mek.audit("classifier", pairs, multi_label=True, folds=3, **quick)
    assert (first["row"], first["given"], first["suggested"]) == (5, ["food", "sport"], ["food"])


@pytest.mark.slow
def test_an_audit_finds_wrong_missing_and_spurious_entities(toy, tmp_path, capsys):
    wrong = "Ken B-PER\nhates O\nOslo B-PER\n. O\n\nRome O\nloves O\nAna B-PER\n\n"
    wrong += "Omar B-PER\nloves B-LOC\nRome B-LOC\n\n"
    (tmp_path / "a.conll").write_text(wrong + toy.train_tags.read_text("utf-8"), encoding="utf-8")
    quick = ["--units=8", "--epochs=8", "--learning_rate=0.03", "--dropout=0.1", "--folds=2"]
    tables = f"--embeddings={','.join(map(str, toy.embeddings))}"
    assert main(["audit", str(tmp_path / "a.conll"), "--json", tables, *quick]) == 0
    suspects = json.loads(capsys.readouterr().out)["suspects"][:3]
    assert {(one["line"], one["text"], one["given"], one["suggested"]) for one in suspects} == {
        (3, "Oslo", "PER", "LOC"),
        (6, "Rome", None, "LOC"),
        (11, "loves", "LOC", None),
    }


MIXED = [f"{filler} {pair}" for pair in ("soup goal", "rain bread") for filler in FILLERS[:5]]


def test_suggestions_are_unsure_and_unlike_one_another(topics):
    texts = [text for text, _ in draw(700, seed=3)] + MIXED + ["", MIXED[0].upper()]
    chosen = mek.suggest(topics, pd.Series(texts), 2)
    assert sorted(one.text.split(" ", 1)[1] for one in chosen) == ["rain bread", "soup goal"]
    assert [texts[one.row] for one in chosen] == [one.text for one in chosen]


def test_no_text_is_suggested_twice_or_if_it_is_labelled(topics):
    chosen = mek.suggest(topics, [*MIXED, *MIXED, " "], 50, labelled=[(MIXED[0].upper(), "food")])
    assert sorted(one.text for one in chosen) == sorted(MIXED[1:])


def test_the_command_suggests_with_each_rows_fields(tagger, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("id,text\n1,Ana loves Rome .\n2,qq zz xx\n", encoding="utf-8")
    assert main(["suggest", str(tagger.folder), f"--input={tmp_path / 'a.csv'}", "--count=1"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["id"], found["text"]) == ("2", "qq zz xx")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_the_loop_closes_with_named_columns(suffix, train_topics, tmp_path):
    frame = pd.DataFrame(draw(60), columns=["Ticket body", "Queue"])
    named = {"text_column": "Ticket body", "label_column": "Queue"}
    model = train_topics(frame, **named)
    chosen = mek.suggest(model, MIXED, 3, labelled=[(MIXED[0], "food")])
    model.write(chosen, path := tmp_path / f"next.{suffix}")
    written = pd.read_csv(path) if suffix == "csv" else pd.read_json(path, lines=True)
    assert [MIXED[row] for row in written["row"]] == list(written["text"])
    assert model.evaluate(path)["accuracy"] == 1
    assert len(read_corpus([frame, path], "classifier", ReadOptions(**named)).examples) == 63
