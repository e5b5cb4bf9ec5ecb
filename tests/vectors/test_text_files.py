import bz2
import gzip
import io
import itertools
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors

from mek import vectors
from mek.errors import MekError, MekWarning

pytestmark = pytest.mark.filterwarnings("error::mek.errors.MekWarning")

PLAIN = "cat 1 2\nZürich -0.5 4e-1\n"


def contents(path):
    table = vectors.load(path)
    return {word: table[word].tolist() for word in table.words()}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(("header", "format"), [(True, "word2vec text"), (False, "GloVe text")])
def test_reads_what_gensim_writes(keyed_vectors, tmp_path, header, format):
    keyed_vectors.save_word2vec_format(str(tmp_path / "misnamed.bin"), write_header=header)
    table = vectors.load(tmp_path / "misnamed.bin")
    assert (table.name, table.format, table.dim) == ("misnamed.bin", format, 7)
    assert list(table.words()) == keyed_vectors.index_to_key
    np.testing.assert_array_equal(table.lookup(keyed_vectors.index_to_key), keyed_vectors.vectors)


def test_equals_gensim_on_real_vectors(real_vectors, write):
    with (real_vectors / "glove.6B.100d.txt").open("rb") as file:
        path = write(b"6000 100\n" + b"".join(itertools.islice(file, 6000)))
    keyed = KeyedVectors.load_word2vec_format(str(path))
    np.testing.assert_array_equal(vectors.load(path).lookup(keyed.index_to_key), keyed.vectors)


SAVED_FORMS = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(" ", "\t"),
    "wide gaps": PLAIN.replace(" ", "   "),
    "trailing spaces": "2 2\n" + PLAIN.replace("\n", " \n"),
    "indented": "  " + PLAIN.replace("\n", "\n  "),
    "blank lines": "\n2 2\n\n" + PLAIN.replace("\n", "\n \n"),
    "no final newline": PLAIN.rstrip(),
    "bom": "\ufeff2 2\n" + PLAIN,
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff2 2\n" + PLAIN).encode("utf-16-be"),
    "gzip": gzip.compress(PLAIN.encode()),
    "gzip twice": gzip.compress(gzip.compress(PLAIN.encode())),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "zip": zipped({"README": "Hello", "a/v.txt": PLAIN, "__MACOSX/a/._v.txt": "\0"}),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_table(write, form):
    assert contents(write(SAVED_FORMS[form])) == {"cat": [1, 2], "Zürich": [-0.5, np.float32(0.4)]}


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_words_may_hold_spaces_of_any_kind(write, header):
    path = write(header + "a 0 0\n. . . 1 2\nx\u00a0y 3 4\n\x85 5 6\n")
    assert contents(path) == {"a": [0, 0], ". . .": [1, 2], "x\u00a0y": [3, 4], "\x85": [5, 6]}


def test_a_tab_lets_a_word_end_in_a_number(write):
    assert contents(write("a\t0 0\nroute 66\t1 2\n"))["route 66"] == [1, 2]


def test_words_that_look_like_other_things(write):
    words = ["1984", "nan", "#", '"', "<html>", "\x1c"]
    assert list(contents(write("".join(f"{word} 1 2\n" for word in words)))) == words


@pytest.mark.parametrize(("header", "line"), [("", 2), ("3 2\n", 3)])
def test_the_first_duplicate_wins_and_is_reported_at_every_load(write, header, line):
    path = write(header + "cat 1 2\ncat 3 4\ndog 5 6\n")
    for _ in range(2):
        with pytest.warns(MekWarning, match=f"vectors.txt: duplicate.*'cat', line {line}"):
            assert contents(path) == {"cat": [1, 2], "dog": [5, 6]}


