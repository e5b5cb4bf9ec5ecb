"""Here a name's type is told only by the sentence before, so context alone can find it."""

import random

import pytest

from mek import MekError
from mek.runtime.passages import cut_passages
from mek.text import read_corpus
from mek.training.holdout import hold_out

TYPES = {"loves": "PER", "hates": "LOC"}


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    verbs = random.Random(0).choices(list(TYPES), k=120)
    path = tmp_path_factory.mktemp("context") / "documents.conll"
    text = "".join(f"-DOCSTART- O\n\n{verb} O\n\nAna B-{TYPES[verb]}\n. O\n\n" for verb in verbs)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def model(train_toy, documents):
    return train_toy("tagger", train=documents, dev=None, context=40, character_filters=0, epochs=8)


def test_a_sentence_is_read_with_its_neighbours_and_not_past_an_empty_text(model):
    texts = ["loves", "Ana .", "", "hates", "Ana .", "", "", "Ana ."]
    results = model.predict(texts, context=True, n_best=2)
    assert [result.text for result in results] == texts
    assert [[token.text for token in result.tokens] for result in results[:3]] == [
        ["loves"], ["Ana", "."], [],
    ]  # fmt: skip
    assert [results[at].entities[0].label for at in (1, 4)] == ["PER", "LOC"]
    assert results[-1].entities[0].confidence == pytest.approx(
        model.predict(["Ana ."])[0].entities[0].confidence
    )


def test_evaluation_follows_the_files_documents(model, documents):
    assert model.evaluate(documents)["f1"] == model.scores["dev"]["f1"] == 1
    assert model.evaluate(documents, context=False)["f1"] < 0.7


def test_whole_documents_are_held_out(documents):
    for part in hold_out(read_corpus(documents), 0.2, seed=1):
        opens = [example.opens_document for example in part.examples]
        assert opens == [True, False] * (len(opens) // 2)


def test_conllu_marks_documents_too(tmp_path):
    row = "1\tAna\t_\tPROPN\t_\t_\t0\troot\t_\t_\n\n"
    path = tmp_path / "marked.conllu"
    path.write_text(f"{row}# newdoc id = a\n# text = Ana\n{row}{row}", encoding="utf-8")
    assert [one.opens_document for one in read_corpus(path).examples] == [False, True, False]


def test_passages_keep_to_their_limits_and_documents():
    opens = [False, False, False, False, True, False]
    passages = cut_passages([2, 2, 1, 9, 1, 1], opens, [5, 5, 5, 5])
    assert [list(passage) for passage in passages] == [[0, 1], [2], [3], [4, 5]]


def test_context_is_refused_where_it_does_not_apply(train_toy, tagger):
    with pytest.raises(MekError, match="--context is for taggers of entities"):
        train_toy("classifier", context=40)
    with pytest.raises(MekError, match="train with --context"):
        tagger.predict(["Ana"], context=True)
