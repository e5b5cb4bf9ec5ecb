"""Text in another case, or with other characters for the same words, gets the same answers."""

import json
from pathlib import Path

import keras
import pytest

from mek.runtime.batching import ModelInput
from mek.tasks.base import Workload
from mek.tasks.settings import Settings
from mek.tasks.tagger import Tagger
from mek.text.corpus import Corpus, Example
from mek.training.prepare.recasing import choose_copies

TYPED = {
    "Ana\u2019s team doesn\u2019t love Rome": "Ana's team doesn't love Rome",
    "Ana loves&nbsp;Rome": "Ana loves Rome",
    "Ana loves \u200eRome\u200e.": "Ana loves Rome.",
    "\uff21\uff4e\uff41 loves \uff32\uff4f\uff4d\uff45": "Ana loves Rome",
    "A\u00adna loves R\u043eme": "Ana loves Rome",
}


def test_a_tagger_and_a_classifier_read_only_what_a_reader_sees(tagger, classifier):
    for typed, plain in zip(
        tagger.predict(TYPED.keys()), tagger.predict(TYPED.values()), strict=True
    ):
        assert [(t.tag, t.confidence) for t in typed.tokens] == [
            (t.tag, pytest.approx(t.confidence, abs=1e-5)) for t in plain.tokens
        ]
        assert all(typed.text[one.start : one.end] == one.text for one in typed.tokens)
    entities = [one.entities[-1] for one in tagger.predict(list(TYPED)[1:3])]
    assert [(one.text, one.start) for one in entities] == [("Rome", 15), ("Rome", 11)]
    scores = [
        [one.scores for one in classifier.predict(texts)]
        for texts in (TYPED.keys(), TYPED.values())
    ]
    assert scores[0] == [pytest.approx(one, abs=1e-5) for one in scores[1]]


@pytest.fixture(scope="module")
def in_any_case(train_toy):
    """Only its characters can tell it of a word in another case."""
    choices = {"case": "exact", "character_filters": 16, "epochs": 10, "word_shapes": True}
    return lambda toy, **more: train_toy("tagger", embeddings=toy.embeddings[1:], **choices | more)


@pytest.mark.slow
def test_a_tagger_of_cased_text_finds_names_in_any_case(in_any_case, toy):
    texts = ["ana silva loves rome.", "OSLO HATES OMAR."]
    expected = [["B-PER", "I-PER", "O", "B-LOC", "O"], ["B-LOC", "O", "B-PER", "O"]]

    def tags(model):
        return [[token.tag for token in one.tokens] for one in model.predict(texts)]

    model = in_any_case(toy, lower_copies=0.15, upper_copies=0.15)
    assert tags(model) == expected
    assert tags(in_any_case(toy, lower_copies=0, upper_copies=0)) != expected

    words = json.loads((model.folder / "vocabulary.json").read_bytes())["words"]
    assert "Rome" in words and not {"rome", "ROME"} & set(words)
    tables = keras.saving.load_model(model.folder / "model.keras").get_layer("word_tables").tables
    assert tables[0].vocabulary_size == len(words) + 2


@pytest.mark.parametrize(("tokens", "share"), [(900, 0.03), (50_000, 0.07), (5_000_000, 0.15)])
def test_a_tagger_gets_copies_by_default_and_fewer_with_little_data(tokens, share):
    work = Workload("tagger", tokens // 20, tokens, plain_tags=False, tables=[], encoder=None)
    assert Tagger.fast(work)["lower_copies"] == Tagger.fast(work)["upper_copies"] == share


def test_a_tagger_of_small_letters_reads_capitals_as_those(in_any_case, toy, tmp_path):
    lines = toy.train_tags.read_text(encoding="utf-8").splitlines()
    data = tmp_path / "lower.conll"
    lowered = (f"{word.lower()} {tag}" for word, _, tag in (one.partition(" ") for one in lines))
    data.write_text("\n".join(lowered), encoding="utf-8")
    model = in_any_case(toy, train=data, epochs=2)
    first, second = model.predict(["ana loves rome", "Ana LOVES Rome"])
    assert [t.confidence for t in first.tokens] == [t.confidence for t in second.tokens]


@pytest.mark.parametrize(("shouted", "kinds"), [("spam", ["text"]), (None, ["text", "TEXT"])])
def test_there_are_no_copies_in_a_case_that_tells_of_the_class(shouted, kinds):
    examples = [Example(n, text="Text", label=("ham", "spam")[n % 2]) for n in range(200)]
    examples += [Example(n, text="TEXT", label=shouted or examples[n].label) for n in range(20)]
    corpus = Corpus(Path(), "classifier", "csv", examples)
    settings = Settings(lower_copies=0.2, upper_copies=0.1)
    copies = choose_copies(corpus, [ModelInput([["Text"]])], [0], settings, are_costly=False)
    assert [made[0].texts[0][0] for _, made in copies] == kinds
