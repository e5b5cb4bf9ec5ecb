"""The other encoders and front ends. Prediction must compute what the trained Keras model does."""

import json

import numpy as np
import pytest

import mek
from mek.models.keras_file import load_keras_model
from mek.runtime.features import Features
from mek.training.prepare.batches import EncodedRows, spell_vocabulary
from tests.tasks import toy_files

pytestmark = pytest.mark.filterwarnings("ignore:.*also in the training data")


@pytest.mark.parametrize(
    ("task", "choices"),
    [
        ("entailment", {"encoder": "bcn", "placement": "both", "combine": "gated", "epochs": 12}),
        ("qa", {"recipe": "paper", "character_filters": 2, "character_skip": True, "epochs": 1}),
    ],
)
@pytest.mark.slow
def test_the_saved_network_equals_the_whole_model(task, choices, toy, tiny_elmo, tmp_path):
    data, sources = toy_files.write(tmp_path, task), [*toy.embeddings, f"elmo:{tiny_elmo}"]
    model = mek.train(
        task, data, dev=data, out=tmp_path / "m", embeddings=sources, units=3, **choices
    )
    history = json.loads((model.folder / "history.json").read_bytes())
    metric = model._task.metric
    # Batch normalisation's statistics, too, must be those of the best epoch.
    assert model.scores["dev"][metric] == pytest.approx(max(epoch[metric] for epoch in history))

    examples = mek.text.read_corpus(data, task).examples[:4]
    rows = [row for example in examples for row in model._task.rows(model._task.input_of(example))]
    manifest = json.loads((model.folder / "mek.json").read_bytes())
    features = Features.open(model.folder, manifest["features"])
    numbered = EncodedRows(
        rows, features.vocabulary, spell_vocabulary(features) if task == "qa" else None
    )
    ((encoder, _),) = mek.loading.open_encoders(model.folder, manifest)
    numbered.read_with([encoder])
    expected = load_keras_model(model.folder / "model.keras")(numbered.inputs(np.arange(4)))
    np.testing.assert_allclose(list(model._network.run(rows)), expected, atol=1e-4)
