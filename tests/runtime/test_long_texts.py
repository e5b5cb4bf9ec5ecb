import itertools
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
