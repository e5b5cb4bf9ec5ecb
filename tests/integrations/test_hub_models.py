"""Models on a mock of the hub, and their cards."""

import json

import pytest
from huggingface_hub import ModelCard, constants

import mek
from mek import MekError
from mek.cli.main import main
from tests.training.test_linear import TEXTS, draw, write

COMMIT = "c" * 40


@pytest.fixture
def upload(server, use_hub):
    def upload(folder):
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            for revision in ("main", COMMIT):
                name = path.relative_to(folder).as_posix()
                server.files[f"/org/tiny/resolve/{revision}/{name}"] = path.read_bytes()

    use_hub(server.url)
    server.headers["X-Repo-Commit"] = COMMIT
    return upload


def test_a_model_loads_from_the_hub_and_then_offline(tagger, upload, tmp_path, monkeypatch):
    upload(tagger.folder)
    model = mek.load("hf:org/tiny")
    assert (model.predict(TEXTS), model.scores) == (tagger.predict(TEXTS), tagger.scores)
    assert (model.save(tmp_path / "copy") / "model.keras").is_file()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert main(["export", "hf:org/tiny", "--format=onnx", f"--out={tmp_path / 'a.onnx'}"]) == 0


def test_what_is_no_whole_model_is_refused(topics, upload, server):
    with pytest.raises(MekError, match="hf:org/tiny: is not a mek model"):
        mek.load("hf:org/tiny")
    upload(topics.folder)
    del server.files[f"/org/tiny/resolve/{COMMIT}/weights.npz"]
    with pytest.raises(MekError, match=r"weights\.npz cannot be downloaded"):
        mek.load("hf:org/tiny")


def test_a_manifest_cannot_name_a_file_outside_its_folder(upload, server):
    server.files["/org/tiny/resolve/main/mek.json"] = json.dumps({"files": {"../a": ""}}).encode()
    with pytest.raises(MekError, match="is not a mek model"):
        mek.load("hf:org/tiny")


def test_the_card_has_the_data_scores_and_licences_as_text(train_topics, tmp_path):
    pairs = [(text, label.replace("food", "<b>a|b")) for text, label in draw(60)]
    table = mek.vectors.from_arrays(["soup"], [[1.0]], "glove-6b-100")
    train = write(tmp_path / "tickets.jsonl", pairs)
    model = train_topics(train, test=[("rain", "weather")], embeddings=[table])
    card = ModelCard.load(model.folder / "README.md")
    assert card.data.library_name == "mek" and str(tmp_path) not in card.content
    for part in (
        "| train | tickets.jsonl | 60 |",
        "data in memory | 1 | f1 about 100",
        r"\<b\>a\|b",
    ):
        assert part in card.text
    assert "| glove-6b-100 | PDDL 1.0 |" in card.text
