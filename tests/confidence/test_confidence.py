"""Intervals, calibration, unfamiliar text and thresholds."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.metrics import f1_score, precision_recall_curve

from mek import MekError
from mek.cli.main import main
from mek.confidence.coverage import describe_confidences
from mek.confidence.intervals import bootstrap, macro_f1, pooled_f1, share_right
from mek.confidence.temperature import class_scale
from mek.export.reader import Export
from mek.runtime.chain import Chain
from mek.runtime.tag_set import TagSet
from mek.tasks.tagger.calibration import chain_scale
from mek.text.corpus import Example
from tests.training.test_linear import draw, scores_of, write

pytestmark = pytest.mark.filterwarnings("ignore::mek.MekWarning")

UNFAMILIAR = ["who wrote soup poems in medieval Flanders ?", "we saw soup", "", "Soup"]


def test_the_interval_of_an_accuracy_is_the_binomials():
    found = bootstrap("accuracy", map(share_right, [True] * 320 + [False] * 80))
    expected = np.array(stats.binom.interval(0.95, 400, 0.8)) / 400
    assert_allclose([found["low"], found["high"]], expected, atol=0.005)


@pytest.mark.parametrize(("terms", "average"), [(pooled_f1, "micro"), (macro_f1, "macro")])
def test_the_interval_of_an_f1_is_scipys(terms, average):
    chance = np.random.default_rng(0)
    gold = chance.random((150, 3)) < [0.6, 0.3, 0.2]
    found = gold ^ (chance.random(gold.shape) < 0.15)
    names = np.array(["a", "b", "c"])
    ours = bootstrap(
        "f1", (terms(list(names[a]), list(names[b])) for a, b in zip(gold, found, strict=True))
    )
    theirs = stats.bootstrap(
        (np.arange(150),),
        lambda rows: f1_score(gold[rows], found[rows], average=average),
        n_resamples=300,
        method="percentile",
        random_state=0,
    )
    assert_allclose([ours["low"], ours["high"]], theirs.confidence_interval, atol=0.015)


def test_the_threshold_is_the_lowest_that_gives_the_precision():
    chance = np.random.default_rng(0)
    confidences = chance.random(3000).round(4)
    right = chance.random(3000) < confidences
    report = describe_confidences(zip(confidences, right, strict=True), 0.8)
    precisions, _, thresholds = precision_recall_curve(right, confidences)
    lowest = thresholds[precisions[:-1] >= 0.8][0]
    assert report["wanted"]["coverage"] == (confidences >= lowest).mean()
    assert report["wanted"]["precision"] >= 0.8 and report["calibration_error"] < 0.03
    wrong = describe_confidences([(0.95, False), (0.55, True)], 0.9)
    assert (wrong["wanted"], wrong["calibration_error"]) == (None, pytest.approx(0.7))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("excess", [0.6, 2.5])
def test_the_scale_undoes_a_known_excess_of_confidence(excess, multi_label):
    chance = np.random.default_rng(0)
    logits = chance.normal(0, 2, (4000, 4))
    if multi_label:
        targets = chance.random(logits.shape) < special.expit(logits)
    else:
        targets = (logits + chance.gumbel(size=logits.shape)).argmax(axis=1)
    assert class_scale(excess * logits, targets, None) == pytest.approx(1 / excess, rel=0.07)
    assert class_scale(excess * logits[:2], targets[:2], None) == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize("scheme", ["bio", "plain"])
def test_a_chains_scale_undoes_it_too(scheme):
    """Each sentence is one token, whose gold tag is drawn from the true model."""
    chance, tags = np.random.default_rng(0), TagSet(["A", "B"], scheme)
    alone = np.where([name[:2] in ("B-", "I-", "E-") for name in tags.names], -np.inf, 0)
    chain = {"transitions": np.zeros((len(alone),) * 2), "start": alone, "end": alone}
    scores = chance.normal(0, 2, (4000, len(alone))).astype(np.float32)
    drawn, _ = Chain(**chain).decode(
        scores + chance.gumbel(size=scores.shape).astype("f"), np.arange(4001)
    )
    gold = [[tag] for tag in tags.user_tags(drawn)]
    found = chain_scale(tags, chain, [Example(1)] * 4000, gold, 2 * scores[:, None])
    assert found == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("holdout", [None, 0.3], ids=["lent", "never learnt"])
def test_a_network_that_learns_noise_by_heart_is_made_modest(holdout, train_topics):
    network = {"encoder": "conv", "epochs": 24, "learning_rate": 0.05, "holdout": holdout}
    noisy = [(f"{text} w{at}", label) for at, (text, label) in enumerate(draw(600, noise=0.6))]
    table = {"finetune": True, "missing": "random", "filters": 8}
    model = train_topics(noisy, **network, **table)
    manifest = json.loads((model.folder / "mek.json").read_bytes())
    fresh = [
        (f"{text} w{at}", label) for at, (text, label) in enumerate(draw(600, noise=0.6, seed=1))
    ]
    logits = np.log(scores_of(model.predict(text for text, _ in fresh)) + 1e-300)
    gold = [model.labels.index(label) for _, label in fresh]

    def loss(scale):
        return -special.log_softmax(scale * logits, axis=1)[range(600), gold].mean()

    scale = manifest["training"]["scales"]["logits"]
    assert loss(1) < loss(1 / scale)


def test_unfamiliar_text_gets_a_low_confidence_and_the_same_label(topics, train_topics):
    plain = train_topics(draw(120, noise=0.1), calibrate=False)
    ours, theirs = topics.predict(UNFAMILIAR), plain.predict(UNFAMILIAR)
    assert ours[0].confidence < 0.35 < 0.45 < theirs[0].confidence
    assert (ours[0].label, ours[1:]) == ("food", theirs[1:])


@pytest.mark.parametrize("name", ["a.onnx", "savedmodel"])
def test_an_export_doubts_unfamiliar_text_too(name, topics, tmp_path):
    form, path = name.rpartition(".")[2], tmp_path / name
    assert main(["export", str(topics.folder), f"--format={form}", f"--out={path}"]) == 0
    texts = [*UNFAMILIAR, "we saw a very sunny day"]
    assert_allclose(
        scores_of(Export(path).predict(texts)), scores_of(topics.predict(texts)), atol=1e-3
    )


def test_the_threshold_that_evaluate_names_gives_its_precision(topics, tmp_path, capsys):
    pairs = [*draw(200, seed=5), *((f"qq zz {text} xx", "food") for text, _ in draw(99, seed=6))]
    data = write(tmp_path / "a.jsonl", pairs)
    assert main(["evaluate", str(topics.folder), f"--data={data}", "--precision=0.95"]) == 0
    shown = capsys.readouterr().out
    threshold = float(shown.partition("--threshold=")[2].partition(",")[0])
    results = topics.predict([text for text, _ in pairs], threshold=threshold, top=2)
    right = [
        one.label == label for one, (_, label) in zip(results, pairs, strict=True) if one.label
    ]
    assert np.mean(right) >= 0.95 and f"keeps {len(right) / 299:.1%}" in shown
    assert "95% interval of accuracy" in shown and len(right) < 299
    assert all(list(one.scores.values())[0] == one.confidence for one in results)
    assert {len(one.scores) for one in results} == {2}


def test_a_threshold_drops_entities_and_their_tags(tagger):
    (whole,) = tagger.predict(["Ana Silva loves Rome ."])
    low, high = sorted(whole.entities, key=lambda one: one.confidence)
    (cut,) = tagger.predict([whole.text], threshold=high.confidence)
    assert cut.entities == [high]
    assert " ".join(one.text for one in cut.tokens if one.tag is None) == low.text


def test_a_taggers_scores_judge_each_entity(tagger):
    sentence = ["Ana", "loves", "Rome", "."]
    _, place = tagger.predict([sentence])[0].entities
    scores = tagger.evaluate([(sentence, ["?", "O", "B-PER", "O"])])
    assert scores["confidence"]["calibration_error"] == pytest.approx(place.confidence)
    assert scores["interval"] == {"score": "f1", "low": 0, "high": 0}


@pytest.mark.parametrize(
    ("choice", "message"), [({"threshold": 90}, "from 0 to 1"), ({"top": 2}, "use n_best")]
)
def test_a_wrong_choice_is_refused(choice, message, tagger):
    with pytest.raises(MekError, match=message):
        tagger.predict(["Ana"], **choice)


def test_the_threshold_for_several_labels_gives_the_precision_that_it_promises(train_topics):
    pairs = [(text, [label]) for text, label in draw(90)]
    model = train_topics(pairs, multi_label=True)
    found = model.evaluate(pairs)["confidence"]
    for row in (found["wanted"], *found["thresholds"]):
        results = model.predict([text for text, _ in pairs], threshold=row["threshold"])
        right = [
            x in gold for one, (_, gold) in zip(results, pairs, strict=True) for x in one.labels
        ]
        assert np.mean(right) == pytest.approx(row["precision"])
