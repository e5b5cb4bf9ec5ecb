"""`--encoder=linear`: its fit against scikit-learn's own, and its folder as any other model's."""

import functools
import json
import pickle
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import mek
import mek.encoders
import mek.vectors
from mek import MekError, MekWarning
from mek.cli.main import main
from mek.export.reader import Export
from mek.runtime.splitting import Splitter
from mek.tasks.classifier import Classifier, design_matrix, linear
from mek.tasks.settings import Settings
from mek.text.ngrams import text_ngrams
from mek.text.tokenizer import Tokenizer
from mek.training.prepare.build_features import build_features

TOPICS = {
    "food": ["soup", "bread", "cheese", "crêpe"],
    "sport": ["goal", "tennis", "referee", "match"],
    "weather": ["rain", "storm", "sunny", "frost"],
}
UNSEEN = {"food": "pasta", "sport": "hockey", "weather": "drizzle"}  # only the tables know these
FILLERS = ["the", "a", "today", "was", "very", "we", "saw", "it's", "again"]
TEXTS = ["We saw the Storm", "pasta again", "", "zzz qqq", "it’s a CRÊPE", "goal " * 300]


def draw(count, topics=tuple(TOPICS), noise=0.0, seed=0):
    """Returns texts with a word of their topic. A share of the labels is then drawn again."""
    chance, pairs = random.Random(seed), []
    for topic in chance.choices(topics, k=count):
        words = [chance.choice(TOPICS[topic]), *chance.choices(FILLERS, k=chance.randint(2, 5))]
        label = chance.choice(topics) if chance.random() < noise else topic
        pairs.append((" ".join(chance.sample(words, len(words))), label))
    return pairs


def write(path, pairs):
    lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def scores_of(results):
    return np.array([list(result["scores"].values()) for result in results])


@pytest.fixture(scope="module")
def tables():
    random, made = np.random.default_rng(0), []
    topics = {word: at for at, one in enumerate(TOPICS) for word in (*TOPICS[one], UNSEEN[one])}
    words = [*topics, *FILLERS]
    for width in (4, 6):
        rows = 3 * np.eye(width)[[topics.get(word, 3) for word in words]]
        rows += random.normal(0, 0.2, rows.shape)
        made.append(mek.vectors.from_arrays(words, rows.astype(np.float16)))
    return made


@pytest.fixture(scope="module")
def train(tables, tmp_path_factory):
    def train(pairs, **settings):
        folder = tmp_path_factory.mktemp("linear")
        settings = {"embeddings": tables, "encoder": "linear", "out": folder / "model"} | settings
        return mek.train("classifier", write(folder / "train.jsonl", pairs), **settings)

    return train


@pytest.fixture(scope="module")
def model(train):
    return train(draw(90, noise=0.1))


@pytest.fixture(scope="module")
def multi_label(train):
    pairs = zip(draw(120), draw(120, seed=1), strict=True)
    both = [(f"{one[0]} {other[0]}", sorted({one[1], other[1]})) for one, other in pairs]
    rare = [(" ".join(FILLERS[:at]), []) for at in range(1, 9)] + [("a tax", ["money"])]
    return train(both + rare, multi_label=True)


@pytest.fixture
def fit(tables):
    def fit(pairs, labels=tuple(TOPICS), **choices):
        texts, is_multi = [text.split() for text, _ in pairs], isinstance(pairs[0][1], list)
        task = Classifier(Splitter(Tokenizer()), list(labels), is_multi)
        targets = [
            np.isin(labels, one) * 1.0 if is_multi else labels.index(one) for _, one in pairs
        ]
        features, _ = build_features(texts, [], tables, Settings())
        fitted = linear.fit(task, texts, np.array(targets), features, **choices)
        return fitted, functools.partial(fitted.part.logits, features=features)

    return fit


def test_a_texts_ngrams():
    words = {"go", "on", "START go", "go on", "on go", "go END", "CAPITALS"}
    characters = {f"CHARS:{one}" for one in (" go", "go ", " go ", " on", "on ", " on ")}
    assert text_ngrams(["Go", "ON", "go"]) == words | characters
    assert text_ngrams([]) == set()


