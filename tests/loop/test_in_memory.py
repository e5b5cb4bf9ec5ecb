"""Data in memory, wherever a file is taken, and models that have no folder."""

import gc
import json
import multiprocessing
import pickle
import sys
import types

import numpy as np
import pandas as pd
import pytest

import mek
from mek import MekError, MekWarning
from mek.text import ReadOptions, read_corpus
from tests.training.test_linear import TEXTS, TOPICS, draw

PAIRS = draw(60)
FRAME = pd.DataFrame(PAIRS, columns=["text", "label"])
SENTENCES = [(["Ana", "Silva", "left", "Rome"], ["B-PER", "I-PER", "O", "B-LOC"]), (["Hi"], ["O"])]
BY_TOKEN = pd.DataFrame(
    [(at, *pair) for at, one in enumerate(SENTENCES) for pair in zip(*one, strict=True)],
    columns=["sentence_id", "word", "tag"],
)


def as_dataset(columns, **features):
    datasets = pytest.importorskip("datasets")
    made = datasets.Dataset.from_dict(columns)
    for name, feature in features.items():
        made = made.cast_column(name, feature(datasets))
    return made


def classified_docs():
    nlp = pytest.importorskip("spacy").blank("xx")
    for text, label in PAIRS:
        doc = nlp(text)
        doc.cats = {topic: float(topic == label) for topic in TOPICS}
        yield doc


CLASSIFIED = {
    "pairs": lambda: PAIRS,
    "zip": lambda: zip(FRAME.text, FRAME.label, strict=True),
    "array": lambda: np.array(PAIRS),
    "dicts": lambda: FRAME.to_dict("records"),
    "columns": lambda: FRAME.to_dict("list"),
    "pandas": lambda: FRAME.astype({"label": "category"}).set_axis(range(500, 560)),
    "frames": lambda: [FRAME[:20], FRAME[20:]],
    "polars": lambda: pytest.importorskip("polars").DataFrame(FRAME.to_dict("list")),
    "arrow": lambda: pytest.importorskip("pyarrow").table(FRAME.to_dict("list")),
    "dataset": lambda: as_dataset(
        {"text": list(FRAME.text), "label": [list(TOPICS).index(one) for one in FRAME.label]},
        label=lambda datasets: datasets.ClassLabel(names=list(TOPICS)),
    ).with_format("numpy"),
    "spacy": classified_docs,
    "spacy pairs": lambda: [(text, {"cats": {label: 1.0, "none": 0.0}}) for text, label in PAIRS],
}


@pytest.mark.parametrize("form", CLASSIFIED)
def test_every_form_of_classified_data_gives_the_same_examples(form):
    corpus = read_corpus(CLASSIFIED[form](), "classifier")
    assert [(one.text, one.label) for one in corpus.examples] == PAIRS


def tagged_docs():
    from spacy.tokens import Doc

    vocabulary = pytest.importorskip("spacy").blank("xx").vocab
    first = Doc(
        vocabulary,
        ["Ana", "Silva", "\n", "left", "Rome"],
        ents=["B-PER", "I-PER", "O", "O", "B-LOC"],
    )
    return [first, Doc(vocabulary, ["Hi"], ents=["O"])]


TAGGED = {
    "tags": lambda: SENTENCES,
    "spans": lambda: [("Ana Silva left Rome", [(0, 9, "PER"), (15, 19, "LOC")]), ("Hi", [])],
    "numpy offsets": lambda: [
        ("Ana Silva left Rome", {"entities": [(np.int64(0), 9, "PER"), (15, 19, "LOC")]}),
        ("Hi", {"entities": []}),
    ],
    "frame": lambda: pd.DataFrame(SENTENCES, columns=["tokens", "tags"]).map(np.array),
    "dataset": lambda: as_dataset(
        {"tokens": [one for one, _ in SENTENCES], "ner_tags": [[1, 2, 0, 3], [0]]},
        ner_tags=lambda sets: sets.Sequence(
            sets.ClassLabel(names=["O", "B-PER", "I-PER", "B-LOC"])
        ),
    ),
    "spacy": tagged_docs,
    "lists as text": lambda: pd.DataFrame(SENTENCES, columns=["tokens", "tags"]).map(str),
    "a token a row": lambda: BY_TOKEN,
}


@pytest.mark.parametrize("form", TAGGED)
def test_every_form_of_tagged_data_gives_the_same_examples(form):
    corpus = read_corpus(TAGGED[form](), "tagger")
    assert [(one.tokens, one.tags) for one in corpus.examples] == SENTENCES


def test_a_frame_of_classes_is_not_taken_for_tokens():
    with pytest.raises(MekError, match="for a classifier, not for a tagger"):
        read_corpus(FRAME, "tagger")


def test_a_frame_of_tokens_names_the_row_at_fault():
    frame = BY_TOKEN.copy()
    frame.loc[3, "tag"] = "LOC"
    with pytest.raises(MekError, match="data, row 3: 'LOC' is not a tag"):
        read_corpus(frame, "tagger")


def test_triples_are_for_joint_models_and_for_entailment():
    (one, _) = read_corpus([(*pair, "travel") for pair in SENTENCES], "joint").examples
    assert (one.tags, one.label) == (SENTENCES[0][1], "travel")
    (pair,) = read_corpus([("A dog runs", "It moves", "entailment")], "entailment").examples
    assert (list(pair.texts), pair.label) == (["A dog runs", "It moves"], "entailment")


