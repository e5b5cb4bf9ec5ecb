import gzip
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mek.errors import MekError, MekWarning
from mek.text.corpus import ReadOptions, read_texts


def test_every_line_is_a_text_as_it_was_written(write):
    path = write('\ufeff\n Ana, left\r\n   \n{"a": 1}\rb\u2028c')
    assert [text for text, _ in read_texts(path)] == ["", " Ana, left", "   ", '{"a": 1}\rb\u2028c']
    assert list(read_texts(write(""))) == []


@pytest.mark.parametrize(("format", "line"), [(None, b"Hi\n"), ("jsonl", b'{"text": "Hi"}\n')])
def test_standard_input_yields_a_line_before_the_next_arrives(monkeypatch, format, line):
    reading, writing = os.pipe()
    with os.fdopen(reading, encoding="ascii") as stdin, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(sys, "stdin", stdin)
        texts = read_texts(None, ReadOptions(format=format))
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            for _ in range(2):
                pipe.write(line)
                assert pool.submit(next, texts).result(timeout=60) == ("Hi", {})
        assert list(texts) == []
        assert not stdin.closed


@pytest.mark.parametrize(
    "stdin", [io.StringIO("é\n"), io.TextIOWrapper(io.BytesIO("é\n".encode()), "ascii")]
)
def test_standard_input_may_be_replaced(monkeypatch, stdin):
    monkeypatch.setattr(sys, "stdin", stdin)
    assert list(read_texts(None)) == [("é", {})]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'id,Text\n1,"a, b"\n2,\n', [("a, b", {"id": "1"}), ("", {"id": "2"})]),
        ("a.CSV.gz", gzip.compress(b"text\nYes; no\nHm; so\n"), [("Yes; no", {}), ("Hm; so", {})]),
        (
            "a.csv",
            "7,it is fine\n8,it is not\n",
            [("it is fine", {"column_1": "7"}), ("it is not", {"column_1": "8"})],
        ),
        ("a.tsv", "text\nYes, no\n", [("Yes, no", {})]),
        (
            "a.jsonl",
            '{"id": [1], "text": "a"}\n\n{"tokens": ["b"]}\n"c"\n',
            [("a", {"id": [1]}), (["b"], {}), ("c", {})],
        ),
    ],
    ids=["csv", "one-column", "no-header", "tsv", "jsonl"],
)
@pytest.mark.filterwarnings("ignore:.*found no header")
def test_rows_keep_their_other_fields(write, name, content, expected):
    assert list(read_texts(write(content, name))) == expected


def test_the_text_column_can_be_named(write):
    options = ReadOptions(text_column=("note",))
    for path in (
        write("note,text\na,b\n", "a.csv"),
        write('{"note": "a", "text": "b"}', "a.jsonl"),
    ):
        assert list(read_texts(path, options)) == [("a", {"text": "b"})]


def test_problems_name_their_line(write):
    with pytest.warns(MekWarning, match="line 2: not UTF-8"):
        assert list(read_texts(write(b"a\ncaf\xe9\n")))[1] == ("café", {})
    with pytest.raises(MekError, match="line 2: found no text among the keys 'id'"):
        list(read_texts(write('{"text": "a"}\n{"id": 2}\n', "a.jsonl")))


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nfirst\n""\n\nfourth\n', ["first", "", "", "fourth"]),
        ("\nid,text\n1,a\n,\n\n2,b\n", ["a", "", "b"]),
        (
            'id,text\r\n1,"Hi\r\nAna"\r\n2,  Ana\r\n3,"a\rb"\r\n4,c\rd\r\n',
            ["Hi\r\nAna", "  Ana", "a\rb", "c\rd"],
        ),
        ('id, text\n1, "a, b"\n', ["a, b"]),
    ],
)
def test_each_csv_row_gives_its_cell_unchanged(write, content, texts):
    assert [text for text, _ in read_texts(write(content, "a.csv"))] == texts


@pytest.mark.parametrize("content", ["Feedback\nIt is fine\n", "Yes, it is fine\nNo, it is not\n"])
def test_a_table_without_a_known_header_is_questioned(write, content):
    with pytest.warns(MekWarning, match="found no header"):
        assert len(list(read_texts(write(content, "a.csv")))) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,German\na,b\n"), ("a.jsonl", '{"text": "a", "German": "b"}')],
)
def test_the_text_is_where_training_found_it(write, name, content):
    path, trained = write(content, name), ReadOptions(text_column="german")
    assert next(read_texts(path, None, trained)) == ("b", {"text": "a"})
    assert next(read_texts(path, ReadOptions(text_column="text"), trained))[0] == "a"
    with pytest.warns(MekWarning, match="the model learnt from 'French'"):
        assert next(read_texts(path, None, ReadOptions(text_column="French")))[0] == "a"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"format": "conll"}, "for labelled data"), ({"text_column": "text"}, "Set --format")],
)
def test_flags_that_would_be_ignored_are_refused(write, options, message):
    with pytest.raises(MekError, match=message):
        list(read_texts(write("Ana B-PER\n"), ReadOptions(**options)))
