"""Ordinary files that could pass for something else."""

import json

import pytest

from mek.text import read_corpus

REVIEWS = [("I love it", "pos"), ("So bad", "neg"), ("Great film", "pos"), ("Awful plot", "neg")]
SENTENCES = [(["Ana", "left"], ["B-PER", "O"]), (["Bo", "ran"], ["B-PER", "O"])]
ANA = {"start": 0, "end": 3}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def tagged(corpus):
    return [(one.tokens, one.tags) for one in corpus.examples]


def classified(corpus):
    return [(one.text, one.label) for one in corpus.examples]


@pytest.mark.parametrize(
    "titles", [[("Exported by", "Ana"), ("Date", "2024"), ()], [("# made", " by Ana", " 2024")]]
)
def test_titles_as_wide_as_the_table(read, workbook, titles):
    rows = [*titles, ("text", "label"), *REVIEWS]
    for content in ("\n".join(map(",".join, rows)), workbook(one=rows)):
        corpus = read(content)
        assert classified(corpus) == REVIEWS
        assert "skipped above the header" in corpus.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        '"word"\t"tag"\n"Ana"\t"B-PER"\n"left"\t"O"\n\n"Bo"\t"B-PER"\n"ran"\t"O"\n',
        "doc_id,sentence_id,word,tag\n1,1,Ana,B-PER\n1,1,left,O\n2,1,Bo,B-PER\n2,1,ran,O\n",
        "id,word,tag\n1,Ana,B-PER\n1,left,O\n2,Bo,B-PER\n2,ran,O\n",
        "By,Ana\nword,tag\nAna,B-PER\nleft,O\n,\nBo,B-PER\nran,O\n",
        "# id 1f\tdomain=en\nAna _ _ B-PER\nleft _ _ O\n\n"
        "# id 2e\tdomain=en\nBo _ _ B-PER\nran _ _ O",
        json.dumps(
            [[t, {"entities": [[0, n, "PER"]]}] for t, n in (("Ana left", 3), ("Bo ran", 2))],
            indent=1,
        ),
    ],
)
def test_tables_of_tokens(read, content):
    assert tagged(read(content)) == SENTENCES


def test_quotes_in_a_tsv_are_text_unless_it_doubles_them(read):
    assert tagged(read('""""\tO\n"5"""\tB-X\n'))[0][0] == ['"', '5"']
    assert tagged(read('"hi"\tO\nAna\tB-X\n'))[0][0] == ['"hi"', "Ana"]
    assert tagged(read('""""\tO\n"\tB-X\n'))[0][0] == ['""""', '"']


def test_label_studios_conll_has_spaces_in_its_tags(read):
    corpus = read("-DOCSTART- -X- O\nNew -X- _ B-Place Name\nYork -X- _ I-Place Name\n. -X- _ O\n")
    assert tagged(corpus) == [(["New", "York", "."], ["B-Place Name", "I-Place Name", "O"])]


def test_label_studio_reads_what_was_annotated_and_not_what_was_imported(read):
    def task(data, *values):
        result = [{"from_name": "label", "to_name": "review", "value": value} for value in values]
        return {"data": {"text": "See the guide", **data}, "annotations": [{"result": result}]}

    imported = {"review": "Ana left", "tokens": ["Ana", "left"], "ner_tags": ["B-ORG", "O"]}
    assert tagged(read(jsonl(task(imported, ANA | {"labels": ["PER"]})))) == SENTENCES[:1]
    weak = {"review": "So bad", "label": "weak"}
    assert classified(read(jsonl(task(weak), task(weak, {"choices": ["neg"]})))) == REVIEWS[1:2]


def test_prodigy_takes_a_later_correction_and_reviewed_answers(read):
    own = {"text": "Ana left", "answer": "accept", "_task_hash": 1}
    answers = [own | {"spans": [ANA | {"label": label}]} for label in ("ORG", "PER")]
    assert tagged(read(jsonl(*answers))) == SENTENCES[:1]
    reviewed = own | {"label": "A", "_view_id": "review"}
    corpus = read(jsonl(reviewed, reviewed | {"text": "Bo ran", "answer": "reject"}))
    assert classified(corpus) == [("Ana left", "A"), ("Bo ran", "not A")]


def test_a_file_that_only_resembles_prodigys_says_how_to_read_it_as_it_is(read):
    answers = ["accept", "reject"] * 2
    content = jsonl(*({"text": t, "label": k, "answer": answers.pop()} for t, k in REVIEWS))
    assert "If it is not, set --label_column" in read(content).warnings[0]
    assert classified(read(content, label_column="label")) == REVIEWS


def test_doccano_texts_with_no_intent_or_two_classes_are_reported(read):
    done = {
        "id": 1,
        "text": "Ana left",
        "cats": ["go"],
        "entities": [[0, 3, "PER"]],
        "Comments": [],
    }
    corpus = read(jsonl(done, done | {"cats": [], "entities": []}), "joint")
    assert [one.line for one in corpus.examples] == [1]
    assert "line 2: skipped a text with no class" in corpus.warnings[0]
    assert "--multi_label" in read("id,text,label,Comments\n1,a b,x#y,[]\n2,c d,z,[]\n").warnings[0]


def test_labels_that_are_both_ids_and_names_are_questioned(read):
    corpus = read("text,label\nSo bad,1\nGreat film,2\n", label_names=("1", "2", "3"))
    assert [one.label for one in corpus.examples] == ["2", "3"]
    assert "read as ids" in corpus.warnings[0]


def test_each_path_may_name_its_sheet_and_halves_round_up(write, workbook):
    rows = [("text", "label"), ("So bad", 2.5), ("Great film", 0.5)]
    book = write(workbook(formats={"B2": "0", "B3": "0"}, train=rows, dev=rows[:1] + REVIEWS))
    assert classified(read_corpus(book / "train")) == [("So bad", "3"), ("Great film", "1")]
    assert classified(read_corpus(book / "dev")) == REVIEWS