@pytest.mark.filterwarnings("ignore::mek.MekWarning")
@pytest.mark.parametrize("label", [lambda one: one, len, lambda one: one == "food"])
def test_a_frame_and_its_file_give_the_same_model(label, train_topics, tmp_path):
    frame = pd.DataFrame({"id": range(60), "ticket": FRAME.text, "team": FRAME.label.map(label)})
    frame.loc[7, "ticket"] = np.nan
    frame.to_csv(tmp_path / "a.csv", index=False)
    ours, theirs = train_topics(frame), train_topics(tmp_path / "a.csv")
    assert ours._identity == theirs._identity
    assert ours.evaluate(frame) == theirs.evaluate(tmp_path / "a.csv")
    assert [one.text for one in ours.predict(frame)] == list(frame.ticket.fillna(""))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.label, "is a text with no label"),
        (FRAME.text, r"train, row 0: is a text with no label\. Pass .* \(text, label\)"),
        (list(FRAME.text), "is a text with no label"),
        ((list(FRAME.text), list(FRAME.label)), r"zip\(texts, labels\)"),
        ([*PAIRS[:3], ("soup", None)], "train, row 3: the text has no class"),
        ([*PAIRS[:3], 7], "row 3: is of the type int"),
        (FRAME.assign(label=pd.NA), "row 0: the text has no class"),
        (FRAME[["text", "text"]], "two columns named 'text'"),
        (FRAME[:0], "train: is empty"),
        ({"train": FRAME, "test": FRAME}, r"several splits. Pass one, as in `data\['train'\]`"),
        ({"text": "soup", "label": "food"}, "not of columns"),
        (None, "--train is missing"),
        (b"a.csv", "is of the type bytes"),
    ],
)
def test_a_wrong_shape_is_told_what_to_pass(data, message, train_topics):
    with pytest.raises(MekError, match=message):
        train_topics(data)


def test_a_frames_columns_can_be_named():
    frame = FRAME.set_axis([0, 1], axis=1).assign(other=FRAME.label[::-1].to_numpy())
    options = ReadOptions(text_column=0, label_column="other")
    assert read_corpus(frame, "classifier", options).examples[0].label == PAIRS[-1][1]


@pytest.mark.parametrize(
    "form",
    [
        pd.Series,
        np.array,
        iter,
        lambda texts: np.array(texts)[:, None],
        lambda texts: pd.DataFrame({"id": range(len(texts)), "message": texts}),
        lambda texts: pd.DataFrame({"anything": texts}),
        lambda texts: pytest.importorskip("polars").Series(texts),
        lambda texts: pytest.importorskip("pyarrow").chunked_array([texts]),
        lambda texts: as_dataset({"text": texts}),
        lambda texts: as_dataset({"text": texts})["text"],
    ],
)
def test_predict_takes_any_column_or_frame(form, topics):
    assert topics.predict(form(TEXTS)) == topics.predict(TEXTS)


def test_predict_says_which_column_to_pass(topics):
    with pytest.raises(MekError, match=r"Pass that column alone, as in `frame\['a'\]`"):
        topics.predict(pd.DataFrame({"a": FRAME.text, "b": FRAME.text}))
    with pytest.raises(MekError, match="is of the type int"):
        topics.predict(3)
    with pytest.raises(MekError, match="an array of several columns"):
        topics.predict(FRAME.to_numpy())


def test_mistakes_name_their_row(topics, tmp_path):
    topics.evaluate([*PAIRS[:2], ("soup", "sport")], errors=tmp_path / "errors.jsonl")
    assert json.loads((tmp_path / "errors.jsonl").read_bytes())["row"] == 2


def test_a_missing_text_keeps_its_row(topics):
    with pytest.warns(MekWarning, match="texts, row 1: the text is missing"):
        results = topics.predict(pd.Series(["soup", None, "rain"]))
    assert [one.text for one in results] == ["soup", "", "rain"]


def test_a_model_with_no_folder_is_saved_pickled_and_cleared_away(train_topics, tmp_path):
    model = train_topics(PAIRS)
    folder, expected, scores = model.folder, model.predict(TEXTS), model.scores
    saved, pickled = model.save(tmp_path / "kept"), pickle.dumps(model)
    assert {p.name for p in saved.iterdir()} == {p.name for p in folder.iterdir()}
    del model
    gc.collect()
    assert not folder.parent.exists()
    for copy in (mek.load(saved), pickle.loads(pickled)):
        assert (copy.predict(TEXTS), copy.scores) == (expected, scores)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_a_forked_process_leaves_the_folder_alone(train_topics):
    held = [train_topics(PAIRS)]
    child = multiprocessing.get_context("fork").Process(target=held.clear)
    child.start()
    child.join()
    assert held[0].scores


def test_saving_replaces_only_a_model(topics, tmp_path):
    topics.save(topics.save(tmp_path / "model"))
    with (tmp_path / "model" / "README.md").open("a", encoding="utf-8") as card:
        card.write("My own notes.\n")
    with pytest.raises(MekError, match="README.md: has edits"):
        topics.save(tmp_path / "model")
    edited = mek.load(tmp_path / "model")
    copy = edited.save(edited.save(tmp_path / "copy"))
    assert (copy / "README.md").read_text("utf-8").endswith("My own notes.\n")


def test_only_a_notebook_shows_progress(train_topics, monkeypatch, capsys):
    display = pytest.importorskip("IPython.display")
    train_topics(PAIRS)
    assert capsys.readouterr() == ("", "")
    shown = []
    output = types.SimpleNamespace(update=lambda content, raw: shown.append(content["text/html"]))
    monkeypatch.setattr(display, "display", lambda *_, **__: output)
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setattr(sys.modules["IPython"], "get_ipython", lambda: shell)
    train_topics(PAIRS, embeddings=[mek.vectors.from_arrays(["soup"], [[1.0]], "<b>")])
    assert any("<progress" in one for one in shown)
    assert "&lt;b&gt;" in shown[-1] and "model.save" in shown[-1] and "<progress" not in shown[-1]
