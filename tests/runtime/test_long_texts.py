import dataclasses
import itertools
import json
import math

import pytest

SENTENCES = ["🙂 Ana Silva loves Rome.", "Zürich hates Cafe\u0301 Ken!", "Omar loves 東京 ."]


def test_a_book_on_one_line_is_tagged_as_its_sentences_are(tagger):
    book = "  ".join(SENTENCES * 500)
    before, whole, after = tagger.predict(["Ana", book, ""])
    assert [before, after] == tagger.predict(["Ana", ""])
    assert whole.text == book

    alone = tagger.predict(SENTENCES) * 500
    offsets = itertools.accumulate((len(one.text) + 2 for one in alone), initial=0)
    placed = list(zip(offsets, alone, strict=False))
    for name in ("tokens", "entities"):
        assert all(book[one.start : one.end] == one.text for one in whole[name])
        expected = [
            pytest.approx({**one, "start": one.start + at, "end": one.end + at}, abs=1e-5)
            for at, sentence in placed
            for one in sentence[name]
        ]
        assert len(expected) >= 1500
        assert whole[name] == expected


def test_its_best_taggings_are_the_best_combinations_of_theirs(tagger):
    (whole,) = tagger.predict([" ".join(SENTENCES)], n_best=5)
    rankings = [result.n_best for result in tagger.predict(SENTENCES, n_best=5)]
    combinations = [
        (math.prod(one.probability for one in choice), [tag for one in choice for tag in one.tags])
        for choice in itertools.product(*rankings)
    ]
    expected = sorted(combinations, reverse=True)[:5]
    assert [one.tags for one in whole.n_best] == [tags for _, tags in expected]
    assert [one.probability for one in whole.n_best] == pytest.approx([p for p, _ in expected])
    assert whole.n_best[0].entities == whole.entities


@pytest.mark.parametrize("after", ["", " Ana loves Rome." * 20])
def test_a_paragraph_is_tagged_as_if_it_stood_alone(tagger, after):
    paragraphs = ["Rome loves Ana", "Silva", "Oslo" + after]
    (whole,) = tagger.predict(["\n\n".join(paragraphs)])
    assert [one.text for one in tagger.predict(["Rome loves Ana\nSilva"])[0].entities] == [
        "Rome",
        "Ana\nSilva",
    ]
    alone = [entity for one in tagger.predict(paragraphs) for entity in one.entities]
    assert [(one.text, one.confidence) for one in whole.entities] == [
        (one.text, pytest.approx(one.confidence, abs=1e-5)) for one in alone
    ]


@pytest.mark.slow
def test_a_model_that_learnt_from_whole_documents_still_ends_entities_at_a_blank_line(
    train_toy, tmp_path
):
    rows = [
        {"text": f"{verb}\n\nAna Silva", "spans": [[7, 16, label]], "intent": verb}
        for verb, label in [("loves", "FRIEND"), ("hates", "FOE")] * 20
    ]
    data = tmp_path / "documents.jsonl"
    data.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    for task in ("tagger", "joint"):
        model = train_toy(task, train=data, dev=data, epochs=8)
        *read, split = model.predict(
            [rows[0]["text"], rows[1]["text"], "loves Ana\n\nSilva"], n_best=3
        )
        assert [one.entities[0].label for one in read] == ["FRIEND", "FOE"]
        found = [entity.text for tagging in split.n_best for entity in tagging.entities]
        assert found and not any("\n" in text for text in found)


def test_iob1_tags_keep_the_entities_of_two_paragraphs_apart(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(tagger, "_task", dataclasses.replace(tagger._task, scheme="iob1"))
    text = "Ana loves Rome\n\nOslo hates Ken"
    (result,) = tagger.predict([text], n_best=2)
    expected = ["I-PER", "O", "I-LOC", "B-LOC", "O", "I-PER"]
    assert [token.tag for token in result.tokens] == result.n_best[0].tags == expected
    spans = [[0, 3, "PER"], [10, 14, "LOC"], [16, 20, "LOC"], [27, 30, "PER"]]
    (data := tmp_path / "a.jsonl").write_text(json.dumps({"text": text, "spans": spans}), "utf-8")
    assert tagger.evaluate(data)["f1"] == 1
