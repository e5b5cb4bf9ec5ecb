import json

import numpy as np
import pytest

import mek
from mek import MekError


def test_the_saved_model_scores_on_dev_what_training_reported(train_toy, toy, tmp_path):
    dev = tmp_path / "dev.conll"
    new_words = "\nLYON B-LOC\nloves O\nQux B-PER\n\nIda B-LOC\n"
    dev.write_bytes(toy.dev_tags.read_bytes() + new_words.encode())
    model = train_toy("tagger", dev=dev, test=dev, recipe="paper", epochs=2)
    assert 0 < model.scores["dev"]["f1"] < 1
    assert model.evaluate(dev) == model.scores["dev"] == model.scores["test"]
    assert "Qux" in json.loads((model.folder / "vocabulary.json").read_bytes())["words"]


def test_output_is_in_the_users_scheme_and_test_words_stay_out(train_toy, toy, tmp_path):
    train, test = tmp_path / "train.conll", tmp_path / "test.conll"
    train.write_bytes(toy.train_tags.read_bytes().replace(b"B-", b"I-"))
    test.write_text("Lyon I-LOC\nloves O\n", encoding="utf-8")
    model = train_toy("tagger", train=train, dev=None, test=test, character_filters=0)
    (result,) = model.predict(["Ana Silva loves Rome"])
    assert [token.tag for token in result.tokens] == ["I-PER", "I-PER", "O", "I-LOC"]
    assert model.scores["dev"]["examples"] >= 12
    assert "Lyon" not in json.loads((model.folder / "vocabulary.json").read_bytes())["words"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": "absent.conll"}, "absent.conll"),
        ({"embeddings": ["absent.txt"]}, "absent.txt"),
        ({"recipe": "slow"}, "--recipe must be one of: fast, best, paper.*'slow'"),
        ({"epoch": 3}, "no setting 'epoch'"),
        ({"epochs": 0}, "--epochs must be a whole number from 1"),
        ({"dropout": 1.0}, "--dropout must be a number, at least 0 and below 1"),
        ({"case": ["lower"] * 3}, "`case` takes one value, or one for each of the 2 tables"),
        ({"encoder": "conv"}, "tagger has no encoder conv"),
        ({"max_tokens": 9}, "--max_tokens does nothing for tagger"),
        ({"class_weights": "balanced"}, "It is for: classifier, joint"),
        ({"multi_label": True}, "--multi_label is for classifiers"),
        ({"combine": "svd"}, "cannot widen the tables' 10 values to 200"),
        ({"max_dim": 100}, "need --embeddings=auto"),
        ({"embeddings": "auto", "finetune": [True, False]}, "--finetune takes one value"),
        ({"start_from": "earlier"}, "brings its own tables"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(train_toy, tmp_path, settings, message):
    with pytest.raises(MekError, match=message):
        train_toy("tagger", out=tmp_path / "model", **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("names", [["thesis.tex"], ["mek.json", "thesis.tex"], ["scores.json"]])
def test_an_out_folder_that_holds_something_else_is_left_alone(train_toy, tmp_path, names):
    for name in names:
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(MekError, match=f"holds {names[0]}.*--out"):
        train_toy("tagger", out=tmp_path)
    with pytest.raises(MekError, match="is a file"):
        train_toy("tagger", out=tmp_path / names[0])
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {b"mine"}


def test_cleaning_refuses_text_that_it_would_wipe_out(train_toy, tmp_path):
    path = tmp_path / "russian.csv"
    path.write_text("text,label\nОчень хорошо 5!,a\nОчень плохо 1!,b\n", encoding="utf-8")
    with pytest.raises(mek.MekError, match="Set --noclean"):
        train_toy("classifier", train=path, dev=path, recipe="paper")


def test_numpy_settings_work_and_an_idle_one_is_named(train_toy):
    with pytest.warns(mek.MekWarning, match="--momentum does nothing with --optimizer=adam"):
        model = train_toy("classifier", epochs=np.int64(1), momentum=np.float32(0.5))
    assert len(json.loads((model.folder / "history.json").read_bytes())) == 1
