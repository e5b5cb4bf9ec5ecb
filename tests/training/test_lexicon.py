"""A tagger that consults a term list, and one that learns from its matches alone."""

import random
import shutil

import numpy as np
import pytest

import mek
from mek import MekError, MekWarning
from mek.cli.main import main
from mek.lexicon.matching import Lexicon, Match
from mek.text.corpus import Corpus, Example
from mek.training.prepare.term_dropout import TermDropout, hiding_chance

SMALL = {"units": 8, "epochs": 6, "learning_rate": 0.03, "dropout": 0.1, "character_filters": 0}


def entities(model, text):
    return [(one.text, one.label) for one in model.predict([text])[0].entities]


@pytest.fixture(scope="module")
def consulting(toy):
    """No table knows its codes, and it reads no characters. Only the list tells them apart."""
    chance, rows, terms = random.Random(0), [], {}
    for at in range(300):
        words, label = [f"x{at}", "y"][: chance.randint(1, 2)], chance.choice(["DRUG", "GENE", ""])
        tags = [f"{prefix}-{label}" if label else "O" for prefix in "BI"[: len(words)]]
        rows.append((["Ana", "loves", *words, "."], ["O", "O", *tags, "O"]))
        terms |= {" ".join(words): label} if label else {}
    settings = SMALL | {"embeddings": toy.embeddings, "term_dropout": 0.0, "holdout": 0.2}
    return mek.train("tagger", rows, lexicon=terms | {"new y": "DRUG"}, **settings)


def test_the_saved_model_finds_listed_terms_that_training_never_saw(consulting):
    assert consulting.scores["dev"]["f1"] == 1
    assert entities(consulting, "Ana loves NEW y .") == [("NEW y", "DRUG")]
    assert entities(consulting, "Ana loves other y .") == []
    assert len(consulting.predict(["cut \ud83d"])[0].tokens) == 2


def test_a_list_goes_with_context(train_toy):
    model = train_toy("tagger", lexicon=["Rome", "Ana Silva"], context=20)
    assert model.scores["dev"]["f1"] > 0.9


def test_the_list_is_replaced_without_training(consulting, tmp_path):
    shutil.copytree(consulting.folder, folder := tmp_path / "model")
    (tmp_path / "terms.tsv").write_text("other y\tGENE\n", encoding="utf-8")
    assert main(["lexicon", str(folder), f"--lexicon={tmp_path / 'terms.tsv'}"]) == 0
    assert entities(mek.load(folder), "Ana loves other y .") == [("other y", "GENE")]
    assert entities(mek.load(folder), "Ana loves new y .") == []
    with pytest.warns(MekWarning, match="training matched no term with 'PLANT'"):
        mek.replace_lexicon(folder, {"oak": "PLANT"})


def test_a_small_copy_keeps_the_list_and_an_export_is_refused(consulting, toy, tmp_path, capsys):
    (data := tmp_path / "a.conll").write_text("loves O\nnew B-DRUG\ny I-DRUG\n. O\n", "utf-8")
    assert main(["shrink", str(consulting.folder), f"--data={data}", f"--out={tmp_path}/m"]) == 0
    assert entities(mek.load(tmp_path / "m"), "Ana loves new y .") == [("new y", "DRUG")]
    assert main(["export", str(consulting.folder), "--format=onnx", f"--out={tmp_path}/a.onnx"])
    assert "cannot match terms" in capsys.readouterr().err


def test_a_list_and_raw_text_are_enough(toy):
    chance = random.Random(0)
    people, places = ["Ana", "Omar", "Zoë", "Ken"], ["Rome", "Zürich", "Oslo"]
    raw = [
        " ".join([*map(chance.choice, (people, ["loves", "hates"], places)), str(at), "."])
        for at in range(200)
    ]
    terms = dict.fromkeys(people[:3], "PER") | dict.fromkeys(places, "LOC")
    model = mek.train("tagger", lexicon=terms, unlabelled=raw, embeddings=toy.embeddings, **SMALL)
    assert entities(model, "Ken loves Lyon 3 .") == [("Ken", "PER"), ("Lyon", "LOC")]


def test_a_list_of_the_training_entities_is_hidden_far_more_than_another():
    examples = [Example(0, [f"x{at}", "ran"], ["B-PER", "O"]) for at in range(10)]
    corpus = Corpus("a", "tagger", "conll", examples, "bio")
    whole, half = (Lexicon.of_terms((f"X{at}", "") for at in range(count)) for count in (10, 5))
    assert hiding_chance(whole, corpus, 0.8) == 0.8
    assert hiding_chance(half, corpus, 0.8) == 0.05


def test_a_match_is_hidden_whole_and_a_common_one_less_often():
    matches = [[Match(1, 3, "", "common" if at % 2 else str(at))] for at in range(200)]
    dropout = TermDropout([np.full((3, 3), 7)] * 200, matches, 200, 0.8)
    ids = np.array(dropout.feature_ids(np.random.default_rng(0)))
    assert (ids[:, 0] == 7).all() and (ids[..., 0] == 7).all() and (ids[:, 1] == ids[:, 2]).all()
    is_hidden = ids[:, 1, 1] == 1
    assert is_hidden[::2].mean() == pytest.approx(0.8, abs=0.1)
    assert is_hidden[1::2].mean() == pytest.approx(0.08, abs=0.06)


def test_refusals(toy, tagger):
    raw, terms = ["Ana left Rome", "Omar left Oslo"], ["Rome"]
    for task, arguments, message in [
        ("classifier", {"train": toy.train_classes, "lexicon": terms}, "is for: tagger, joint"),
        ("tagger", {"lexicon": terms}, "--train is missing"),
        ("tagger", {"lexicon": terms, "unlabelled": raw}, "occur only 1 times"),
        ("tagger", {"lexicon": [("a", "X"), "b"], "unlabelled": raw}, "row 1: this term has no"),
        (
            "tagger",
            {"train": toy.train_tags, "lexicon": terms, "start_from": tagger},
            "no term list",
        ),
    ]:
        with pytest.raises(MekError, match=message):
            mek.train(task, **arguments)
    with pytest.raises(MekError, match="Train it with --lexicon"):
        mek.replace_lexicon(tagger, terms)
