"""The default classifier: a network, blended with the linear model where dev data favours that."""

import json
import random
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import mek
import mek.vectors
from mek import MekError
from mek.cli.main import main
from mek.export.reader import Export
from mek.models.keras_file import load_keras_model
from mek.runtime.splitting import Splitter
from mek.tasks.base import Workload
from mek.tasks.classifier import Classifier, linear
from mek.text import Vocabulary
from mek.text.tokenizer import Tokenizer
from mek.training.choices import choose_settings
from tests.training.test_linear import FILLERS, TEXTS, TOPICS, draw, scores_of, write
from tests.training.test_resume import Notes, outcome

QUICK = {"encoder": "conv", "filters": 4, "epochs": 4, "learning_rate": 0.03, "blend": True}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """The table lacks the words that tell the class, so only n-grams can."""
    words = [*FILLERS, "tax"]
    table = mek.vectors.from_arrays(words, np.eye(len(words), dtype=np.float16))

    def train(pairs, **settings):
        folder = tmp_path_factory.mktemp("blend")
        defaults = {"embeddings": [table], "out": folder / "model", **QUICK}
        return mek.train("classifier", write(folder / "train.jsonl", pairs), **defaults | settings)

    return train


@pytest.fixture(scope="module")
def notes():
    return Notes()


@pytest.fixture(scope="module")
def model(train, notes):
    return train(draw(400), reporter=notes)


def labels_of(model, pairs):
    return [result.label for result in model.predict(text for text, _ in pairs)]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(
    ("network_noise", "linear_noise", "share"), [(1, 9, 0), (1, 1, 0.5), (2, 0.5, 0.8)]
)
def test_the_share_follows_each_models_noise(network_noise, linear_noise, share, multi_label):
    chance, labels = np.random.default_rng(0), ["a", "b", "c"]
    targets = chance.integers(3, size=2000)
    network, other = (
        2 * np.eye(3)[targets] - 1 + chance.normal(0, noise, (2000, 3))
        for noise in (network_noise, linear_noise)
    )
    gold = [[labels[at]] if multi_label else labels[at] for at in targets]
    gold[0] = ["unseen"] if multi_label else "unseen"
    task = Classifier(Splitter(Tokenizer()), labels, multi_label)
    assert linear.choose_share(task, network, other, gold) == share
    assert linear.choose_share(task, network, other, gold, mean_tokens=250) == (share or 0.5)
    assert linear.choose_share(task, network[:9], other[:9], gold[:9]) is None


def test_class_weights_do_not_sway_the_share():
    chance, weights = np.random.default_rng(0), np.array([0.5, 10])
    targets = (chance.random(4000) < 0.05).astype(int)
    network, other = (2 * np.eye(2)[targets] + chance.normal(0, 1, (4000, 2)) for _ in range(2))
    shift = np.log(weights)
    task = Classifier(Splitter(Tokenizer()), ["a", "b"], weights=weights)
    gold = np.array(task.labels)[targets].tolist()
    assert linear.choose_share(task, 2 * network, 2 * other - shift / 2, gold) == 0.5


def test_words_that_no_table_knows_are_learnt(model, notes):
    pairs = draw(30, seed=1)
    assert labels_of(model, pairs) == [label for _, label in pairs]
    assert any("50% the network and 50% a linear classifier" in note for note in notes.notes)
    assert model.scores["dev"]["accuracy"] == 1
    assert {one["word"] for one in model.top_words(top=4)["sport"]} == set(TOPICS["sport"])


def test_the_logits_are_the_weighted_mean_of_the_two_models(model, train):
    texts = [text for text, _ in draw(9, seed=2)]
    words = Vocabulary(json.loads((model.folder / "vocabulary.json").read_bytes())["words"])
    ids = words.encode(list(map(Tokenizer().split, texts)))
    network = load_keras_model(model.folder / "model.keras")({"words": ids}).numpy()
    alone = train(draw(400), **dict.fromkeys(QUICK) | {"encoder": "linear"})
    (scale,) = json.loads((model.folder / "mek.json").read_bytes())["training"]["scales"].values()
    expected = softmax((network + scale * np.log(scores_of(alone.predict(texts)))) / 2, axis=1)
    assert_allclose(scores_of(model.predict(texts)), expected, atol=0.025)  # their folds differ


def test_a_dev_file_can_choose_the_network_alone(train, tmp_path):
    """Only the order of two words tells the class, and they are too far apart for an n-gram."""
    chance, pairs = random.Random(0), []
    for _ in range(300):
        first, last = chance.sample(["tax", "saw"], 2)
        before, after = (" ".join(chance.choices(FILLERS[:3], k=3)) for _ in range(2))
        pairs.append((f"{before} {first} a a {last} {after}", first))
    notes, dev = Notes(), write(tmp_path / "dev.jsonl", pairs[200:])
    model = train(pairs[:200], dev=dev, epochs=12, reporter=notes)
    assert any("the network alone" in note for note in notes.notes)
    assert model.scores["dev"]["accuracy"] > 0.95
    assert not (model.folder / "ngrams.json").exists()


def test_a_resumed_run_blends_as_an_unbroken_one(model, train, tmp_path):
    with pytest.raises(KeyboardInterrupt):  # after the dev data has joined training
        train(draw(400), out=tmp_path / "model", reporter=Notes(stop_at="Epoch 3/"))
    assert outcome(train(draw(400), out=tmp_path / "model").folder) == outcome(model.folder)


@pytest.mark.parametrize("name", ["a.onnx", "savedmodel"])
def test_an_export_gives_the_same_scores(name, model, tmp_path):
    form, path = name.rpartition(".")[2], tmp_path / name
    assert main(["export", str(model.folder), f"--format={form}", f"--out={path}"]) == 0
    expected = scores_of(model.predict(TEXTS))
    assert_allclose(scores_of(Export(path).predict(TEXTS)), expected, atol=1e-3)


def test_training_further_keeps_the_linear_part(model, train, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    added = [(f"{filler} tax {other}", "money") for filler in FILLERS for other in FILLERS[:4]]
    further = {"start_from": folder, "embeddings": None, "blend": None, "epochs": 20}
    pairs = [*draw(30, seed=1), ("we saw tax today", "money")]
    assert labels_of(train(added, out=folder, **further), pairs) == [label for _, label in pairs]


def test_a_little_data_gets_an_even_blend_that_spells_out_no_text(train):
    notes = Notes()
    model = train([*draw(30), ("call zed on 5551234", "food")], reporter=notes)
    assert any("too little dev data" in note for note in notes.notes)
    ngrams = json.loads((model.folder / "ngrams.json").read_bytes())
    assert "zed" in ngrams and not {"call zed", "zed on", "on 5551234"} & set(ngrams)


def test_tuned_tables_get_no_blend():
    """They have learnt the dev data, so the linear model's held-out score would be false."""
    work = Workload("classifier", 500, 5000, False, ["table"], None)
    assert choose_settings("fast", work, {}).blend
    assert not choose_settings("fast", work, {"finetune": True}).blend
    with pytest.raises(MekError, match="needs frozen tables"):
        choose_settings("fast", work, {"finetune": True, "blend": True})


def test_a_contextual_source_is_refused(train, tiny_elmo):
    with pytest.raises(MekError, match="--blend is for static tables"):
        train(draw(9), embeddings=[f"elmo:{tiny_elmo}"])