@pytest.mark.parametrize("most_rotated", [1000, 0], ids=["few texts", "many texts"])
@pytest.mark.parametrize("kind", ["two classes", "three classes", "several labels"])
def test_it_predicts_as_scikit_learn_does(kind, most_rotated, fit, tables, monkeypatch):
    """The features are built again here, from the description in the docs."""
    monkeypatch.setattr(design_matrix, "_MOST_ROWS_ROTATED", most_rotated)
    monkeypatch.setattr(linear, "_MOST_TOLERANCE", 1e-4)
    monkeypatch.setattr(linear, "_FEWEST_TO_VALIDATE", 1000)  # so there is no calibration
    labels = list(TOPICS)[: 2 if kind == "two classes" else 3]
    pairs, others = draw(60, labels, noise=0.3), [text for text, _ in draw(20, seed=1)]
    texts = [text.split() for text in (*dict(pairs), *others)]
    gold, count = list(dict(pairs).values()), len(dict(pairs))

    uses = Counter(one for text in texts[:count] for one in text_ngrams(text))
    kept = [one for one in uses if uses[one] > 1 or " " not in one or one.startswith("CHARS:")]
    vectorizer = CountVectorizer(analyzer=text_ngrams, vocabulary=kept)
    found = vectorizer.transform(texts)
    lengths = np.sqrt([[len(text_ngrams(text))] for text in texts])
    ngrams = found.toarray() * TfidfTransformer().fit(found[:count]).idf_ / lengths
    of_characters = np.char.startswith(vectorizer.get_feature_names_out().astype(str), "CHARS:")
    blocks = [(ngrams[:, ~of_characters], 0.4), (ngrams[:, of_characters], 0.3)]
    for table in tables:
        means = np.array([table.lookup(text).mean(axis=0) for text in texts])
        blocks.append((normalize(means - means[:count].mean(axis=0)), 0.15))
    rows = np.hstack([x * np.sqrt(share * count / np.sum(x[:count] ** 2)) for x, share in blocks])

    def expected(gold, blanks):
        learnt = np.pad(rows[:count], [(0, len(blanks)), (0, 0)])
        regression = LogisticRegression(C=10, tol=1e-9, max_iter=1000)
        return regression.fit(learnt, [*gold, *blanks]).predict_proba(rows[count:])

    if kind == "several labels":
        sets = [(text, [label]) for text, label in dict(pairs).items()]
        columns = [expected([one == label for one in gold], [False, True]) for label in labels]
        logits = fit(sets, labels, grid=[10])[1](texts[count:])
        assert_allclose(1 / (1 + np.exp(-logits)), np.array(columns)[..., 1].T, atol=3e-3)
    else:
        logits = fit(list(dict(pairs).items()), labels, grid=[10])[1](texts[count:])
        assert_allclose(softmax(logits, axis=1), expected(gold, labels), atol=3e-3)


def test_the_tables_carry_it_to_words_that_it_never_saw(model):
    assert [result.label for result in model.predict(UNSEEN.values())] == list(UNSEEN)


def test_noisy_labels_get_a_stronger_penalty_and_a_matching_confidence(fit):
    (clean, of_clean), (noisy, of_noisy) = fit(draw(600)), fit(draw(600, noise=0.6))
    assert clean.c > noisy.c
    for logits, noise in ((of_clean, 0), (of_noisy, 0.6)):
        texts, gold = zip(*draw(600, noise=noise, seed=1), strict=True)
        scores = softmax(logits(list(map(str.split, texts))), axis=1)
        accuracy = np.mean(np.array(list(TOPICS))[scores.argmax(axis=1)] == gold)
        assert accuracy == pytest.approx(1 - noise * 2 / 3, abs=0.05)
        assert scores.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_the_copies_of_a_text_stay_in_one_fold(train):
    """The labels are random, so a score far above a third would come from a copy."""
    scores = train(draw(60, noise=1) * 4).scores["dev"]
    assert (scores["examples"], scores["cross_validated"]) == (240, True)
    assert scores["accuracy"] < 0.55


def test_held_out_logits_point_to_a_wrong_label(fit):
    pairs = [*draw(40), ("we saw a storm and rain", "food"), *draw(40, seed=1)]
    fitted, _ = fit(pairs, [*TOPICS, "absent"])
    assert sorted(fitted.held_out) == list(range(81))
    gold = [list(TOPICS).index(pairs[at][1]) for at in fitted.held_out]
    of_gold = softmax(fitted.held_out_logits, axis=1)[range(81), gold]
    assert fitted.held_out[of_gold.argmin()] == 40


@pytest.mark.parametrize(
    "pairs",
    [
        [("soup", "food"), ("goal", "sport")],
        [("rain", "weather"), ("soup", "food"), ("bread", "food"), ("a goal", "sport")],
        [(f"{word} {word}s", f"about {word}") for word in (*FILLERS, *sum(TOPICS.values(), []))],
    ],
    ids=["two texts", "four texts", "a class for each text"],
)
def test_a_tiny_file_is_learnt_without_certainty(pairs, train):
    model = train(pairs)
    results = model.predict([text for text, _ in pairs])
    assert [result.label for result in results] == [label for _, label in pairs]
    assert scores_of(results).max() < 0.999
    assert model.scores == {}


