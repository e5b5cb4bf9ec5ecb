"""Files in which a reader could take the wrong field, or lose rows."""

import pytest

from mek.errors import MekError, MekWarning
from mek.text import ReadOptions, read_corpus
from mek.text.corpus import read_texts
from tests.text.test_exports import array, as_csv, classes, entities, flat, jsonl, region, warns

OLD, NEW = [[0, 3, "OLD"]], [[0, 3, "NEW"]]


@pytest.mark.parametrize("form", [jsonl, array, as_csv])
@pytest.mark.parametrize("stale", ["entities", "spans", "original_labels"])
def test_two_fields_of_spans_are_both_named(read, form, stale):
    same = {"text": "Bo", stale: [{"start": 0, "end": 2, "label": "X"}], "label": [[0, 2, "X"]]}
    content = form(same, {"text": "Ana left", stale: OLD, "label": NEW})
    with pytest.raises(MekError, match="could hold the labels.*Set --tag_column") as caught:
        read(content)
    assert repr(stale) in str(caught.value) and "'label'" in str(caught.value)
    assert entities(read(content, tag_column="label"))[1] == [("Ana", "NEW")]
    assert entities(read(form(same))) == [[("Bo", "X")]]


@pytest.mark.parametrize(
    ("labels", "expected", "imported"),
    [
        ({"entities": OLD, "label": NEW}, [("Ana", "NEW")], "entities"),
        ({"spans": OLD, "label": []}, [], "spans"),
        ({"label": OLD, "entities": NEW, "relations": []}, [("Ana", "NEW")], "label"),
    ],
)
def test_doccanos_spans_are_its_annotators(read, labels, expected, imported):
    own = "entities" if "relations" in labels else "label"
    records = [{"id": 1, "text": "Ana left", **one, "Comments": []} for one in (labels, {own: NEW})]
    corpus = read(jsonl(*records))
    assert entities(corpus)[0] == expected
    warns(corpus, f"read the annotations in {own!r}, and not the imported {imported!r}")


def test_doccanos_classes_are_its_annotators(read):
    rows = [("Dull film", "pos", "neg"), ("Fine film", "pos", "pos")]
    records = [
        {"id": 1, "text": text, "entities": OLD, "class": old, "label": [new], "Comments": []}
        for text, old, new in rows
    ]
    cells = "id,text,label,label,Comments\n" + "".join(f"1,{','.join(row)},\n" for row in rows)
    for content in (jsonl(*records), array(*records), cells):
        assert classes(read(content)) == [(text, new) for text, _, new in rows]


def test_doccanos_unread_texts_are_not_taken_to_have_no_entities(read):
    spans = [NEW, NEW, []] * 10 + [NEW] + [[]] * 25
    content = jsonl(*({"id": 1, "text": "Ana left", "label": s, "Comments": []} for s in spans))
    assert len(read(content).examples) == 31
    warns(read(content), "line 32: skipped the last 25 texts")
    assert len(read(content, tag_column="label").examples) == 56


@pytest.mark.parametrize(
    ("content", "task"),
    [
        ("text,label,corrected label\nFine,pos,\nDull,pos,neg\nBad,neg,\n", None),
        ("text,label,label\nFine,pos,pos\nDull,pos,neg\n", None),
        ("text,sentiment,topic\nFine,pos,film\nDull,neg,film\n", None),
        (
            jsonl(*[{"text": "a", "label": "x"}] * 400, {"text": "a", "label": "y", "gold": "x"}),
            None,
        ),
        (jsonl({"tokens": ["a", "b"], "tags": ["B-X", "O"], "ner": ["B-X", "B-X"]}), None),
        (jsonl(*({"text": "Ana", "spans": NEW, "intent": c, "label": "y"} for c in "xy")), "joint"),
        ("premise,hypothesis,label,new_label\na,b,yes,yes\nc,d,yes,no\n", "entailment"),
        ("Uni B-ORG O\nBonn O B-ORG\n", None),
    ],
    ids=lambda value: str(value)[:25],
)
def test_two_fields_of_labels_need_the_flag(read, content, task):
    with pytest.raises(MekError, match="both .* and .*Set --(label|tag)_column to the right one"):
        read(content, task)


