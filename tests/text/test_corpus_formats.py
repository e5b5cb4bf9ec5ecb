"""brat, levels of nesting, BMES, tagged words, and JSON with several splits."""

import json

import pytest
import spacy

from mek import MekError
from mek.text import ReadOptions, read_corpus
from mek.text.audit import count_labels
from mek.text.parsing.nesting import entities_of
from mek.training.prepare.data import read_splits


def entities(corpus):
    return [
        sorted(
            (" ".join(one.tokens[a:b]), label) for a, b, label in entities_of(one, corpus.scheme)
        )
        for one in corpus.examples
    ]


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


NESTED = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nRome\tI-ORG\tB-LOC\n\nin\tO\tO\nOslo\tB-LOC\tO\n"
BOTH = [[("Bank of Rome", "ORG"), ("Rome", "LOC")], [("Oslo", "LOC")]]


@pytest.mark.parametrize(
    "text",
    [
        NESTED,
        NESTED.replace("B-ORG\tO", "b-ORG\to"),
        "Bank O B-ORG O\nof O I-ORG O\nRome B-LOC I-ORG O\n\nin O O O\nOslo B-LOC O O\n",
        "Bank\tB-ORG\tO\t\nof\tI-ORG\tO\t\nRome\tI-ORG\tB-LOC\t\n\nin\tO\t\nOslo\tB-LOC\t\n",
        "word,outer,inner\nBank,B-ORG,O\nof,M-ORG,O\nRome,E-ORG,S-LOC\n\nin,O,O\nOslo,S-LOC,O\n",
    ],
)
def test_levels_are_read_in_any_order_and_number(text, tmp_path):
    path = saved(tmp_path / "a.txt", text)
    assert entities(read_corpus(path, "spans")) == BOTH
    flat = read_corpus(path, "tagger")
    assert entities(flat) == [BOTH[0][:1], BOTH[1]]
    assert "skipped the span 'Rome'" in flat.warnings[0] and "mek train spans" in flat.warnings[0]


def test_two_opinions_are_not_taken_for_levels_unless_a_flag_says_so(tmp_path):
    path = saved(tmp_path / "a.txt", "Ana B-PER B-PER\nin O O\nRome B-LOC B-PER\n\nHi O O\n")
    with pytest.raises(MekError, match="levels of nesting to 2,3"):
        read_corpus(path, "spans")
    both = read_corpus(path, "spans", ReadOptions(tag_column="2,3"))
    assert entities(both)[0] == [("Ana", "PER"), ("Rome", "LOC"), ("Rome", "PER")]


def test_chunks_are_no_level(tmp_path):
    path = saved(tmp_path / "a.txt", "the B-NP O\nRome I-NP B-LOC\n\nwon B-VP O\n")
    assert count_labels(read_corpus(path, "spans")) == {"LOC": 1}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [("of\tI-ORG", "line 2: expected 3 columns"), ("of\tI-ORG\tLOC", "line 2: 'LOC' in column 3")],
)
def test_a_slip_in_a_level_is_named(wrong, message, tmp_path):
    with pytest.raises(MekError, match=message):
        read_corpus(saved(tmp_path / "a.txt", NESTED.replace("of\tI-ORG\tO", wrong)), "spans")


TEXT = "Ana and\nZoë Ito left.\nLeft and right lung."
STANDOFF = "T1\tPER 8 15\tZoë Ito\nT2\tPER 0 3\tAna\nT3\tNAME 12 15\tIto\n"


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT])
def test_brat_gives_a_document_for_each_file(text, tmp_path):
    for name, content in {"a.txt": text, "a.ann": STANDOFF, "b.txt": "None.", "b.ann": ""}.items():
        saved(tmp_path / "set" / name, content)
    corpus = read_corpus(tmp_path / "set", "spans")
    assert entities(corpus) == [[("Ana", "PER"), ("Ito", "NAME"), ("Zoë Ito", "PER")], []]
    assert (corpus.format, corpus.warnings) == ("brat", [])
    assert entities(read_corpus(tmp_path / "set" / "a.ann", "spans")) == entities(corpus)[:1]


def test_brat_says_what_it_joins_and_leaves(tmp_path):
    lines = [
        "T1\tX 4 7;8 11\tand Zoë",
        "T2\tORGAN 22 26;37 41\tLeft lung",
        "R1\tOf Arg1:T1 Arg2:T2",
    ]
    for name, content in {"a.txt": TEXT, "a.ann": "\n".join(lines), "new.txt": "Hi"}.items():
        saved(tmp_path / name, content)
    corpus = read_corpus(tmp_path, "spans")
    assert entities(corpus) == [[("Left and right lung", "ORGAN"), ("and Zoë", "X")]]
    gaps, others, alone = corpus.warnings
    assert "a.ann, line 2: a discontinuous span is read as one" in gaps
    assert "only the entities of 'a.ann'" in others and "'new.txt', with no .ann" in alone


@pytest.mark.parametrize(
    ("line", "message"),
    [("T4\tPER 0 3\tBob", "line 4: the span 0-3 covers 'Ana'"), ("T4 PER", "line 4: cannot read")],
)
def test_a_wrong_brat_line_is_named(line, message, tmp_path):
    saved(tmp_path / "a.txt", TEXT)
    with pytest.raises(MekError, match=f"a.ann, {message}"):
        read_corpus(saved(tmp_path / "a.ann", STANDOFF + line))


