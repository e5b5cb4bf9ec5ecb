"""The estimators, in scikit-learn's own tools."""

import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from seqeval.metrics import f1_score
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

from mek import MekError
from mek.sklearn import SequenceTagger, TextClassifier
from mek.text import read_corpus
from tests.training.test_linear import TOPICS, draw

pytestmark = pytest.mark.filterwarnings("ignore::mek.MekWarning")

X, Y = map(list, zip(*draw(60), strict=True))


@pytest.mark.parametrize(
    "classes", [["b", "B", "NaN"], [10, -1, 2], [True, False, False], [2.0, 1.0, 0.0]]
)
def test_labels_come_back_in_their_own_type(classes, quick):
    labels = [classes[list(TOPICS).index(one)] for one in Y]
    fitted = TextClassifier(**quick).fit(pd.Series(X), pd.Series(labels, dtype=object))
    predicted, probabilities = fitted.predict(X).tolist(), fitted.predict_proba(X)
    assert (predicted, type(predicted[0])) == (labels, type(labels[0]))
    assert_array_equal(fitted.classes_[probabilities.argmax(axis=1)], labels)
    assert_allclose(probabilities.sum(axis=1), 1)


def test_several_labels_are_rows_of_0_and_1(quick):
    rows = MultiLabelBinarizer().fit_transform([{one, "any"} if one != "food" else () for one in Y])
    assert_array_equal(TextClassifier(**quick).fit(X, rows).predict(X), rows)


def test_it_works_in_a_pipeline_and_a_search(quick):
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TextClassifier(**quick))
    assert cross_val_score(pipeline, X, Y, cv=2, scoring="roc_auc_ovr").min() > 0.99
    search = GridSearchCV(pipeline, {"textclassifier__max_tokens": [1, 50]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"textclassifier__max_tokens": 50}


def test_a_clone_has_the_settings_and_no_model(quick):
    copy = clone(TextClassifier(**quick, seed=3).set_params(class_weights="balanced").fit(X, Y))
    assert (copy.seed, copy.get_params()["class_weights"]) == (3, "balanced")
    with pytest.raises(NotFittedError):
        copy.predict(X)


def test_a_dump_is_whole(quick, tmp_path, run_python):
    fitted = TextClassifier(**quick).fit(X, Y)
    joblib.dump(fitted, tmp_path / "a.joblib", compress=1)
    shutil.rmtree(fitted.model_.folder)
    script = "import joblib, sys; print(*joblib.load(sys.argv[1]).predict(['soup', 'rain']))"
    ran = run_python("-c", script, tmp_path / "a.joblib", MEK_CACHE=str(tmp_path / "empty"))
    assert ran.stdout.split() == ["food", "weather"], ran.stderr


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (np.ones((60, 3)), Y, "must hold strings"),
        (pd.DataFrame({"a": X, "b": X}), Y, r"Pass one, as in `X\['a'\]`"),
        (X, Y[1:], "60 rows and `y` 59"),
        (X, [*Y[1:], np.nan], "no label in row 59"),
        (X, np.linspace(0, 1, 60), "must have a class for each text"),
        (X, [[one] * (1 + len(one) % 2) for one in Y], "MultiLabelBinarizer"),
        ("soup", Y, "must be a list"),
    ],
)
def test_a_wrong_shape_is_told_what_to_pass(inputs, labels, message, quick):
    with pytest.raises(MekError, match=message):
        TextClassifier(**quick).fit(inputs, labels)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["names", "named ids", "ids"])
def test_the_tagger_gives_tags_as_it_was_given_them(kind, toy):
    examples, names = read_corpus(toy.train_tags).examples, ["O", "B-PER", "I-PER", "B-LOC"]
    sentences, tags = [one.tokens for one in examples], [one.tags for one in examples]
    given = tags if kind == "names" else [np.array(list(map(names.index, one))) for one in tags]
    tagger = SequenceTagger(embeddings=toy.embeddings, units=8, epochs=6, learning_rate=0.03)
    tagger.set_params(dropout=0.1, **{"label_names": names} if kind == "named ids" else {})
    predicted = clone(tagger).fit(sentences, given)
    assert predicted.predict([sentences[0], []]) == [list(given[0]), []]
    assert len(predicted.predict_proba(sentences[:1])[0]) == len(sentences[0])
    if kind == "names":
        wrong = [["O"] * len(one) for one in tags[:9]] + tags[9:]
        expected = f1_score(wrong, predicted.predict(sentences))
        assert predicted.score(sentences, wrong) == pytest.approx(expected)


def test_the_tagger_refuses_strings_for_sentences():
    with pytest.raises(MekError, match="must hold a list for each sentence"):
        SequenceTagger().fit(["Ana left"], [["B-PER", "O"]])
