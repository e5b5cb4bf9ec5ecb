"""What a model keeps between calls must never change an answer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mek
from mek.runtime import recent_words
from mek.runtime.ops.ngram_finder import NgramFinder
from mek.text.ngrams import text_ngrams
from mek.text.vocabulary import Vocabulary, cached_for_words
from tests.training.test_linear import draw

TEXTS = st.lists(st.lists(st.text("abA İ", max_size=5), max_size=6), min_size=1, max_size=4)


@given(TEXTS, TEXTS)
def test_the_finder_gives_the_ngrams_of_each_text(learnt, texts):
    ngrams = Vocabulary(sorted(set().union(*map(text_ngrams, learnt))))
    known, counts = NgramFinder(ngrams)(texts)
    expected = [sorted(set(ngrams.ids(text_ngrams(text))) - {ngrams.UNKNOWN}) for text in texts]
    assert known.ids.tolist() == [one for ids in expected for one in ids]
    assert known.counts.tolist() == list(map(len, expected))
    assert counts.tolist() == [len(text_ngrams(text)) for text in texts]


@pytest.mark.parametrize("most_bytes", [2000, 10**6])
def test_answers_do_not_depend_on_earlier_calls(most_bytes, topics, monkeypatch):
    monkeypatch.setattr(recent_words, "_MOST_BYTES", most_bytes)
    model = mek.load(topics.folder)
    texts = [f"{text} new{at % 7}" for at, (text, _) in enumerate(draw(24, seed=1))]
    fresh = [mek.load(topics.folder).predict([text]) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, [[text] for text in texts * 5])) == fresh * 5
    model.predict(["x" * most_bytes])
    assert not model._network._features._recent._rows


@pytest.mark.parametrize("most_bytes", [2000, 10**6])
def test_a_taggers_answers_do_not_depend_on_earlier_calls(most_bytes, tagger, monkeypatch):
    monkeypatch.setattr(recent_words, "_MOST_BYTES", most_bytes)
    model, texts = mek.load(tagger.folder), [f"Zed{at % 5} met new{at % 3}" for at in range(12)]
    fresh = [mek.load(tagger.folder).predict([text]) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, [[text] for text in texts * 5])) == fresh * 5
    model.predict(["x" * most_bytes])
    assert not model._network._gates._recent._rows


def test_a_long_word_is_not_kept():
    read = []
    size = cached_for_words(8)(lambda word: read.append(word) or len(word))
    assert list(map(size, ["a", "b" * 99] * 2)) == [1, 99] * 2
    assert read == ["a", "b" * 99, "b" * 99]
