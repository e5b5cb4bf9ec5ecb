import itertools
import json

import pytest
import spacy

import mek
from mek.cli.main import main
from mek.confidence.thresholds import abstain
from mek.export.reader import Export
from mek.runtime.results import nest_spans, to_html
from mek.tasks.spans.scores import score_spans
from mek.tasks.tagger.entities import Compared
from mek.text import read_corpus
from mek.text.corpus import Example
from mek.text.schemes import Span

pytestmark = pytest.mark.filterwarnings("ignore::mek.MekWarning")

TEXT = "Ana loves Rome Silva ."
FOUND = [("Ana", "PER"), ("Rome Silva", "ORG"), ("Rome", "LOC")]


def example(person, place, is_nested):
    text, at = f"{person} loves {place}{' Silva' * is_nested} .", len(person) + 7
    spans = [(0, len(person), "PER"), (at, at + len(place), "LOC")]
    return text, spans + [(at, len(text) - 2, "ORG")] * is_nested


ROWS = list(
    itertools.starmap(example, itertools.product(["Ana", "Omar", "Ken"], ["Rome", "Oslo"], [0, 1]))
)


@pytest.fixture(scope="module")
def model(train_toy):
    return train_toy("spans", train=ROWS * 10, dev=ROWS, epochs=6, character_filters=0)


def found(result):
    return [(one.text, one.label) for one in result.entities]


def test_inner_and_outer_entities_are_found_and_scored_apart(model):
    (result,) = model.predict([TEXT])
    assert found(result) == FOUND and all(0.5 < one.confidence <= 1 for one in result.entities)
    assert [one.tag for one in result.tokens] == ["B-PER", "O", "B-ORG", "I-ORG", "O"]
    scores = model.scores["dev"]
    assert (scores["f1"], scores["outer"]["support"], scores["inner"]["support"]) == (1, 24, 6)


def test_a_long_text_keeps_its_inner_entities(model):
    assert found(model.predict([" ".join([TEXT] * 5)])[0]) == FOUND * 5


def test_scores_of_a_worked_example():
    gold = {Span(0, 3, "A"), Span(0, 1, "B"), Span(5, 6, "A"), Span(5, 6, "B")}
    predicted = {
        Span(0, 1, "B"),
        Span(5, 6, "A"),
        Span(5, 6, "C"),
        Span(8, 9, "A"),
        Span(7, 9, "A"),
    }
    scores = score_spans([Compared(Example(0, inner=(Span(5, 6, "B"),)), gold, predicted)])
    assert (scores["precision"], scores["recall"]) == (2 / 5, 2 / 4)
    assert [
        scores[part][name] for part in ("outer", "inner") for name in ("precision", "recall")
    ] == [1 / 2, 1 / 2, 1 / 3, 1 / 2]
    assert scores["confusion"]["B"] == {"B": 1, "C": 1}


def test_an_inner_entity_is_marked_within_its_outer_one(model, page):
    page.set_content(model.predict([TEXT])[0]._repr_html_())
    assert page.locator("mark mark").text_content().startswith("RomeLOC")
    assert page.locator("div > mark").count() == 2


def test_spans_that_cross_lose_no_text_or_label():
    spans = [
        (label, {"start": a, "end": b}) for a, b, label in [(0, 4, "X"), (2, 6, "Y"), (0, 4, "Z")]
    ]
    pieces = list(nest_spans("abcdefg", spans))
    assert "".join(piece.text for piece in pieces) == "abcdefg"
    assert all(f">{label}</small>" in to_html(pieces) for label in "XYZ")


def test_a_threshold_that_drops_an_inner_entity_keeps_the_outer_tags():
    entities = [
        {"start": 0, "end": end, "label": "A", "confidence": sure}
        for end, sure in ((3, 0.9), (1, 0.1))
    ]
    result = {
        "entities": entities,
        "tokens": [{"start": 0, "tag": "B-A"}, {"start": 2, "tag": "I-A"}],
    }
    abstain(result, 0.5, True)
    assert (result["entities"], result["tokens"][0]["tag"]) == (entities[:1], "B-A")


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "doccano", "label_studio", "spacy"])
def test_predictions_read_back_with_their_inner_entities(format, model, tmp_path):
    model.write(model.predict([text for text, _ in ROWS]), path := tmp_path / f"a.{format}", format)
    assert sum(len(one.inner) for one in read_corpus(path, "spans").examples) == 6


@pytest.mark.parametrize("format", ["onnx", pytest.param("savedmodel", marks=pytest.mark.slow)])
def test_an_export_has_every_level(format, model, tmp_path, capsys):
    mek.convert(ROWS, "jsonl", data := tmp_path / "a.jsonl")
    flags = [f"--format={format}", f"--out={tmp_path / 'out'}", f"--data={data}", "--json"]
    assert main(["export", str(model.folder), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["export"]["f1"] == 1
    assert Export(tmp_path / "out").predict([TEXT])[0]["tags1"] == ["O", "O", "B-LOC", "O", "O"]


def test_spacy_gets_all_as_spans_and_the_outer_as_ents(model):
    nlp = spacy.blank("en")
    nlp.add_pipe("mek", config={"model": str(model.folder)})
    doc = nlp(TEXT)
    assert [(one.text, one.label_) for one in doc.spans["mek"]] == FOUND
    assert [one.text for one in doc.ents] == ["Ana", "Rome Silva"]


@pytest.mark.slow
def test_an_audit_finds_a_missing_inner_entity(toy):
    text, spans = example("Zoë", "Rome", 1)
    rows = [(text, [spans[0], spans[2]]), *ROWS * 10]
    quick = {"units": 8, "epochs": 8, "learning_rate": 0.03, "dropout": 0.1, "character_filters": 0}
    suspects = mek.audit("spans", rows, folds=2, embeddings=toy.embeddings, **quick)
    assert (0, "Rome", None, "LOC") in [
        (s["row"], s["text"], s["given"], s["suggested"]) for s in suspects
    ]


@pytest.mark.slow
def test_it_trains_further_and_keeps_an_inner_type_that_is_not_marked(model):
    no_places = [(text, [one for one in spans if one[2] != "LOC"]) for text, spans in ROWS * 9]
    quick = {"epochs": 4, "learning_rate": 0.03, "holdout": 0, "rehearsal": 0}
    further = mek.train("spans", no_places, start_from=model, **quick)
    assert found(further.predict([TEXT])[0]) == FOUND


def test_what_it_cannot_do_is_refused(model, train_toy):
    with pytest.raises(mek.MekError, match="n_best ranks"):
        model.predict([TEXT], n_best=2)
    with pytest.raises(mek.MekError, match="mark no entities"):
        train_toy("spans", train=[(["Ana", "loves"], ["NN", "VB"])] * 3, dev=None)