@pytest.mark.parametrize(
    "content",
    [
        "text,label,predicted_label,reviewer\nFine,1,0,0\nDull,0,0,1\n",
        "text,label,label_text,category\nFine,1,pos,good\nDull,0,neg,bad\n",
        jsonl(*({"text": t, "gold_label": c, "labels": "1"} for t, c in (("a", 1), ("b", 0)))),
        "text,label,label_confidence,num_labels,is_gold,sentiment_score\nA,1,1,2,0,5\nB,0,1,1,1,1\n",
        "text,label,label_text,label_coarse\nFine,1,2,0\nDull,0,1,0\n",
    ],
    ids=["predictions", "names", "chosen", "measures", "numberings"],
)
def test_other_fields_are_no_rivals(read, content):
    corpus = read(content, label_column="gold_label" if "gold_label" in content else None)
    assert ([one.label for one in corpus.examples], corpus.warnings) == (["1", "0"], [])


@pytest.mark.parametrize("form", [array, as_csv])
def test_label_studios_flat_exports_do_not_pass_imported_labels_off(read, form):
    for control in ("sentiment", "mood"):
        content = form(flat(1, "Dull film", label="pos", **{control: "neg"}))
        with pytest.raises(MekError, match=f"'label', '{control}'. Set --label_column.*full JSON"):
            read(content)
        assert classes(read(content, label_column=control)) == [("Dull film", "neg")]
    corpus = read(form(flat(1, "Ana left", spans=OLD, names=[region(0, "Ana", "NEW")])))
    assert entities(corpus) == [[("Ana", "NEW")]]
    warns(corpus, "left out 'spans', which was imported")


@pytest.mark.parametrize("closing", ['a 5" screen', 'a 5"'])
@pytest.mark.parametrize("layout", ["{text},{label}", "{label};{text}", "{id}, {text}, {label}"])
@pytest.mark.parametrize("header", [True, False])
def test_stray_quotes_never_merge_rows(write, closing, layout, header):
    rows = [("text", "label")] * header + [('"so slow', "neg"), ("fine", "pos"), (closing, "pos")]
    rows += [("dull", "neg"), ("good", "pos")] * (not layout.endswith("{label}"))
    lines = (layout.format(id=at or "0", text=t, label=c) for at, (t, c) in enumerate(rows))
    path = write("\n".join(lines), "a.csv")
    for reader in (read_corpus, lambda path: list(read_texts(path))):
        with pytest.raises(MekError, match=f"line {1 + header}: a quote"):
            reader(path)


def test_a_stray_quote_in_the_first_row_is_named_in_a_file_of_any_name(read):
    with pytest.raises(MekError, match="line 1: a quoted cell is not closed"):
        read('"so slow,neg\nfine,pos\na 5" screen,pos\n')


def test_a_cell_may_hold_commas_and_lines(read):
    texts = ["Hi, Ana\nthanks", "it cost\n1,000 pounds", "a,b\nc"]
    corpus = read("label,text\n" + "".join(f'{at % 2},"{one}"\n' for at, one in enumerate(texts)))
    assert [one.text for one in corpus.examples] == texts


def test_a_line_of_a_cell_may_end_as_a_row_does(read):
    content = 'text,label\nno signal,tech\nrefund me,billing\n"{}\nI paid twice",billing\n'
    assert read(content.format("Hello, billing")).examples[2].text == "Hello, billing\nI paid twice"
    with pytest.raises(MekError, match="line 4: a quote.*truly one cell, set --delimiter"):
        read(content.format("Hello,billing"))
    corpus = read(content.format("Hello,billing"), delimiter=",")
    assert len(corpus.examples) == 3
    warns(corpus, "line 4: a quote opens a cell")


@pytest.mark.parametrize("header", ["message,team", "Avis,Note", "team,message"])
def test_a_text_that_is_the_name_of_its_column(read, write, header):
    rows = [("My card is lost", "a"), ("Message", "b"), ("avis", "a"), ("Where is it", "b")]
    step = -1 if header.startswith("team") else 1
    content = "\n".join([header, *(",".join(row[::step]) for row in rows)])
    assert classes(read(content)) == rows
    if "message" in header:
        assert [text for text, _ in read_texts(write(content, "a.csv"))] == [t for t, _ in rows]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize(("header", "column"), [("text", None), ('"Text"', None), ("Avis", "avis")])
def test_one_column_needs_no_quotes(write, name, header, column):
    texts = ["Ana left Rome, then Paris", '"No" he said;\tyes', "", "Two,\nlines"]
    for count in (1, 4):
        lines = [header, *(f'"{one}"' if "\n" in one else one for one in texts[:count])]
        found = read_texts(write("\r\n".join(lines), name), ReadOptions(text_column=column))
        assert list(found) == [(text, {}) for text in texts[:count]]


