import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mek
from mek.cli.main import main


@pytest.fixture
def shrink(tagger, toy, tmp_path):
    def run(*flags, out=tmp_path / "small"):
        return main(
            ["shrink", str(tagger.folder), f"--data={toy.dev_tags}", f"--out={out}", *flags]
        )

    return run


def confidences(model, text):
    return [token.confidence for token in model.predict([text])[0].tokens]


def test_a_small_model_answers_nearly_alike_and_reports_its_cost(shrink, tagger, tmp_path, capsys):
    assert shrink("--json", "--precompute=2") == 0
    before, after = json.loads(capsys.readouterr().out).values()
    assert after["megabytes"] < before["megabytes"] / 2
    assert after["f1"] == before["f1"] == tagger.scores["dev"]["f1"]
    small = mek.load(tmp_path / "small")
    text = "Ida Silva loves Lyon ."
    assert_allclose(confidences(small, text), confidences(tagger, text), atol=0.01)
    assert confidences(small, text) != confidences(tagger, text)
    assert main(["export", str(small.folder), "--format=onnx", f"--out={tmp_path}/x.onnx"]) == 0


def test_pruned_words_become_unknown(shrink, tmp_path, capsys):
    assert shrink("--prune=0") == 0
    assert "megabytes" in capsys.readouterr().out
    rows = mek.vectors.open_table(tmp_path / "small" / "tables" / "1" / "pretrained")
    assert "Rome" in rows and "Lyon" not in rows


def test_the_original_is_never_overwritten_and_is_needed_to_train(
    shrink, tagger, train_toy, tmp_path
):
    assert shrink(out=tagger.folder) == shrink(out=tagger.folder / "inner") == 1
    assert shrink(out=shutil.copytree(tagger.folder, tmp_path / "full")) == 1
    assert shrink() == 0
    with pytest.raises(mek.MekError, match="was shrunk.*Use the original"):
        train_toy("tagger", start_from=tmp_path / "small", embeddings=None)


def test_8_bit_rows_keep_their_own_scales(tmp_path):
    rows = np.random.default_rng(0).normal(size=(4, 9)) * [[1e-6], [1], [1e6], [0]]
    mek.vectors.from_arrays("abcd", rows).save(tmp_path / "table", dtype="int8")
    found = mek.vectors.open_table(tmp_path / "table").lookup(list("abcd"))
    assert (np.abs(found - rows) <= np.abs(rows).max(axis=1, keepdims=True) / 253).all()
