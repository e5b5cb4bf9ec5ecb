import shutil

import pytest

import mek
from mek import MekError


def test_with_no_learning_the_model_stays_as_it_was(train_toy, toy, tmp_path):
    """The new file has new words, characters and shapes, and only some of the labels."""
    lower = tmp_path / "lower.txt"
    lower.write_bytes(toy.embeddings[0].read_bytes().replace(b"lyon", b"paris"))
    earlier = train_toy(
        "tagger",
        **{"embeddings": [lower, toy.embeddings[1]], "finetune": True, "missing": "predicted"},
        **{"combine": "gated", "combined_dim": 6, "word_shapes": True, "character_filters": 3},
        **{"layers": 2, "epochs": 1, "averaging": 0.5},
    )
    assert earlier.evaluate(toy.dev_tags) == earlier.scores["dev"]
    lower.unlink()
    data = tmp_path / "new.conll"
    data.write_text("Lyon B-LOC\nloves O\nQX-7 O\nROME B-LOC\n", encoding="utf-8")
    texts = ["Lyon loves QX-7 and ROME.", "Ida Silva hates Paris"]
    further = mek.train(
        "tagger",
        data,
        **{"dev": data, "out": tmp_path / "further", "start_from": earlier.folder},
        **{"learning_rate": 0.0, "epochs": 1, "dropout": 0.0},
    )
    for before, after in zip(earlier.predict(texts), further.predict(texts), strict=True):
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
