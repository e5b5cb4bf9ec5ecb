import json
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import mek
from mek.cli.main import main
from mek.conversion.formats import FORMATS
from mek.text import read_corpus

WORDS = st.sampled_from(
    ["Ana", "Zoë", "went", "to", "Rome", "東", "😀", ",", '"', "=", "O", "12:30"]
)
TEXTS = st.lists(WORDS, min_size=1, max_size=6).map(lambda words: ["see", "now", *words])
CLASSES = st.sampled_from(["happy", "sad£", "=1+1"])
NESTING = ["jsonl", "csv", "conll", "doccano", "label_studio", "spacy", "brat"]
QUICK = settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.generate])


@st.composite
def marked_texts(draw, nested):
    """The first entity spans the first two words, and any inner one lies within it."""
    words = draw(TEXTS)
    starts = [len(" ".join(words[:at])) + bool(at) for at in range(len(words))]
    runs = [(0, 1, "ORG"), *[(1, 1, "ORG")] * nested]
    runs += [(at, at, draw(st.sampled_from(["PER", "LOC"]))) for at in range(2, len(words), 2)]
    text = " ".join(words)
    spans = [(starts[a], starts[b] + len(words[b]), label) for a, b, label in runs]
    return {
        "text": text,
        "entities": [{"text": text[a:b], "label": c, "start": a, "end": b} for a, b, c in spans],
    }


