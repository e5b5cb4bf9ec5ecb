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