@pytest.mark.parametrize(
    "text",
    [
        "at:O 12:30:B-time a/b:O <=> book\nto:O Rome:B-city <=> fly\n",
        "at/O 12:30/B-time a/b/O\tbook\nto/O Rome/B-city\tfly\n",
        "book\tat/O 12:30/B-time  a/b/O\r\n\r\nfly\tto/O Rome/B-city",
    ],
)
def test_tagged_words_serve_each_task(text, tmp_path):
    path = saved(tmp_path / "train", text)
    tagger, joint, classifier = (read_corpus(path, t) for t in (None, "joint", "classifier"))
    assert tagger.examples[0].tokens == ["at", "12:30", "a/b"]
    assert entities(tagger) == entities(joint) == [[("12:30", "time")], [("Rome", "city")]]
    assert [one.label for one in tagger.examples] == [None, None]
    assert [one.label for one in joint.examples] == ["book", "fly"]
    assert (classifier.examples[1].text, classifier.examples[1].label) == ("to Rome", "fly")


def test_a_word_without_its_tag_is_named(tmp_path):
    path = saved(tmp_path / "a.txt", "The/DT dog/NN ran/VBD ;/:\n" * 5 + "The/DT dog ran/VBD\n")
    with pytest.raises(MekError, match="line 6: 'dog' lacks"):
        read_corpus(path)


@pytest.mark.parametrize(
    "text",
    [
        "see http://a.b/c",
        "3:0.5 4:1",
        "proto:tcp state:open user:root",
        "中国/ns 队/n " * 9 + "获胜/v",
    ],
)
@pytest.mark.parametrize("gap", " \t")
def test_a_classifiers_text_keeps_those_marks(text, gap, tmp_path):
    corpus = read_corpus(saved(tmp_path / "a.txt", f"spam{gap}{text}\n" * 3), "classifier")
    assert (corpus.examples[0].text, corpus.examples[0].label) == (text, "spam")


SPLITS = {
    "about": {"v": 1},
    "val": [["hm", "b"]],
    "train": [["hi", "a"], ["no", "b"]],
    "x": [["y", "a"]],
}


@pytest.mark.parametrize("indent", [None, 1])
def test_each_flag_takes_its_own_split(indent, tmp_path):
    path = saved(tmp_path / "all.json", json.dumps(SPLITS, indent=indent))
    data = read_splits(None, path, path, path / "x", ReadOptions())
    assert [[one.text for one in part.examples] for part in data.corpora] == [
        ["hi", "no"],
        ["hm"],
        ["y"],
    ]
    assert [one.line for one in data.training.examples] == ([12, 16] if indent else [1, 1])
    with pytest.raises(MekError, match="holds the splits 'val', 'train', 'x'. Name one"):
        read_splits(None, path, None, path, ReadOptions())
    with pytest.raises(MekError, match="none is 'dev'"):
        read_corpus(path / "dev")


def test_splits_may_be_wrapped_by_hand(tmp_path):
    path = saved(tmp_path / "a.json", '{"train": [["hi", "a"]],\n "test": [\n["no", "b"]]}')
    assert [(one.line, one.text) for one in read_corpus(path / "test").examples] == [(3, "no")]


def test_a_split_of_a_file_that_has_none_is_refused(tmp_path):
    path = saved(tmp_path / "a.json", '[{"text": "hi", "label": "a"}]')
    with pytest.raises(MekError, match="has no splits"):
        read_corpus(path / "test")


@pytest.mark.parametrize(
    ("name", "format", "scheme", "count"),
    [
        ("germeval2014/germ.dev.iob2", "conll", "bio", 2886),
        ("resume-zh/dev.char.bmes", "conll", "bmes", 1497),
        ("mit-restaurant/valid", "tagged_words", "bio", 1505),
    ],
)
def test_public_corpora_have_an_entity_for_each_opening_tag(name, format, scheme, count, real_data):
    corpus, text = read_corpus(real_data / name, "spans"), (real_data / name).read_text("utf-8")
    openings = sum(text.count(f"{gap}{role}-") for gap in "\t :" for role in "BS")
    assert (corpus.format, corpus.scheme) == (format, scheme)
    assert sum(count_labels(corpus).values()) == openings == count


def test_records_with_a_list_named_as_a_split_stay_records(tmp_path):
    row = json.dumps({"sentence": "good film", "label": "pos", "validation": [{"by": 1}]})
    assert len(read_corpus(saved(tmp_path / "a.jsonl", f"{row}\n\n{row}\n")).examples) == 2


def test_a_header_that_names_the_tags_chooses_their_column(tmp_path):
    path = saved(
        tmp_path / "a.txt", "word ner pred\nBank B-ORG B-ORG\nof O I-ORG\nRome B-LOC I-ORG\n"
    )
    assert entities(read_corpus(path, "spans")) == [[("Bank", "ORG"), ("Rome", "LOC")]]


def test_layers_of_other_types_are_levels_for_spans_alone(tmp_path):
    path = saved(tmp_path / "a.txt", "Ana B_PER B_ACTOR\nin O O\n\nRome B_LOC O\n")
    assert count_labels(read_corpus(path, "spans")) == {"ACTOR": 1, "LOC": 1, "PER": 1}
    assert count_labels(read_corpus(path, "tagger", ReadOptions(format="conll"))) == {"ACTOR": 1}


def test_a_tagger_takes_spacys_ents_and_spans_takes_its_span_group():
    doc = spacy.blank("en")("Ana left Rome")
    doc.spans["sc"] = [spacy.tokens.Span(doc, 0, 3, "EVENT")]
    assert count_labels(read_corpus([doc], "tagger")) == {"EVENT": 1}
    doc.ents = [spacy.tokens.Span(doc, 0, 1, "PER")]
    assert count_labels(read_corpus([doc], "tagger")) == {"PER": 1}
    assert count_labels(read_corpus([doc], "spans")) == {"EVENT": 1}
