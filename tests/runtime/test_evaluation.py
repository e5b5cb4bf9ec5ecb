import json

import pytest
from seqeval import metrics

from mek import MekError, MekWarning

SENTENCES = [["Ana", "Silva", "loves", "Rome"], ["Oslo", "hates", "Ken"]]


def write_tags(path, tags):
    blocks = (
        "".join(f"{word} {tag}\n" for word, tag in zip(words, line.split(), strict=True))
        for words, line in zip(SENTENCES, tags, strict=True)
    )
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def test_scores_are_seqevals_and_mistakes_are_written(tagger, tmp_path):
    gold = ["B-PER I-PER O B-LOC", "B-PER O B-PER"]
    scores = tagger.evaluate(write_tags(tmp_path / "gold", gold), errors=tmp_path / "errors")
    predicted = [[token.tag for token in result.tokens] for result in tagger.predict(SENTENCES)]
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")([line.split() for line in gold], predicted)
        assert scores[name] == pytest.approx(expected)
    assert scores["confusion"] == {"LOC": {"LOC": 1}, "PER": {"LOC": 1, "PER": 2}}
    assert json.loads((tmp_path / "errors").read_bytes()) == {
        "line": 6,
        "tokens": SENTENCES[1],
        "gold": ["B-PER", "O", "B-PER"],
        "predicted": ["B-LOC", "O", "B-PER"],
        "missed": [{"text": "Oslo", "label": "PER"}],
        "spurious": [{"text": "Oslo", "label": "LOC"}],
        "errors": [
            {
                "kind": "wrong_type",
                "gold": {"text": "Oslo", "label": "PER", "tokens": [0, 1]},
                "predicted": {"text": "Oslo", "label": "LOC", "tokens": [0, 1]},
                "seen": True,
            }
        ],
    }


@pytest.mark.parametrize(
    "gold", [["I-PER I-PER O I-LOC", "I-LOC O I-PER"], ["B-PER L-PER O U-LOC", "U-LOC O U-PER"]]
)
def test_a_file_in_another_scheme_is_scored_by_its_spans(tagger, tmp_path, gold):
    scores = tagger.evaluate(write_tags(tmp_path / "gold", gold))
    assert scores["f1"] == scores["accuracy"] == 1


def test_a_file_with_other_labels_is_refused_or_warned_of(tagger, tmp_path):
    with pytest.raises(MekError, match="gold: its tags mark no spans"):
        tagger.evaluate(write_tags(tmp_path / "gold", ["N N V N", "N V N"]))
    with pytest.raises(MekError, match="none of the model's"):
        tagger.evaluate(write_tags(tmp_path / "gold", ["B-NP I-NP O B-NP", "B-NP O B-NP"]))
    with pytest.warns(MekWarning, match="count as mistakes: 'ORG'"):
        scores = tagger.evaluate(write_tags(tmp_path / "gold", ["B-PER I-PER O B-ORG", "O O O"]))
    assert scores["recall"] == 0.5


def test_the_errors_file_overwrites_only_its_own_kind(classifier, tmp_path):
    data, errors = tmp_path / "data.csv", tmp_path / "errors.jsonl"
    data.write_text("text,label\nAna hates Rome,happy\nKen hates Oslo,sad £\n", encoding="utf-8")
    for _ in range(2):
        assert classifier.evaluate(data, errors=errors)["accuracy"] == 0.5
    mistake = json.loads(errors.read_bytes())
    assert (mistake["line"], mistake["gold"], mistake["predicted"]) == (2, "happy", "sad £")
    with pytest.raises(MekError, match="holds something else"):
        classifier.evaluate(data, errors=data)
    assert data.read_bytes().startswith(b"text,label")
