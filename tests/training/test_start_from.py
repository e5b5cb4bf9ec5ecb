import json
import shutil

import pytest

import mek
from mek import MekError


@pytest.mark.slow
def test_with_no_learning_the_model_stays_as_it_was(train_toy, toy, tmp_path):
    """The new file has new words, characters and shapes, and only some of the labels."""
    lower = tmp_path / "lower.txt"
    lower.write_bytes(toy.embeddings[0].read_bytes().replace(b"lyon", b"paris"))
    base = train_toy(
        "tagger",
        **{"embeddings": [lower, toy.embeddings[1]], "finetune": True, "missing": "predicted"},
        **{"combine": "gated", "combined_dim": 6, "word_shapes": True, "character_filters": 3},
        **{"layers": 2, "epochs": 1, "averaging": 0.5},
    )
    (through_keras,) = json.loads((base.folder / "history.json").read_bytes())
    assert base.evaluate(toy.dev_tags)["f1"] == through_keras["f1"]
    lower.unlink()
    data = tmp_path / "new.conll"
    data.write_text("Lyon B-LOC\nloves O\nQX-7 O\nROME B-LOC\n", encoding="utf-8")
    texts = ["Lyon loves QX-7 and ROME.", "Ida Silva hates Paris"]
    further = mek.train(
        "tagger",
        data,
        **{"dev": data, "out": tmp_path / "further", "start_from": base},
        **{"learning_rate": 0.0, "epochs": 1, "dropout": 0.0, "calibrate": False},
    )
    for before, after in zip(base.predict(texts), further.predict(texts), strict=True):
        assert [t.tag for t in after.tokens] == [t.tag for t in before.tokens]
        expected = pytest.approx([t.confidence for t in before.tokens], abs=1e-4)
        assert [t.confidence for t in after.tokens] == expected


def test_it_learns_a_new_class_in_place_and_keeps_the_old(classifier, toy, tmp_path):
    folder = shutil.copytree(classifier.folder, tmp_path / "model")
    data = tmp_path / "more.csv"
    data.write_bytes(toy.dev_classes.read_bytes() + b"Ana Silva Rome,blank\n" * 10)
    model = mek.train(
        "classifier", data, dev=data, out=folder, start_from=folder, epochs=25, learning_rate=0.03
    )
    results = model.predict(["Ana Silva Rome", "Ken loves Oslo", "Ken hates Oslo"])
    assert [result.label for result in results] == model.labels == ["blank", "happy", "sad £"]


def write_animals(path):
    """Has names in it too, but marks only the animals."""
    sentences = [
        f"{who} O\n{verb} O\n{animal} B-ANIMAL\n"
        for who in ("Ana", "Rome", "Ken", "Oslo")
        for verb in ("loves", "hates")
        for animal in ("cats", "rats", "bats")
    ]
    path.write_text("\n".join(sentences), encoding="utf-8")
    return path


@pytest.mark.parametrize("keeps", [True, False])
def test_a_file_that_marks_only_a_new_type_takes_no_old_one_away(tagger, toy, tmp_path, keeps):
    data = write_animals(tmp_path / "animals.conll")
    choices = {"learning_rate": 0.02, "dropout": 0.1, "test": data}
    choices |= {} if keeps else {"keep_unmarked": False}
    model = mek.train("tagger", data, out=tmp_path / "out", start_from=tagger.folder, **choices)
    (result,) = model.predict(["Ana loves cats"])
    assert [one.label for one in result.entities] == ["PER", "ANIMAL"][not keeps :]
    assert model.scores["test"]["f1"] == 1
    assert not keeps or model.evaluate(toy.dev_tags)["f1"] >= tagger.scores["dev"]["f1"] - 0.02


def test_a_file_with_no_entity_corrects_the_model(tagger, tmp_path):
    data = tmp_path / "corrections.conll"
    data.write_text("Ken O\nloves O\n\nKen O\nhates O\n\n" * 8, encoding="utf-8")
    choices = {"start_from": tagger.folder, "learning_rate": 0.01}
    model = mek.train("tagger", data, out=tmp_path / "out", **choices)
    texts = ["Ken loves", "Omar hates Rome"]
    assert [len(one.entities) for one in tagger.predict(texts)] == [1, 2]
    assert [len(one.entities) for one in model.predict(texts)] == [0, 2]


@pytest.mark.filterwarnings("error:.*the only label")
def test_a_file_of_one_new_class_does_not_wipe_out_the_others(classifier, tmp_path):
    data = tmp_path / "more.csv"
    data.write_text(
        "text,label\n" + "lorem ipsum,blank\nipsum dolor sit,blank\n" * 10, encoding="utf-8"
    )

    def labels(**choices):
        choices |= {"start_from": classifier.folder, "learning_rate": 0.02}
        model = mek.train("classifier", data, out=tmp_path / "out", **choices)
        return [
            one.label for one in model.predict(["lorem ipsum", "Ken loves Oslo", "Ken hates Oslo"])
        ]

    assert labels() == ["blank", "happy", "sad £"]
    assert labels(class_weights="balanced") == ["blank", "happy", "sad £"]
    assert labels(rehearsal=0) == ["blank"] * 3


def test_a_file_that_gives_only_a_new_label_takes_no_old_one_away(train_toy, toy, tmp_path):
    base = train_toy("classifier", multi_label=True, epochs=8)
    texts = [f"{who} {verb} Oslo" for who in ("Ana", "Lyon") for verb in ("loves", "hates")] * 10
    rows = [f"{text},{'personal' * text.startswith('Ana')}" for text in texts]
    (data := tmp_path / "more.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    choices = {"start_from": base.folder, "learning_rate": 0.02}
    model = mek.train("classifier", data, out=tmp_path / "out", **choices)
    found = [sorted(one.labels) for one in model.predict(texts[1:3])]
    assert found == [["personal", "sad £"], ["happy"]]


def test_what_cannot_change_is_refused(tagger, toy, tmp_path):
    def train(task="tagger", data=toy.train_tags, **settings):
        mek.train(task, data, out=tmp_path / "out", start_from=tagger.folder, **settings)

    with pytest.raises(MekError, match="was built with units=8, which cannot change"):
        train(units=9)
    with pytest.raises(MekError, match="for tagger, not for classifier"):
        train("classifier", toy.train_classes)
    with pytest.raises(MekError, match="reads 0 feature columns"):
        train(feature_columns=2)
    with pytest.raises(MekError, match="its tags are plain, but those of .* mark spans"):
        train(scheme="plain")
