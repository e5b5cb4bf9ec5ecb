import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from sklearn import metrics as sklearn

from mek.errors import MekError
from mek.text.schemes import tag_inventory
from mek.text.scoring import score_labels, score_tags


def test_half_an_entity_is_wrong():
    scores = score_tags([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "O", "B-LOC"]], "bio")
    assert [scores[name] for name in ("precision", "recall", "f1")] == [0.5, 0.5, 0.5]
    assert scores["accuracy"] == 0.75
    assert scores["confusion"] == {"LOC": {"LOC": 1}, "PER": {"O": 1}, "O": {"PER": 1}}


def test_a_wrong_type_is_one_confusion():
    assert score_tags([["B-PER"]], [["B-LOC"]], "bio")["confusion"] == {"PER": {"LOC": 1}}


def test_plain_tags_keep_their_names_and_have_no_span_scores():
    scores = score_tags([["NOUN", "VERB", "O", "O"]], [["NOUN", "NOUN", "O", "NOUN"]], "plain")
    assert scores["accuracy"] == 0.5
    assert list(scores["per_label"]) == ["NOUN", "O", "VERB"]
    assert scores["precision"] is scores["recall"] is scores["f1"] is None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scheme", ["iob1", "bio", "iobes", "bilou"])
@given(data=st.data())
def test_span_scores_are_seqevals(scheme, data):
    tag = st.sampled_from(tag_inventory(["A", "b-c"], scheme))
    pair = st.tuples(tag, tag) | tag.map(lambda name: (name, name))
    sentences = data.draw(st.lists(st.lists(pair, min_size=1, max_size=8), min_size=1, max_size=4))
    both = [[[pair[side] for pair in pairs] for pairs in sentences] for side in (0, 1)]
    scores = score_tags(*both, scheme)

    both = [[[t.replace("L-", "E-").replace("U-", "S-") for t in s] for s in side] for side in both]
    assert scores["accuracy"] == pytest.approx(seqeval.accuracy_score(*both))
    assert scores["f1"] == pytest.approx(seqeval.f1_score(*both))
    if scores["per_label"]:
        report = seqeval.classification_report(*both, output_dict=True)
        assert set(scores["per_label"]) == {name for name in report if not name.endswith(" avg")}
        for label, row in (scores["per_label"] | {"micro avg": scores}).items():
            assert row["precision"] == pytest.approx(report[label]["precision"])
            assert row["recall"] == pytest.approx(report[label]["recall"])
            assert row["f1"] == pytest.approx(report[label]["f1-score"])
        assert all(row["support"] == report[k]["support"] for k, row in scores["per_label"].items())


@given(st.lists(st.tuples(st.sampled_from("abO"), st.sampled_from("bOd")), min_size=1))
def test_class_scores_are_scikit_learns(pairs):
    gold, predicted = map(list, zip(*pairs, strict=True))
    scores = score_labels(gold, predicted)
    expected = sklearn.precision_recall_fscore_support(
        gold, predicted, average="macro", zero_division=0
    )
    assert [scores["precision"], scores["recall"], scores["f1"]] == pytest.approx(expected[:3])
    assert scores["accuracy"] == pytest.approx(sklearn.accuracy_score(gold, predicted))
    assert all(scores["confusion"][a][b] == pairs.count((a, b)) for a, b in pairs)


def test_nothing_scores_zero():
    assert score_tags([], [], "bio")["f1"] == score_labels([], [])["f1"] == 0


def test_padding_is_refused_not_counted():
    with pytest.raises(MekError, match="same number of tags at index 0. Received: 1 and 2"):
        score_tags([["O"]], [["O", "O"]], "bio")