def there_and_back(rows, format, **reading):
    """Returns the rows as JSON again. The way back guesses the format, as a user's would."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        middle, last = Path(scratch, f"a{FORMATS[format].suffix}"), Path(scratch, "b.jsonl")
        mek.convert(rows, format, middle, **reading)
        mek.convert(middle, "jsonl", last, **reading)
        mek.convert(last, "csv", as_offsets := Path(scratch, "c.csv"), **reading)
        mek.convert(as_offsets, "jsonl", final := Path(scratch, "d.jsonl"), **reading)
        assert [str(one.message) for one in caught if "cannot hold" in str(one.message)] == []
        return list(map(json.loads, final.read_bytes().splitlines()))


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "fasttext"])
@QUICK
@given(data=st.data())
def test_entities_come_back_unchanged(format, data):
    rows = data.draw(st.lists(marked_texts(format in NESTING), min_size=2, max_size=4))
    if FORMATS[format].is_by_sentence and any("東" in row["text"] for row in rows):
        rows = json.loads(json.dumps(rows, ensure_ascii=False).replace("東", "é"))
    assert there_and_back(rows, format) == rows


@pytest.mark.parametrize(
    "format", [n for n in FORMATS if n not in ("brat", "conll", "tagged_words")]
)
@QUICK
@given(
    rows=st.lists(
        st.fixed_dictionaries({"text": TEXTS.map(" ".join), "label": CLASSES}),
        min_size=2,
        max_size=4,
    )
)
def test_classes_come_back_unchanged(format, rows):
    assert there_and_back(rows, format) == rows


@pytest.mark.parametrize("format", ["jsonl", "csv", "doccano", "label_studio", "spacy", "fasttext"])
def test_several_labels_come_back_unchanged(format):
    rows = [{"text": "a b", "labels": ["x", "y"]}, {"text": "c d", "labels": ["y"]}]
    assert there_and_back(rows, format, multi_label=True) == rows


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("brat", "fasttext")])
def test_intents_come_back_with_their_slots(format):
    rome = {"text": "Rome", "label": "LOC", "start": 3, "end": 7}
    rows = [{"text": "to Rome", "entities": [rome], "intent": name} for name in ("fly", "go")]
    assert there_and_back(rows, format) == rows


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "spacy", "tagged_words", "aligned"])
def test_plain_tags_come_back_unchanged(format):
    rows = [{"text": "Ana ran ;", "tokens": ["Ana", "ran", ";"], "tags": ["NNP", "VBD", ":"]}] * 3
    assert there_and_back(rows, format) == rows


def test_columns_documents_and_unknown_tags_come_back_through_json(tmp_path):
    text = "-DOCSTART-\n\nAna\tNNP\tB-PER\nran\tVBD\t?\n\nin\tIN\tO\nU.S.\tNNP\tB-LOC\n\n"
    (tmp_path / "a.conll").write_bytes(text.encode())
    for source, out in (("a.conll", "b.jsonl"), ("b.jsonl", "c.conll")):
        assert (
            main(["convert", str(tmp_path / source), f"--to={out[2:]}", f"--out={tmp_path / out}"])
            == 0
        )
    assert (tmp_path / "c.conll").read_bytes() == text.encode()


ROW = {
    "text": "Bank  of Rome",
    "entities": [[0, 13, "ORG"], [9, 13, "LOC"]],
    "id": 7,
    "intent": "pay",
}


@pytest.mark.parametrize(
    ("format", "lost"),
    [
        ("csv", []),
        ("brat", ["classes", "fields 'id'"]),
        ("conll", ["exact text", "fields 'id'"]),
        ("tagged_words", ["exact text", "overlapping entities", "fields 'id'"]),
    ],
)
def test_it_names_just_what_a_format_cannot_hold(format, lost, tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        mek.convert([ROW], format, tmp_path / "out")
    notes = [str(one.message).partition(" cannot hold the ")[2] for one in caught]
    assert [note.partition(" of 1 of")[0] for note in notes if note] == lost


def test_a_document_becomes_sentences_in_columns(tmp_path):
    text = "Ana left Rome. It rained all day there. " * 20
    mek.convert([(text, [(0, 3, "PER")])], "conll", tmp_path / "a.conll")
    sentences = read_corpus(tmp_path / "a.conll").examples
    assert [one.opens_document for one in sentences] == [True] + [False] * 39


def test_a_refusal_leaves_every_file_as_it_was(tmp_path):
    (kept := tmp_path / "kept.jsonl").write_bytes(b"mine")
    with pytest.raises(mek.MekError, match="exists already"):
        mek.convert([("hi there", "a")], "jsonl", kept)
    with pytest.raises(mek.MekError, match="conll cannot hold its classes.*jsonl, csv, doccano"):
        mek.convert([("hi there", "a")], "conll", tmp_path / "a.conll")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {kept: b"mine"}


def test_prodigys_spans_are_read_beside_its_tokens_and_its_keys_are_left(tmp_path):
    span = {"start": 0, "end": 3, "label": "PER"}
    row = {"text": "Ana", "tokens": [{"text": "Ana", "id": 0}], "spans": [span], "meta": 1}
    row |= {"answer": "accept", "_input_hash": 0, "_task_hash": 0, "_view_id": "ner_manual"}
    assert read_corpus([row], "tagger").examples[0].tags == ["B-PER"]
    with pytest.warns(mek.MekWarning, match="left out Prodigy's own keys"):
        mek.convert([row], "jsonl", out := tmp_path / "a.jsonl")
    assert json.loads(out.read_bytes()) == {
        "text": "Ana",
        "entities": [span | {"text": "Ana"}],
        "meta": 1,
    }


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("# intent = go\nAna B-PER\nran O\n\nRome B-LOC\n", "no class is converted"),
        ("# source = wiki\nAna B-PER\nran O\n", "line 1: skipped as a comment"),
        ('{"text": "Ana", "spans": [{"start": 0, "end": 3, "label": "A", "kb_id": 1}]}', "kb_id"),
    ],
)
def test_it_names_what_it_does_not_read(text, warning, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode())
    with pytest.warns(mek.MekWarning, match=warning):
        mek.convert(tmp_path / "a.txt", "jsonl", tmp_path / "b.jsonl")


def test_brat_files_keep_their_names_and_bytes(tmp_path):
    files = {"one.txt": b"Ana\r\nSilva ran.\r\n", "one.ann": b"T1\tPER 0 3;5 10\tAna Silva\n"}
    (tmp_path / "a").mkdir()
    for name, content in files.items():
        (tmp_path / "a" / name).write_bytes(content)
    mek.convert(tmp_path / "a", "jsonl", tmp_path / "b.jsonl")
    mek.convert(tmp_path / "b.jsonl", "brat", tmp_path / "c")
    assert {path.name: path.read_bytes() for path in (tmp_path / "c").iterdir()} == files
