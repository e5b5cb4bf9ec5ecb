"""Here a name's type is told only by the sentence before, so context alone can find it."""

import json
import random
from pathlib import Path

import pytest

from mek import MekError
from mek.cli.main import main
from mek.reporting import SILENT
from mek.runtime.passages import cut_passages
from mek.text.corpus import Corpus, Example, ReadOptions, read_corpus
from mek.training.prepare.data import read_data
from mek.training.prepare.holdout import hold_out
from mek.training.prepare.preparation import prepare
from mek.training.prepare.request import Request
from mek.training.prepare.warm_start import BaseModel
from mek.vectors import load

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


@pytest.mark.parametrize("sizes", [[900, 900, *[20] * 10], [1800, *[3] * 11]])
def test_uneven_documents_still_give_about_the_share_asked_for(sizes):
    opens = [at == 0 for size in sizes for at in range(size)]
    examples = [Example(0, [str(at)], ["O"], opens_document=one) for at, one in enumerate(opens)]
    for seed in range(4):
        _, dev = hold_out(Corpus(Path(), "tagger", "conll", examples, "bio"), 0.1, seed)
        assert 180 <= len(dev.examples) <= 220


def test_a_long_call_is_not_cut_within_a_document(model, monkeypatch):
    texts = ["loves", "Ana .", "", "hates", "Ana ."]
    expected = [one.entities[0].label for one in model.predict(texts, context=True)[1::3]]
    monkeypatch.setattr("mek.tasks.text_task._TOKENS_AT_ONCE", 2)
    assert [one.entities[0].label for one in model.predict(texts, context=True)[1::3]] == expected


def test_the_commands_keep_context_or_say_that_they_do_not(model, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("loves\nAna .\n\nhates\nAna .\n", encoding="ascii")
    assert main(["predict", str(model.folder), f"--input={tmp_path}/in.txt", "--context"]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [one["entities"][0]["label"] for one in results[1::3]] == ["PER", "LOC"]
    assert main(["export", str(model.folder), "--format=onnx", f"--out={tmp_path}/x"]) == 0
    assert "no context" in capsys.readouterr().err


def test_best_takes_context_where_there_are_documents_and_so_does_training_further(
    model, documents, toy
):
    def context(path, recipe, base=None):
        data, tables = (
            read_data("tagger", path, None, None, ReadOptions()),
            [load(toy.embeddings[0])],
        )
        if base:
            tables = [one.lookup.table for one in base.features.embeddings]
        return prepare(data, Request(recipe, {}, tables, base=base), SILENT).settings.context

    assert [context(documents, "best"), context(documents, "fast")] == [120, 0]
    assert context(toy.train_tags, "best") == 0
    assert context(documents, "fast", BaseModel.open(model.folder, "tagger")) == 40
