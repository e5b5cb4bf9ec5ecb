import csv
import dataclasses
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mek.errors import MekError
from mek.text.corpus import ReadOptions, read_corpus

ROWS = [
    ("Great café, really", "pos"),
    ('"No" he said', "neg"),
    ("I loved it", "pos"),
    ("Dull; slow", "neg"),
]


def rows_of(corpus):
    return [(example.text, example.label) for example in corpus.examples]


def table(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def lines(template):
    return "".join(template.format(text=text, label=label) + "\n" for text, label in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table(row[::-1] for row in ROWS),
        table([("text", "label"), *ROWS]),
        table([(" Text ", "LABEL", ""), (), *((t, f" {c} ", "") for t, c in ROWS), ("", "")], ";"),
        "sep=;\n" + table([("review", "sentiment"), *ROWS], ";"),
        table([("", "id", "text", "label"), *((i, i, *row) for i, row in enumerate(ROWS))]),
        table((f"id{i}", *row) for i, row in enumerate(ROWS)),
        table([("sentence", "label"), *ROWS], "\t"),
        lines("{label}\t{text}"),
        lines("{text}\t{label}\n"),
        lines("{label} {text}"),
        lines("__label__{label} {text}"),
        lines("{text} __label__{label}"),
        "\n".join(json.dumps({"id": c, "rating": 1, "text": t, "label": c}) for t, c in ROWS),
        json.dumps([{"Text": text, "Label": [label]} for text, label in ROWS]),
    ],
)
@pytest.mark.parametrize("task", [None, "classifier"])
def test_every_form_gives_the_same_examples(write, content, task):
    corpus = read_corpus(write(content), task)
    assert rows_of(corpus) == ROWS
    assert (corpus.task, corpus.scheme, corpus.warnings) == ("classifier", None, [])


@pytest.mark.parametrize("delimiter", ",\t")
def test_bom_quoted_newline_and_a_very_long_text(write, delimiter):
    rows = [("two\nlines", "a"), ("word " * 40_000 + "end", "b"), ("short", "a")]
    corpus = read_corpus(write("\ufeff" + table([("text", "label"), *rows], delimiter)))
    assert rows_of(corpus) == rows
    assert [example.line for example in corpus.examples] == [2, 4, 5]


def test_stray_quotes_in_tsv_do_not_join_rows(write):
    corpus = read_corpus(write('a\t"it opens\nb\tin the middle\na\tit closes"\n'))
    assert [text for text, _ in rows_of(corpus)] == ['"it opens', "in the middle", 'it closes"']


@pytest.mark.parametrize("header", ["", "Class Index,Title,Description\n"])
def test_title_and_description_are_joined(write, header):
    content = '"1","Rain due","It will be wet all week"\n"2","","The home side won again"\n'
    assert rows_of(read_corpus(write(header + content))) == [
        ("Rain due It will be wet all week", "1"),
        ("The home side won again", "2"),
    ]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("My reviews,\n\n" + table([("text", "label"), *ROWS]), "line 1: skipped above the header"),
        ("My reviews\n" + table([("text", "label"), *ROWS], ";"), "line 1: skipped above"),
        (table([("Avis", "Note"), *ROWS]), "line 1: took 'Avis', 'Note' for a header"),
        (table([("text", "label"), *ROWS, ("text", "label")]), "line 6: skipped a repeat"),
        (table([("text", "label"), *ROWS, (" ", "pos")]), "line 6: skipped an example with no"),
    ],
)
def test_a_skipped_row_is_reported(write, content, warning):
    corpus = read_corpus(write(content))
    assert rows_of(corpus) == ROWS
    assert len(corpus.warnings) == 1
    assert warning in corpus.warnings[0]


def test_a_class_named_like_a_header_is_data(write):
    content = "question\tWhy\nreview\tIt was fine\nquestion\tHow is it done\n"
    assert len(read_corpus(write(content)).examples) == 3