def test_a_class_with_one_text_is_learnt(train, multi_label):
    model = train([*draw(100), ("my tax refund", "money")])
    assert model.predict(["my tax refund"])[0].label == "money"
    assert multi_label.predict(["a tax"])[0].labels == ["money"]


def test_a_class_weights_square_root_multiplies_its_odds(train):
    model = train(draw(90, noise=0.1), calibrate=False)
    weighted = train(draw(90, noise=0.1), class_weights={"sport": 9}, calibrate=False)
    expected = normalize(scores_of(model.predict(TEXTS)) * [1, 3, 1], "l1")
    assert_allclose(scores_of(weighted.predict(TEXTS)), expected, atol=1e-4)


def test_several_labels(multi_label):
    results = multi_label.predict(["soup today a storm", "the tennis was a match", "the a today"])
    assert [sorted(one.labels) for one in results] == [["food", "weather"], ["sport"], []]
    assert multi_label.scores["dev"]["micro_f1"] > 0.95


def test_text_typed_another_way_gets_the_same_scores(model):
    typed = ["it's a crêpe", "IT'S A CRÊPE", "It’s a cre\u0302pe", "ｉｔ&#39;s  a\u00a0cr\u200bêpe"]
    found = scores_of(model.predict(typed))
    assert_allclose(found, found[[0] * len(typed)], atol=1e-6)


@pytest.fixture(scope="module")
def hears_shouting(train):
    pairs = [
        (text, "calm") if at % 2 else (text.upper(), "loud")
        for at, (text, _) in enumerate(draw(60))
    ]
    return train(pairs)


def test_capitals_count_where_they_mark_a_class(hears_shouting):
    results = hears_shouting.predict(["WIN CASH NOW", "win cash now"])
    assert [result.label for result in results] == ["loud", "calm"]


def test_too_many_texts_are_sampled_and_rare_classes_kept(train, monkeypatch):
    limits = {"_MOST_VALUES": 8000, "_TOKENS_AT_ONCE": 3000, "_MOST_ROWS_ROTATED": 50}
    for name, limit in (limits | {"_MOST_DIRECTIONS": 5, "_NGRAM_RANGE": (1, 400)}).items():
        monkeypatch.setattr(design_matrix, name, limit)
    monkeypatch.setattr(linear, "_MOST_FOR_EVERY_FOLD", 50)
    pairs = draw(2000, ["food", "sport"]) + draw(6, ["weather"])
    with pytest.warns(MekWarning, match=r"learns from \d{3} of the 2,006 texts"):
        model = train(pairs)
    assert len(json.loads((model.folder / "ngrams.json").read_bytes())) <= 400
    assert model.scores["dev"]["examples"] < 50
    assert [one.label for one in model.predict(pair[0] for pair in pairs[-9:])] == [
        pair[1] for pair in pairs[-9:]
    ]


def test_a_text_scores_alike_alone_and_after_pickling(model, tmp_path):
    together = scores_of(model.predict(TEXTS))
    copy = mek.load(shutil.copytree(model.folder, tmp_path / "copy"))
    pickled = pickle.dumps(copy)
    shutil.rmtree(copy.folder)
    alone = [pickle.loads(pickled).predict([text])[0] for text in TEXTS]
    assert_allclose(scores_of(alone), together, atol=1e-5)


@pytest.mark.parametrize("file", ["a.onnx", "savedmodel"])
@pytest.mark.parametrize("name", ["model", "multi_label", "hears_shouting"])
def test_an_export_gives_the_same_scores(name, file, request, tmp_path):
    model, form = request.getfixturevalue(name), file.rpartition(".")[2]
    assert main(["export", str(model.folder), f"--format={form}", f"--out={tmp_path / file}"]) == 0
    export, texts = Export(tmp_path / file), [*TEXTS, "x" * 100 + "soup"]
    assert_allclose(scores_of(export.predict(texts)), scores_of(model.predict(texts)), atol=1e-3)
    assert_allclose(scores_of(export.predict([""])), scores_of(model.predict([""])), atol=1e-5)


def test_it_shrinks_but_is_not_replaced_by_a_small_copy(model, multi_label, tmp_path, capsys):
    shrink = ["shrink", str(model.folder), f"--data={write(tmp_path / 'a.jsonl', draw(9))}"]
    assert main([*shrink, f"--out={tmp_path / 'small'}"]) == 0
    small = mek.load(tmp_path / "small")
    assert_allclose(scores_of(small.predict(TEXTS)), scores_of(model.predict(TEXTS)), atol=0.02)
    assert main([*shrink, f"--out={multi_label.folder}"]) == 1
    assert "holds a full model" in capsys.readouterr().err


