import contextlib
import gc
import json
import os
import random

import numpy as np
import pytest

import mek
from mek import MekError
from mek.text.task_table import TASKS, find_task
from tests.tasks import toy_files

WORDS = ["Ana", "Ida", "Qux", "LYON", "Rome", "Silva", "loves", "hates", "."]
SMALL = {
    "spans": {"lstm_bits": 16},  # in 8 bits, one close call goes the other way
    "tagger": {"recipe": "paper", "character_filters": 3},
    "joint": {"character_filters": 0},
    "srl": {"layers": 1, "character_filters": 0},
    "coref": {"character_filters": 0, "dense_units": 8, "longest_span": 3, "span_dim": 0},
}
# tests/tasks/test_zoo_variants.py compares the scores of these two, and their logits.
ELSEWHERE = [("entailment", "bcn"), ("qa", "bigru")]
ELSEWHERE += [("classifier", "linear")]  # test_linear.py compares it with scikit-learn
MODELS = [(task, encoder) for task in TASKS for encoder in find_task(task).architectures]


def hard_data(task, toy, folder):
    """Returns training data, and dev data with new words on which any change moves the scores."""
    chance, dev = random.Random(0), folder / "dev.jsonl"
    if task in toy_files.FILES:
        train = toy_files.write(folder, task)
        text = train.read_text("utf-8").replace("Omar", "LYON").replace("Rome", "Idaa")
        (dev := folder / f"dev{train.suffix}").write_text(text.replace("hates", "Silva"), "utf-8")
        return train, dev
    examples = mek.text.read_corpus(toy.train_tags).examples
    labelled = [(one.tokens, one.tags, str("loves" in one.tokens)) for one in examples]
    noise = [(chance.choices(WORDS, k=len(tags)), tags, label) for _, tags, label in labelled]
    for path, rows in ((folder / "train.jsonl", labelled), (dev, noise)):
        records = (
            {"tokens": words, "tags": tags, "label": label}
            if find_task(task).has_tags
            else {"text": " ".join(words), "label": label}
            for words, tags, label in rows
        )
        path.write_text("".join(f"{json.dumps(one)}\n" for one in records), "ascii")
    return folder / "train.jsonl", dev


@pytest.mark.filterwarnings("ignore::mek.MekWarning")
@pytest.mark.parametrize(
    ("task", "choices"),
    [
        *((task, {"encoder": one}) for task, one in MODELS if (task, one) not in ELSEWHERE),
        ("classifier", {"encoder": "conv", "multi_label": True}),
    ],
    ids=str,
)
def test_the_saved_model_scores_on_dev_what_keras_scored_in_training(
    task, choices, train_toy, toy, tmp_path, monkeypatch
):
    from mek.training.fit.trainer import Trainer

    by_epoch, score_dev = [], Trainer.score_dev

    def record(trainer):
        by_epoch.append(score_dev(trainer))
        return by_epoch[-1]

    monkeypatch.setattr(Trainer, "score_dev", record)
    train, dev = hard_data(task, toy, tmp_path)
    model = train_toy(task, train=train, dev=dev, epochs=2, **SMALL.get(task, {}) | choices)
    manifest = json.loads((model.folder / "mek.json").read_bytes())
    through_keras = by_epoch[manifest["training"]["best_epoch"] - 1]
    assert 0 < through_keras["f1"] < 1
    for scores in (model.evaluate(dev), model.scores["dev"]):
        assert shared(scores, through_keras) == through_keras


def shared(scores, others):
    """Leaves out the intervals and confidences, which training does not measure."""
    return {
        name: shared(scores[name], one) if name == "classes" else scores[name]
        for name, one in others.items()
    }


def test_dev_words_are_in_the_vocabulary_and_training_leaves_the_callers_process(
    train_toy, tmp_path
):
    import keras
    import tensorflow as tf

    def draws_after(work):
        keras.utils.set_random_seed(1)
        of_keras = [float(keras.random.uniform(()))]
        work()
        of_keras.append(float(keras.random.uniform(())))
        return of_keras, float(tf.random.uniform(())), random.random(), np.random.random()

    dev, out, variables = tmp_path / "dev.csv", tmp_path / "model", dict(os.environ)
    dev.write_text("text,label\nQux loves Rome,happy\n", encoding="ascii")
    choices = {"dev": dev, "out": out, "encoder": "conv", "epochs": 1}
    assert draws_after(lambda: train_toy("classifier", **choices)) == draws_after(lambda: None)
    assert (os.environ, gc.isenabled()) == (variables, True)
    assert "Qux" in json.loads((out / "vocabulary.json").read_bytes())["words"]


@pytest.mark.parametrize("texts", [["Ana"], ["Ana", None]])
@pytest.mark.parametrize("is_enabled", [True, False])
def test_predicting_leaves_the_collector_as_it_was(tagger, is_enabled, texts):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with contextlib.suppress(MekError):
            tagger.predict(texts)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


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
        ({"train_share": [1, 1]}, "--train_share must be a number"),
        ({"dropout": 1.0}, "--dropout must be a number, at least 0 and below 1"),
        ({"case": ["lower"] * 3}, "`case` takes one value, or one for each of the 2 tables"),
        ({"encoder": "conv"}, "tagger has no encoder conv"),
        ({"max_tokens": 9}, "--max_tokens does nothing for tagger"),
        ({"class_weights": "balanced"}, "It is for: classifier, joint"),
        ({"multi_label": True}, "--multi_label is for classifiers"),
        ({"combine": "svd"}, "cannot widen the tables' 10 values to 200"),
        ({"max_dim": 100}, "need --embeddings=auto"),
        ({"embeddings": "auto", "finetune": [True, False]}, "--finetune takes one value"),
        ({"start_from": "base"}, "brings its own tables"),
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
        model = train_toy(
            "classifier", encoder="conv", epochs=np.int64(1), momentum=np.float32(0.5)
        )
    assert len(json.loads((model.folder / "history.json").read_bytes())) == 1
