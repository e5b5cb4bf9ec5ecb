"""With `--table_dim`, a frozen subword table is stored once, and gives what training saw."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mek
from mek.cli.main import main
from mek.layers.embedding_table import EmbeddingTable
from mek.reporting import Reporter
from mek.text import ReadOptions
from mek.training.fit.building import word_tables
from mek.training.prepare.data import read_data
from mek.training.prepare.preparation import prepare
from mek.training.prepare.request import Request
from tests.export.saved_keras import open_features
from tests.export.test_subwords import byte_level, wordpiece
from tests.vectors.test_hub import make_model

QUICK = {"encoder": "conv", "filters": 4, "epochs": 1}


def rows_in_keras(model, words):
    network = keras.saving.load_model(model.folder / "model.keras")
    ids = open_features(model).vocabulary.ids(words)
    return np.hstack([table(ids) for table in word_tables(network)])


@pytest.fixture(scope="module")
def model(train_toy, tmp_path_factory):
    """Its first table is frozen, and its second is tuned."""
    folders = [tmp_path_factory.mktemp("hub") / make.__name__ for make in (byte_level, wordpiece)]
    for folder, make in zip(folders, (byte_level, wordpiece), strict=True):
        make_model(folder, make())
    tables = [f"hf:{folder}" for folder in folders]
    return train_toy("classifier", embeddings=tables, table_dim=3, finetune=[False, True], **QUICK)


def test_only_the_tuned_table_has_a_row_for_each_word(model):
    features = open_features(model)
    frozen, tuned = features.embeddings
    assert features.widths == [3, 3] and frozen.lookup.table.has_8_bits
    assert len(frozen.rows) == 2 and len(tuned.rows) > 10
    words = features.vocabulary.words
    found, expected = features.vectors(words), rows_in_keras(model, words)
    assert_allclose(found[:, :3], expected[:, :3], atol=np.abs(expected).max() / 250)
    assert (found[:, 3:] == expected[:, 3:]).all()


def test_training_further_with_frozen_tables_keeps_what_was_tuned(model, train_toy):
    further = train_toy(
        "classifier", start_from=model.folder, embeddings=None, finetune=False, **QUICK
    )
    words = [*open_features(model).vocabulary.words, "unseen"]
    assert_allclose(open_features(further).vectors(words), open_features(model).vectors(words))


def test_it_can_be_shrunk_twice(model, toy, tmp_path):
    for source, out in ((model.folder, tmp_path / "a"), (tmp_path / "a", tmp_path / "b")):
        assert main(["shrink", str(source), f"--data={toy.dev_classes}", f"--out={out}"]) == 0
    found, expected = (one.predict(["Ana loves Lyon"])[0] for one in (mek.load(out), model))
    assert found.scores == pytest.approx(expected.scores, abs=0.01)


def test_a_linear_model_stores_no_row_for_a_word_either(model, toy, tmp_path):
    tables = [mek.vectors.open_table(model.folder / "tables/0/pretrained")]
    choices = {"embeddings": tables, "encoder": "linear", "table_dim": 2}
    linear = mek.train("classifier", toy.train_classes, out=tmp_path, **choices)
    assert open_features(linear).embeddings[0].rows.shape == (2, 2)
    assert linear.evaluate(toy.dev_classes)["accuracy"] == 1


def test_rows_that_change_after_loading_are_saved_whole(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 50)).astype(np.float32)
    table = EmbeddingTable(4, 300, 50, rows=rows)
    table.saves_8_bits = True
    keras.Sequential([keras.Input((None,), dtype="int32"), table]).save(tmp_path / "small.keras")
    loaded = keras.saving.load_model(tmp_path / "small.keras")
    loaded.layers[0].rows.assign(rows)
    loaded.save(tmp_path / "whole.keras")
    small, whole = ((tmp_path / f"{name}.keras").stat().st_size for name in ("small", "whole"))
    assert whole - small > 0.7 * rows.nbytes
    again = keras.saving.load_model(tmp_path / "whole.keras")
    assert (again.layers[0].rows.numpy() == rows).all()


@pytest.mark.parametrize(
    ("recipe", "factor", "warned"), [("paper", 10, 1), ("paper", 2, 0), ("fast", 10, 0)]
)
def test_unscaled_tables_that_differ_much_in_size_get_a_warning(
    recipe, factor, warned, toy, recwarn
):
    data = read_data("tagger", toy.train_tags, None, None, ReadOptions())
    tables = [
        mek.vectors.from_arrays(["ana", "rome"], size * np.eye(2), name)
        for name, size in (("small", 1), ("large", factor))
    ]
    prepare(data, Request(recipe, {}, tables), Reporter())
    assert sum("large are 10 times those of small" in str(one.message) for one in recwarn) == warned
