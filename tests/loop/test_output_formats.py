"""Predictions in other tools' formats, which mek reads back unchanged."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mek import MekError
from mek.cli.main import main
from mek.io.csv_rows import guard_formula, unguard_formula
from mek.text import ReadOptions, Tokenizer, read_corpus, spans_from_tags
from mek.text.writers import WRITERS
from mek.text.writers.layout import Layout

pytestmark = pytest.mark.filterwarnings("ignore::mek.MekWarning")

TEXTS = ['=1+1 Ana, "left"', "😀😀 a b c", "-x\r\nin  Rome", "'@Ken #2 d", " + Zoë 東京 ."]
CLASSES = ["-1", "a, b", "=sum", "é", "-1"]
SUFFIXES = {"doccano": "jsonl", "label_studio": "json"}


def result_of(text, label, layout):
    """Makes the third token an entity."""
    spans = Tokenizer().spans(text)
    tokens = [{"text": text[a:b], "start": a, "end": b, "confidence": 0.5} for a, b in spans]
    result = {"text": text}
    if layout.has_spans or layout.has_plain_tags:
        for at, token in enumerate(tokens):
            token["tag"] = "NV"[at % 2] if layout.has_plain_tags else "B-PER" if at == 2 else "O"
        result |= {"tokens": tokens, "entities": [tokens[2] | {"label": "PER"}] * layout.has_spans}
    if layout.has_classes:
        result |= {"label": label, "confidence": 0.9, "scores": {label: 0.9, "z": 0.1}}
    return result | ({"labels": [label, "z"][: 1 + len(text) % 2]} if layout.multi_label else {})


def read_back(format, layout, tmp_path, task):
    results = [result_of(*pair, layout) for pair in zip(TEXTS, CLASSES, strict=True)]
    path = tmp_path / f"a.{SUFFIXES.get(format, format)}"
    with path.open("wb") as file:
        WRITERS[format](((one, {"id": at}) for at, one in enumerate(results)), layout, file)
    options = ReadOptions(multi_label=layout.multi_label or None)
    return zip(results, read_corpus(path, task, options).examples, strict=True)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("format", [one for one in WRITERS if one != "conll"])
def test_classes_read_back(format, multi_label, tmp_path):
    layout = Layout(has_classes=True, multi_label=multi_label)
    for result, example in read_back(format, layout, tmp_path, "classifier"):
        assert example.text.split() == result["text"].split()
        assert list(example.classes) == result.get("labels", [result["label"]])


@pytest.mark.parametrize("task", ["tagger", "joint"])
@pytest.mark.parametrize("format", WRITERS)
def test_entities_read_back(format, task, tmp_path):
    for result, example in read_back(format, Layout(True, False, task == "joint"), tmp_path, task):
        assert example.tokens == [token["text"] for token in result["tokens"]]
        assert spans_from_tags(example.tags, "bio") == [(2, 3, "PER")]
        assert example.label == result.get("label")
        assert format == "conll" or example.text.split() == result["text"].split()


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "spacy"])
def test_plain_tags_read_back(format, tmp_path):
    for result, example in read_back(format, Layout(has_plain_tags=True), tmp_path, "tagger"):
        assert example.tags == [token["tag"] for token in result["tokens"]]


@pytest.mark.parametrize("format", WRITERS)
def test_texts_with_no_entity_read_back(format, tagger, tmp_path):
    path = tmp_path / f"a.{SUFFIXES.get(format, format)}"
    tagger.write(results := tagger.predict(["loves .", "hates loves"]), path, format)
    assert not any(one.entities for one in results)
    assert [one.tags for one in read_corpus(path, "tagger").examples] == [["O", "O"]] * 2


def test_a_spacy_file_of_classes_is_for_a_classifier(topics, tmp_path):
    pytest.importorskip("spacy")
    topics.write(topics.predict(["soup", "rain"]), tmp_path / "a.spacy")
    assert read_corpus(tmp_path / "a.spacy").task == "classifier"


def test_only_results_are_written(topics, tmp_path):
    for wrong in (topics.predict(["soup"])[0], ["soup"], None):
        with pytest.raises(MekError, match="must be a list from `predict`"):
            topics.write(wrong, tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


@given(st.text("'=+-@ \t\ra1"))
def test_a_guarded_cell_is_no_formula_and_comes_back(cell):
    assert not guard_formula(cell).lstrip().startswith(tuple("=+-@"))
    assert unguard_formula(guard_formula(cell)) == cell


def test_the_command_writes_a_spreadsheet_with_no_formula(topics, tmp_path, capsysbinary):
    rows = [{"text": "-soup the soup", "@who": "+1"}, {"text": "zzz", "label": "old", "size": -3}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    flags = [f"--input={tmp_path / 'a.jsonl'}", "--output_format=csv", "--threshold=0.5"]
    assert main(["predict", str(topics.folder), *flags]) == 0
    first, second = csv.DictReader(io.StringIO(capsysbinary.readouterr().out.decode("utf-8-sig")))
    assert (first["'@who"], first["text"], first["label"]) == ("'+1", "'-soup the soup", "food")
    assert (second["label"], second["input_label"], second["size"]) == ("", "old", "'-3")


def test_spacy_and_the_tools_get_their_own_forms(tagger, tmp_path):
    spacy = pytest.importorskip("spacy")
    results = tagger.predict(["😀  Ana loves Rome ."])
    assert [one.text for one in results[0].entities][-1] == "Rome"
    for format in ("spacy", "doccano", "label_studio"):
        tagger.write(results, tmp_path / format, format)
    (doc,) = spacy.tokens.DocBin().from_disk(tmp_path / "spacy").get_docs(spacy.vocab.Vocab())
    assert (doc.text, doc.ents[-1].text) == (results[0].text, "Rome")
    assert json.loads((tmp_path / "doccano").read_bytes())["label"][-1] == [14, 18, "LOC"]
    (task,) = json.loads((tmp_path / "label_studio").read_bytes())
    value = {"start": 13, "end": 17, "text": "Rome", "labels": ["LOC"]}
    assert task["predictions"][0]["result"][-1]["value"] == value


def test_a_format_that_cannot_hold_the_results_is_refused(topics, tmp_path):
    with pytest.raises(MekError, match="conll cannot hold them"):
        topics.write(topics.predict(["soup"]), tmp_path / "a.conll")
    assert not list(tmp_path.iterdir())


def test_a_damaged_spacy_file_is_named(tmp_path):
    pytest.importorskip("spacy")
    (tmp_path / "a.spacy").write_bytes(b"x\x9c nonsense")
    with pytest.raises(MekError, match=r"a\.spacy: is not a DocBin"):
        read_corpus(tmp_path / "a.spacy")