def test_an_encoders_mean_state_is_read_and_saved(train, tiny_elmo):
    encoder, words = mek.encoders.load(f"elmo:{tiny_elmo}").reduced(), ["we", "saw", "rain"]
    model = train(draw(30), embeddings=[encoder])
    bags = model._network._make_bags([words, []])
    top_layer = encoder.encode([words])[0][:, -1].astype(np.float32)
    assert_allclose(bags.means, [top_layer.mean(axis=0), np.zeros(encoder.dim)], atol=1e-3)
    assert model.predict([words])[0].label == "weather"


def test_a_words_weight_is_what_the_text_loses_without_it(model):
    def log_odds(text):
        return np.log((score := model.predict([text])[0].scores["weather"]) / (1 - score))

    text = "Rain today rain soup"
    explained = model.explain(text, label="weather")
    without = {"Rain": "today soup", "today": "rain rain soup", "soup": "rain today rain"}
    expected = {word: log_odds(text) - log_odds(rest) for word, rest in without.items()}
    weights = {one["word"]: one["weight"] for one in explained["words"]}
    assert weights == pytest.approx(expected, abs=1e-4)
    assert (list(weights)[-1], weights["soup"] < 0 < weights["Rain"]) == ("today", True)
    assert model.explain("")["words"] == []


def test_a_model_that_keeps_case_lists_words_seen_only_in_capitals(train):
    pairs = [(f"YOU WIN {at} PRIZES", "spam") for at in range(30)]
    pairs += [(f"see you at {at}", "ham") for at in range(30)]
    listed = train(pairs).top_words(label="spam", top=2)["spam"]
    assert {one["word"] for one in listed} == {"WIN", "PRIZES"}


def test_a_long_text_is_explained_from_its_likeliest_words(model, monkeypatch):
    monkeypatch.setattr("mek.tasks.classifier.word_weights._MOST_TOKENS_READ", 1)
    words = [*(f"x{number}" for number in range(30)), "referee"]
    assert model.explain(words, label="sport", top=2)["words"][0]["word"] == "referee"


def test_the_command_shows_each_classs_words(model, classifier, tagger, capsys):
    assert main(["explain", str(model.folder), "--top=4", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert {label: {one["word"] for one in found[label]} for label in found} == {
        label: set(words) for label, words in TOPICS.items()
    }
    assert main(["explain", str(model.folder), "we saw frost", "--top=1"]) == 0
    assert capsys.readouterr().out.split()[::5] == ["weather:", "frost"]
    assert classifier.top_words(label="happy", top=1)["happy"][0]["word"] == "loves"
    with pytest.raises(MekError, match="no class 'sprot'"):
        model.explain("a goal", label="sprot")
    with pytest.raises(MekError, match="only a classifier"):
        tagger.top_words()


@pytest.mark.parametrize(
    "flag",
    [{"epochs": 3}, {"finetune": False}, {"start_from": "old"}, {"strategy": "mirrored"}],
    ids=str,
)
def test_a_networks_flag_is_refused(flag, train):
    with pytest.raises(MekError, match=f"--{min(flag)} is for networks"):
        train(draw(9), **flag)


def test_what_needs_a_keras_model_is_refused(model, train):
    with pytest.raises(MekError, match="is linear"):
        train(draw(9), start_from=model.folder, encoder=None, embeddings=None)
    with pytest.raises(MekError, match="Leave --recipe out"):
        train(draw(9), recipe="paper")


def test_another_models_ngrams_are_refused(model, multi_label, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    shutil.copy(multi_label.folder / "ngrams.json", folder)
    with pytest.raises(MekError, match="ngrams.json"):
        mek.load(folder)


def test_training_needs_no_keras_and_prediction_no_scikit_learn(toy, run_python, tmp_path):
    """Python orders a set of strings anew in each process, and the model must not depend on it."""
    script = (
        "import sys; from mek.cli.main import main; status = main(); "
        "print(status, sorted({'keras', 'tensorflow', 'sklearn'} & set(sys.modules)))"
    )
    flags = ["--encoder=linear", f"--train={toy.train_classes}", f"--test={toy.dev_classes}"]
    flags += [f"--embeddings={toy.embeddings[0]}", f"--out={tmp_path / 'first'}"]
    ran = run_python("-c", script, "train", "classifier", *flags, PYTHONHASHSEED="1")
    assert ran.stdout.splitlines()[-1] == "0 ['sklearn']", ran.stderr
    assert "(by cross-validation)" in ran.stdout

    ran = run_python("-c", script, "predict", tmp_path / "first", stdin="Ida hates Lyon\n")
    result, imported = ran.stdout.splitlines()
    assert (json.loads(result)["label"], imported) == ("sad £", "0 []")
    choices = {"encoder": "linear", "embeddings": toy.embeddings[:1], "out": tmp_path / "second"}
    again = mek.train("classifier", toy.train_classes, **choices)
    assert again.predict(["Ida hates Lyon"]) == [json.loads(result)]
