import json

import pytest

import mek
from mek.cli.main import main
from mek.documents import predicting
from mek.documents.cutting import cut_if_documents
from mek.text import read_corpus
from mek.training.teaching.raw_texts import new_examples

TEXT = "Zoë\r\nSilva loves Rome. Ken hates\r\nOslo\r\n\r\nOmar loves Zürich."


@pytest.fixture
def folder(tmp_path):
    files = {
        "b.txt": TEXT,
        "a/deep.md": "",
        ".git/x.txt": "hidden",
        "c.pdf": "%PDF-",
        "d.txt": "%PDF-",
    }
    for name, text in files.items():
        (tmp_path / "texts" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "texts" / name).write_bytes(text.encode())
    return tmp_path / "texts"


def test_offsets_point_into_the_file(tagger, folder):
    with pytest.warns(mek.MekWarning) as caught:
        empty, result = tagger.predict_documents(folder)
    assert ["c.pdf" in str(caught[0].message), "d.txt" in str(caught[1].message)] == [True, True]
    assert empty == {"file": str(folder / "a/deep.md"), "text": "", "entities": [], "sentences": []}
    sentences = [TEXT[one.start : one.end] for one in result.sentences]
    assert sentences == ["Zoë\r\nSilva loves Rome.", "Ken hates\r\nOslo", "Omar loves Zürich."]
    assert result.entities == tagger.predict([TEXT])[0].entities
    assert TEXT[result.entities[0].start : result.entities[0].end] == "Zoë\r\nSilva"


def test_a_long_document_gives_the_same_in_parts(tagger, tmp_path, monkeypatch):
    (path := tmp_path / "long.txt").write_bytes("\n\n".join([TEXT] * 20).encode())
    whole = list(tagger.predict_documents(path, tokens=True))
    monkeypatch.setattr(predicting, "_CHARACTERS_AT_ONCE", 200)
    assert list(tagger.predict_documents(path, tokens=True)) == whole


def test_a_classifier_gives_a_document_one_class(classifier, folder):
    (result,) = classifier.predict_documents(folder / "b.txt")
    assert result == {"file": str(folder / "b.txt")} | classifier.predict([TEXT])[0]


@pytest.mark.parametrize("flag", ["", "--input="])
def test_the_command_takes_a_folder(flag, tagger, folder, capsys):
    assert main(["predict", str(tagger.folder), f"{flag}{folder}"]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(one["file"][-5:], len(one["sentences"])) for one in results] == [
        ("ep.md", 0),
        ("b.txt", 3),
    ]


def test_columns_have_a_block_for_each_sentence(tagger, folder, capsys):
    main(["predict", str(tagger.folder), str(folder / "b.txt"), "--output_format=conll"])
    (folder / "out.conll").write_text(capsys.readouterr().out, "utf-8")
    sentences = read_corpus(folder / "out.conll").examples
    assert [(one.tokens[0], one.opens_document) for one in sentences] == [
        ("Zoë", True),
        ("Ken", False),
        ("Omar", False),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("none.txt", "no such file"),
        ("rows.csv", "--input="),
        ("d.txt", "a PDF"),
        ("b.txt", "the limit"),
    ],
)
def test_a_named_file_that_is_no_document_is_an_error(name, message, tagger, folder, monkeypatch):
    (folder / "rows.csv").touch()
    monkeypatch.setattr("mek.documents.reading.MOST_DOCUMENT_CHARACTERS", 20)
    with pytest.raises(mek.MekError, match=message):
        list(tagger.predict_documents(folder / name))


def test_training_cuts_a_document_as_prediction_does(train_toy, tmp_path):
    part = "Ana loves Rome. Ken hates\nOslo\n\n"
    spans = [(0, 3, "PER"), (10, 14, "LOC"), (16, 19, "PER"), (26, 30, "LOC")]
    moved = [
        (a + at * len(part), b + at * len(part), label) for at in range(40) for a, b, label in spans
    ]
    document = [(part * 40, moved)]
    sentences = cut_if_documents(read_corpus(document, "tagger")).examples
    assert [one.text for one in sentences] == ["Ana loves Rome.", "Ken hates\nOslo"] * 40
    assert sentences[-1].tags == ["B-PER", "O", "B-LOC"]
    model = train_toy("tagger", train=document, dev=document)
    assert model.scores["dev"]["examples"] == 80 and model.evaluate(document)["f1"] == 1
    assert model._task.splitter.split("Ana ran. Ken too.").sentence_starts == [0, 3]
    own = {
        "text": "Ana can't. Ken",
        "tokens": ["Ana", "can't", ".", "Ken"],
        "tags": ["B-PER", *"OO", "B-PER"],
    }
    (example,) = read_corpus([own], "tagger").examples
    assert model._task.splitter.with_own_tokens(example).sentence_starts == [0, 3]
    assert model.evaluate([own])["examples"] == 1
    raw = new_examples(
        model._task, ["Ken hates Oslo", "Ida ran"], [read_corpus(document, "tagger")]
    )
    assert [one.tokens for one in raw] == [["Ida", "ran"]]  # a test document's sentence is left out


def test_no_sentence_starts_within_an_entity():
    text = "It rained all day. " * 40 + "We saw Yahoo! News today."
    corpus = cut_if_documents(
        read_corpus([(text, [(len(text) - 18, len(text) - 7, "ORG")])], "tagger")
    )
    assert corpus.examples[-1].text == "We saw Yahoo! News today."


def test_joined_files_keep_their_offsets(tagger, tmp_path):
    (path := tmp_path / "a.txt").write_bytes("\ufeffAna left.\n\ufeffKen loves Rome.\n".encode())
    (result,) = tagger.predict_documents(path)
    assert result.text == path.read_text("utf-8-sig")
    with pytest.raises(mek.MekError, match="tokens=True"):
        tagger.write([result], tmp_path / "a.conll")