def test_flags_choose_columns(write):
    path = write("a|b|c|d\nLOC:city|x|one|two\nNUM:date|y|three|four\n")
    options = ReadOptions(text_column=("D", "3"), label_column="a", coarse_labels=True)
    assert rows_of(read_corpus(path, options=options)) == [
        ("two one", "LOC"),
        ("four three", "NUM"),
    ]
    with pytest.raises(MekError, match="no column 'e'. Set --label_column to one of 'a', 'b'"):
        read_corpus(path, options=ReadOptions(label_column="e", header=True))


def test_json_numbers_and_booleans_are_classes(write):
    content = "".join(json.dumps({"text": "a \ud83d", "label": c}) + "\n" for c in (0, 1.0, True))
    assert rows_of(read_corpus(write(content))) == [("a \ufffd", c) for c in ("0", "1", "true")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no examples"),
        ("\n \n", "no examples"),
        ("text,label\n", "no examples"),
        ("[]", "no examples"),
        ("text,label\ngood,pos\nwell, no,neg\n", "line 3: expected 2 columns, but found 3"),
        ("text\tlabel\ngood\tpos\nbad\n", "line 3: expected 2 columns, but found 1"),
        ('text,label\ngood,pos\n"open,neg\nfine,pos\n', "line 3: a quoted cell is not closed"),
        ("text,label\ngood,pos\nbad,\n", "line 3: the text has no class"),
        ("text,x,y\none,a,c\ntwo,a,c\nsix,b,d\n", "Set --label_column to one of 'text', 'x', 'y'"),
        ("__label__a one\ntwo\n__label__b six\n", "line 2: expected one __label__, but found none"),
        ("__label__a __label__b one\n", "line 1: expected one __label__, but found several"),
        ('{"text": "a", "label": "x"}\n{"text": "b", "lab', "line 2: this is not valid JSON"),
        ('// notes\n{"text": "a", "label": "x"}\n', "line 1: this is not valid JSON"),
        ('[{"text": "a", "label": "x"},\n', "array is not closed"),
        ('{"text": "a", "label": "x"}\n{"text": "b"}\n', "line 2: the text has no class"),
        ('{"text": "a", "label": ["x", "y"]}\n', "line 1: expected one class"),
        ("".join(f"Line{n} has no label{' at all' * n}\n" for n in range(12)), "found no labels"),
        ("Ana B-PER\nleft O\n", "conll data for a tagger"),
    ],
)
def test_a_bad_file_is_refused_by_line(write, content, message):
    path = write(content)
    with pytest.raises(MekError, match=message) as caught:
        read_corpus(path, "classifier")
    assert str(caught.value).startswith(str(path))


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0\ufeff\x1a"))


@pytest.mark.parametrize("delimiter", ",;")
@given(texts=st.lists(TEXT.map(str.strip).filter(bool), min_size=1))
def test_reads_what_the_csv_module_writes(tmp_path_factory, delimiter, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [(text, "x") for text in texts]
    path.write_bytes(table([("text", "label"), *rows], delimiter).encode())
    assert rows_of(read_corpus(path)) == rows


def test_options_survive_json():
    options = ReadOptions(text_column="body", tag_column=2, delimiter="tab", scheme="BIOES")
    assert ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options)))) == options
    assert (options.text_column, options.delimiter, options.scheme) == (("body",), "\t", "iobes")


@pytest.mark.parametrize("name", ["format", "encoding", "scheme", "delimiter"])
def test_a_bad_option_is_named(name):
    with pytest.raises(MekError, match=f"Received: {name}='hex'"):
        ReadOptions(**{name: "hex"})


def test_a_comma_in_a_number_is_no_delimiter(write):
    corpus = read_corpus(write("neg it cost 1,000 pounds\npos I won 2,500\nneg I lost 3,000\n"))
    assert [example.label for example in corpus.examples] == ["neg", "pos", "neg"]


def test_unlabelled_sentences_are_questioned(write):
    starts = ["A"] * 20 + ["The"] * 9 + [f"Name{number}" for number in range(9)]
    (warning,) = read_corpus(write("".join(f"{start} dog runs\n" for start in starts))).warnings
    assert "If the file has no labels" in warning
