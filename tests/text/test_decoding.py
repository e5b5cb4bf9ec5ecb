import bz2
import gzip
import lzma

import pytest

from mek.errors import MekError
from mek.text.corpus import ReadOptions, read_corpus

CONTENT = "Zürich\tB-LOC\r\n東京\tB-LOC\r\n£\tO\r\na\u2028b\x85\tO\r\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encoding_and_compression_are_told_from_the_bytes(write, pack, encoding):
    corpus = read_corpus(write(pack(CONTENT.encode(encoding))))
    assert corpus.examples[0].tokens == ["Zürich", "東京", "£", "a\u2028b\x85"]
    assert corpus.warnings == []


def test_windows_1252_is_read_with_a_warning(write):
    path = write(b"Ana B-PER\ncaf\xe9 O\n\x80 O\n")
    corpus = read_corpus(path)
    assert corpus.examples[0].tokens == ["Ana", "café", "€"]
    (warning,) = corpus.warnings
    assert f"{path}, line 2" in warning
    assert "--encoding" in warning


def test_a_given_encoding_is_obeyed(write):
    path = write("Ana B-PER\nМосква B-LOC\n".encode("cp1251"))
    corpus = read_corpus(path, options=ReadOptions(encoding="cp1251"))
    assert (corpus.examples[0].tokens, corpus.warnings) == (["Ana", "Москва"], [])
    with pytest.raises(MekError, match="line 2: this line is not valid utf-8"):
        read_corpus(path, options=ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CONTENT.encode() * 50)[:-20], "cut short"),
        (CONTENT.encode("utf-16")[:-1], "cannot be decoded"),
        (b"PK\x03\x04\x14\x00", "damaged or cut short"),
        (b"\x93NUMPY\x01\x00\x00\x00\x00\x00", "not a text file"),
    ],
    ids=["gzip", "utf-16", "zip", "binary"],
)
def test_unreadable_bytes_are_refused(write, content, message):
    with pytest.raises(MekError, match=message):
        read_corpus(write(content))


def test_a_missing_file_and_a_wrong_folder_are_named(tmp_path):
    with pytest.raises(MekError, match="absent.csv: there is no such file"):
        read_corpus(tmp_path / "absent.csv")
    with pytest.raises(MekError, match="there is no seq.in in this folder"):
        read_corpus(tmp_path)
