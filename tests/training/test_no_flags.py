"""What a run chooses when it names no tables. Small files stand in for the default ones."""

import json

import numpy as np
import pytest

import mek
import mek.vectors
from mek.tasks.classifier import Classifier, linear
from tests.training.test_linear import FILLERS, TOPICS, draw, write
from tests.training.test_resume import Notes


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    words, paths = [*FILLERS, *sum(TOPICS.values(), [])], []
    for seed, width in enumerate((200, 330)):
        rows = np.random.default_rng(seed).normal(size=(len(words), width)).astype(np.float32)
        mek.vectors.from_arrays(words, rows).save(tmp_path / str(width))
        paths.append(str(tmp_path / str(width)))
    monkeypatch.setattr("mek.training.prepare.language.DEFAULT_TABLES", paths)
    return paths


@pytest.fixture
def train(tmp_path):
    def train(count, **settings):
        data = write(tmp_path / "train.jsonl", draw(count))
        model = mek.train("classifier", data, out=tmp_path / "model", **settings)
        return json.loads((model.folder / "mek.json").read_bytes())

    return train


def test_only_tables_that_the_user_did_not_name_are_narrowed(train, tables):
    def widths(**settings):
        return [
            one["dim"] for one in train(30, encoder="linear", **settings)["training"]["coverage"]
        ]

    assert widths() == [192, 320]
    assert widths(embeddings=tables) == widths(table_dim=0) == [200, 330]


@pytest.mark.parametrize("helps", [True, False])
def test_best_keeps_the_sentence_encoder_only_if_it_helps(helps, train, tiny_elmo, monkeypatch):
    monkeypatch.setattr(Classifier, "sentence_encoder", f"elmo:{tiny_elmo}")
    monkeypatch.setattr(linear, "_CLEARLY_LOWER", 100 if helps else 0.01)
    manifest = train(45, recipe="best", reporter=(notes := Notes()))
    assert [one["kind"] for one in manifest["operations"]] == ["linear"]
    assert len(manifest["encoders"]) == helps
    assert any(note.endswith("added." if helps else "left out.") for note in notes.notes)


def test_best_goes_on_if_the_encoder_cannot_be_fetched(train, monkeypatch):
    def refuse(*_, **__):
        raise mek.vectors.DownloadError("no network")

    monkeypatch.setattr("mek.encoders.load", refuse)
    with pytest.warns(mek.MekWarning, match="no sentence encoder: no network"):
        assert train(45, recipe="best")["encoders"] == []


def test_best_blends_a_network_with_the_sentence_encoder(train, tiny_elmo, monkeypatch, tmp_path):
    monkeypatch.setattr(Classifier, "sentence_encoder", f"elmo:{tiny_elmo}")
    monkeypatch.setattr(linear, "_CLEARLY_LOWER", 100)
    quick = {"encoder": "conv", "filters": 2, "epochs": 2}
    manifest = train(300, recipe="best", blend=True, **quick)
    further = train(30, start_from=tmp_path / "model", epochs=1)
    for one in (manifest, further):
        assert (one["operations"][-1]["kind"], len(one["encoders"])) == ("blend", 1)
    assert mek.load(tmp_path / "model").predict(["we saw rain"])[0].label == "weather"
