import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mek
from mek.cli.main import main
from mek.models.keras_file import load_keras_model
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.tasks.settings import Settings
from mek.training.prepare.batches import EncodedTexts
from mek.training.prepare.contextual import choose_layers

TEXTS = [["Ana", "loves", "Rome", "."], ["Oslo", "hates", "Omar"], ["Ken"]]
FEW = {"epochs": 2, "units": 4}


def keras_outputs(model, texts):
    """What the Keras model in the folder makes of texts, fed as in training."""
    manifest = files.read_manifest(model.folder)
    examples = EncodedTexts(
        texts, Features.open(model.folder, manifest["features"]).vocabulary, None
    )
    sources = mek.loading.open_encoders(model.folder, manifest)
    examples.read_with([mek.encoders.cache.CachedEncoder(*source) for source in sources])
    return load_keras_model(model.folder / "model.keras")(examples.inputs(np.arange(len(texts))))


def assert_classifies_as_keras(model):
    wanted = np.exp(keras_outputs(model, TEXTS))
    found = [list(result.scores.values()) for result in model.predict([*TEXTS, []])]
    assert_allclose(found[:-1], wanted / wanted.sum(axis=1, keepdims=True), atol=3e-3)
    assert sum(found[-1]) == pytest.approx(1)


@pytest.fixture(scope="module")
def mixed(train_toy, toy, tiny_elmo, tiny_bert, tmp_path_factory):
    copies = [
        shutil.copytree(one, tmp_path_factory.mktemp("x") / one.name)
        for one in (tiny_elmo, tiny_bert)
    ]
    sources = f"elmo:{copies[0]},{toy.embeddings[0]},transformer:{copies[1]}"
    settings = {"placement": "both", "mix": ["all", "last"], "mix_norm": True, "context": 12}
    model = train_toy("tagger", embeddings=sources, character_filters=0, **settings)
    for copy in copies:
        shutil.rmtree(copy)
    return model


def test_a_tagger_predicts_as_it_trained_with_its_sources_gone(mixed):
    history = files.read_json(mixed.folder / files.HISTORY)
    assert mixed.scores["dev"]["f1"] == pytest.approx(max(one["f1"] for one in history), abs=0.03)
    scores = keras_outputs(mixed, TEXTS)
    surprises = mek.losses.CRFLoss().call(np.maximum(mek.crf.decode(scores), 0), scores)
    found = [result.n_best[0].probability for result in mixed.predict(TEXTS, n_best=1)]
    assert_allclose(found, np.exp(-surprises), atol=3e-3)
    mixes = mek.analysis.mix_weights(mixed.folder)
    assert [(one["placement"], len(one["shares"])) for one in mixes] == [
        ("input", 2), ("input", 1), ("output", 2), ("output", 1),
    ]  # fmt: skip
    assert mixed.predict([]) == [] and mixed.predict([""])[0].tokens == []


def test_8_bit_encoders_predict_without_tensorflow(mixed, run_python):
    script = (
        "import sys, mek; print(mek.load(sys.argv[1]).predict(['Ida loves Lyon']), "
        "'tensorflow' in sys.modules)"
    )
    ran = run_python("-c", script, mixed.folder)
    assert ran.stdout == f"{mixed.predict(['Ida loves Lyon'])} False\n", ran.stderr


def test_a_model_keeps_its_encoders_bits_and_blocks(train_toy, tiny_bert):
    choices = {"encoder_bits": 32, "encoder_blocks": 1, "epochs": 1}
    first = train_toy("classifier", embeddings=f"transformer:{tiny_bert}", **choices)
    second = train_toy("classifier", start_from=first, epochs=1, units=None, embeddings=None)
    manifest = files.read_manifest(second.folder)
    ((encoder, layers),) = mek.loading.open_encoders(second.folder, manifest)
    assert (encoder.bits, encoder.layers, layers) == (32, 2, 2)


def test_an_encoder_that_is_given_reduced_stays_so(tiny_bert):
    encoder = mek.encoders.load(f"transformer:{tiny_bert}").reduced(8, 1)
    (mixed,) = choose_layers([encoder], Settings())
    assert mixed.encoder is encoder


def test_prediction_leaves_nothing_in_the_cache(mixed, tmp_path, monkeypatch):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path))
    assert mixed.predict(["Ida loves Lyon"])[0].entities
    assert not any(tmp_path.iterdir())
    assert pickle.loads(pickle.dumps(mixed)).folder == mixed.folder


def test_it_shrinks_but_does_not_export(mixed, toy, tmp_path, capsys):
    from mek.export.shrinking import write_small_copy

    write_small_copy(mixed.folder, tmp_path, 8, 10, 10)
    assert mek.load(tmp_path).labels == mixed.labels
    assert main(["export", str(mixed.folder), "--format=onnx", f"--out={tmp_path}/x.onnx"]) == 1
    assert "an export holds only static tables" in capsys.readouterr().err


def test_the_biattentive_classifier_with_cove_and_its_own_table(train_toy, tiny_cove):
    model = train_toy(
        "classifier", embeddings=f"cove:{tiny_cove}", encoder="bcn", placement="both", **FEW
    )
    manifest = files.read_manifest(model.folder)
    assert [table["name"] for table in manifest["features"]["tables"]] == ["lower.txt"]
    assert manifest["encoders"] == [
        {"name": f"cove:{tiny_cove.name}", "layers": 1, "bits": 8, "blocks": 0}
    ]
    assert_classifies_as_keras(model)


def test_a_classifier_with_no_table_trains_further(train_toy, tiny_elmo):
    first = train_toy(
        "classifier", embeddings=f"elmo:{tiny_elmo}", encoder="conv", filters=3, epochs=1
    )
    assert_classifies_as_keras(first)
    frozen = {"learning_rate": 1e-9, "epochs": 1, "units": None, "embeddings": None}
    second = train_toy("classifier", start_from=first.folder, **frozen)
    assert_allclose(*(one.predict(TEXTS)[0].confidence for one in (first, second)), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "has_elmo", "message"),
    [
        ({"placement": "both"}, False, "--placement is for contextual sources"),
        ({"placement": "output"}, True, "needs a table for the input"),
        ({"finetune": True}, True, "--finetune is for static tables.*stay frozen"),
        ({"encoder_blocks": 1}, True, "--encoder_blocks is for transformer:MODEL"),
        ({"encoder_bits": 64}, True, "8 or 32 bits, not 64"),
        ({"encoder_bits": 16}, True, "8 or 32 bits, not 16"),
        ({"mix": ["all", "last"]}, True, "one for each of the 1 contextual"),
    ],
)
def test_flags_that_do_not_apply(settings, has_elmo, message, train_toy, tiny_elmo):
    with pytest.raises(mek.MekError, match=message):
        train_toy("tagger", **settings, **({"embeddings": f"elmo:{tiny_elmo}"} if has_elmo else {}))