@pytest.mark.parametrize(
    "value", ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#SPILL!", "#NV", "#¡VALOR!", "Err:502"]
)
def test_a_spreadsheets_error_is_a_missing_label(read, workbook, value):
    rows = [("text", "label"), ("Fine film", "pos"), ("Dull film", value)]
    table = "\n".join(map(",".join, rows))
    for content, task, flags in (
        (table, None, {}),
        (table, None, {"multi_label": True}),
        (workbook(one=rows), None, {}),
        (f"a\tNOUN\nb\tVERB\nc\t{value}\n", "tagger", {}),
        (f"premise,hypothesis,label\na,b,yes\nc,d,{value}\n", "entailment", {}),
    ):
        with pytest.raises(MekError, match="line 3: the label is missing"):
            read(content, task, **flags)


def test_a_spreadsheets_error_is_no_text(read, write):
    content = "text,label\nFine film,#win\n#NAME?,neg\nDull film,neg\n"
    assert classes(read(content)) == [("Fine film", "#win"), ("Dull film", "neg")]
    with pytest.warns(MekWarning, match="line 3: the text is a spreadsheet's error"):
        assert len(list(read_texts(write(content, "a.csv")))) == 3


@pytest.mark.parametrize(
    ("labels", "is_missing"),
    [
        *((f"pos neg {value}", True) for value in ("NA", "nan", "NaN", "<NA>", "NULL", "\\N")),
        ("0 1 None", True),
        ("book cancel None", False),
        ("yes no N/A", False),
        ("EU APAC NA", False),
        ("EMEA APAC NA", False),
    ],
)
def test_what_pandas_and_r_write_for_no_class(read, labels, is_missing):
    labels = labels.split()
    content = "text,label\n" + "".join(f"a b,{label}\n" for label in labels)
    if is_missing:
        with pytest.raises(MekError, match="line 4: the label is missing.*--merge_labels"):
            read(content)
    corpus = read(content, merge_labels=labels[-1:] if is_missing else None)
    assert [one.label for one in corpus.examples] == labels


def conllu(upos, *last):
    words = zip(["Ana", "left", "."], last, strict=True)
    return "".join(
        f"{at}\t{word}\t_\t{upos}\t_\tCase=Nom\t0\t_\t_\t{misc}\n"
        for at, (word, misc) in enumerate(words, 1)
    )


@pytest.mark.parametrize("key", ["Tag", "NER"])
def test_entities_under_a_key_of_conllu(read, write, key):
    misc = f"SpaceAfter=No|{key}=B-PER", f"{key}=O", "_"
    for upos, column in (("X", key), ("X", key.lower()), ("X", "misc"), ("X", -1), ("_", None)):
        corpus = read(conllu(upos, *misc), tag_column=column)
        assert (entities(corpus), corpus.warnings) == ([[("Ana", "PER")]], [])
    assert f"set --tag_column={key.lower()}" in read(conllu("X", *misc)).warnings[0]
    with pytest.raises(MekError, match="there is no column 'NE'"):
        read(conllu("X", *misc), tag_column="NE")
    options = ReadOptions(feature_columns=["Case", "SpaceAfter", "Typo"])
    ((tokens, _),) = read_texts(write(conllu("X", *misc)), None, options)
    assert tokens[:2] == [("Ana", "Nom", "No", "_"), ("left", "Nom", "_", "_")]


def test_a_column_that_numbers_the_tokens_is_not_the_words(read):
    assert entities(read("1\tAna\tB-PER\n2\tleft\tO\n\n1\tGo\tO\n")) == [[("Ana", "PER")], []]
    with pytest.raises(MekError, match="column 1 holds numbers. Set --word_column"):
        read("7\tAna\tB-PER\n7\tleft\tO\n8\tGo\tO\n")


@pytest.mark.parametrize("form", ["{0}_{1}", "{1}-{0}"])
def test_span_tags_in_another_form_mark_entities(read, form):
    content = f"Ana {form.format('B', 'PER')}\nLee {form.format('I', 'PER')}\nleft O\n"
    assert entities(read(content)) == [[("Ana Lee", "PER")]]
    assert read(content, scheme="plain").examples[0].tags[0] == form.format("B", "PER")


def test_one_column_under_an_unusual_name_is_not_split(write):
    lines = ["Avis", "Ana left, then Bo", "Well, fine"]
    with pytest.warns(MekWarning, match="found no header"):
        assert [text for text, _ in read_texts(write("\n".join(lines), "a.csv"))] == lines