@pytest.mark.parametrize(
    ("content", "warning", "words"),
    [
        (b"2 2\ncaf\xe9 1 2\ndog 3 4\n", "Windows-1252.*line 2", ["café", "dog"]),
        ("1 2\ncat 1 2\ndog 3 4\n", "promises 1 vectors; all 2", ["cat", "dog"]),
        ("cat 1 2\n  3 4\n", "without a word.*line 2", ["cat"]),
    ],
)
def test_warns_of_what_it_works_around(write, content, warning, words):
    with pytest.warns(MekWarning, match=warning):
        assert list(contents(write(content))) == words


def test_opposite_orders_give_each_word_its_own_row(write):
    first = vectors.load(write("cat 1 1\ndog 2 2\n", "first.txt"))
    second = vectors.load(write("dog 3 3\ncat 4 4\n", "second.txt"))
    assert first.lookup(["cat", "dog"]).tolist() == [[1, 1], [2, 2]]
    assert second.lookup(["cat", "dog"]).tolist() == [[4, 4], [3, 3]]


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("vectors.txt"))
    return buffer.getvalue()


BAD_FILES = {
    "line 3: 'dog' has 1 number, not 2": "cat 1 2\n\ndog 5\n",
    "line 1: 'cat' has 1 number, not 2": "cat 1\ndog 3 4\nhen 5 6\n",
    "line 2: 'cat' has 1 number, not 2": "2 2\ncat 1\nZürich 3 4\n",
    "line 2: 'dog' has 3 numbers, not 2": "cat 1 2\ndog 3 4 5\n",
    "line 2: 'dog' has 0 numbers": "cat 1 2\ndog",
    "line 2: '4,5' is not a number": "cat 1 2\ndog 3 4,5\n",
    "line 2: the vector of 'dog' holds NaN": "cat 1 2\ndog nan 4\n",
    "line 1: the vector of 'cat' holds": "cat 1e39 2\n",
    "line 3: ends after 2 vectors, but its header promises 3": "3 2\ncat 1 2\ndog 3 4\n",
    "line 1: ends after 0 vectors": "3 2\n",
    "line 1: 'cat,1,2' is not a vector": "cat,1,2\n",
    "line 1: '0,5' is not a number": "cat 0,5 2\n",
    "line 2: 'about' is not a number": "cat\t1\t2\ndog\tabout 3\t4\n",
    "line 1: has numbers but no words": "0.5 1.5\n-2.0 3.5\n",
    "line 1: the line is longer than": "x" * 5_000_000,
    "has vectors of 0 numbers": "1 0\ncat\n",
    "holds no vectors": "",
    "is a Git LFS pointer": "version https://git-lfs.github.com/spec/v1\nsize 12\n",
    "is a web page": "<!DOCTYPE html>\n<p>Sign in</p>",
    "is a tar archive": tarred(),
    "is not in a format that mek reads": bytes(range(256)),
    "cannot be read to its end .Compressed": gzip.compress(PLAIN.encode())[:-9],
    "cannot be read to its end .File is not a zip": zipped({"v.txt": PLAIN})[:-30],
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_errors_name_the_file_and_place(write, empty_cache, message):
    with pytest.raises(MekError, match=rf"vectors\.txt(, |: ){message}"):
        vectors.load(write(BAD_FILES[message]))
    assert not any(path.is_dir() for path in (empty_cache / "vectors").iterdir())


def test_lines_are_counted_across_chunks(write):
    lines = "".join(f"w{number}{' 0.123456' * 100}\n" for number in range(6000))
    with pytest.raises(MekError, match="line 6001: 'last' has 1 number"):
        vectors.load(write(lines + "last 1\n"))


def test_a_path_picks_one_file_of_an_archive(write):
    path = write(zipped({"1d.txt": "cat 1\n", "2d.txt": "cat 1 2\n"}), "both.zip")
    with pytest.raises(MekError, match=r"several files.*both\.zip.1d\.txt"):
        vectors.load(path)
    with pytest.raises(MekError, match=r"has no file 3d\.txt"):
        vectors.load(path / "3d.txt")
    assert [vectors.load(path / name).dim for name in ("1d.txt", "2d.txt")] == [1, 2]
