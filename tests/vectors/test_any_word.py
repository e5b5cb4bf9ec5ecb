"""Any Unicode word survives each format and the cache."""

import re
import struct
import tempfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from mek import vectors
from tests.vectors.packing import tarred

pytestmark = pytest.mark.filterwarnings("error::mek.errors.MekWarning")

AWKWARD = '\0\t\n\x0b\x0c\r\x1c \x85\xa0\u010a\u0301\u2028\ufeff1.,e-"#'


def word_lists(barred):
    """Lists of distinct words, without the characters that a format cannot hold."""
    awkward = st.sampled_from([each for each in AWKWARD if each not in barred])
    letters = awkward | st.characters(codec="utf-8", exclude_characters=barred)
    return st.lists(st.text(letters, min_size=1, max_size=6), min_size=1, max_size=8, unique=True)


def as_text(words, rows, header=False, gap=" ", encoding="utf-8"):
    lines = [gap.join([word, *map(str, row)]) for word, row in zip(words, rows, strict=True)]
    text = "\n".join([f"{len(words)} 3"] * header + lines) + "\n"
    needs_mark = encoding == "utf-8" and text.startswith("\ufeff")
    return text.encode("utf-8-sig" if needs_mark else encoding)


def as_word2vec(words, rows):
    body = (word.encode() + b" " + row.tobytes() for word, row in zip(words, rows, strict=True))
    return b"%d 3\n" % len(words) + b"\n".join(body)


def as_fasttext(words, rows):
    count = len(words)
    header = struct.pack("<3i 24x 4i 12x 2i 12x q", 793712314, 12, 3, 1, 0, 0, 0, count, count, -1)
    entries = b"".join(word.encode() + bytes(10) for word in words)
    return header + entries + struct.pack("<?2q", False, count, 3) + rows.tobytes()


def as_keyed_vectors(words, rows):
    keyed = KeyedVectors(3)
    keyed.add_vectors(words, rows)
    with tempfile.TemporaryFile() as file:
        keyed.save(file)
        file.seek(0)
        return file.read()


FORMATS = {
    "GloVe": (as_text, " \t\n"),
    "word2vec text": (lambda *table: as_text(*table, header=True), " \t\n"),
    "UTF-16 with tabs": (lambda *table: as_text(*table, gap="\t", encoding="utf-16"), " \t\n"),
    "word2vec binary": (as_word2vec, " \r\n"),
    "fastText": (as_fasttext, "\0"),
    "KeyedVectors": (as_keyed_vectors, ""),
    "tar": (lambda *table: tarred({"v.txt": as_text(*table)}, "gz"), " \t\n"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_any_word_survives(tmp_path, empty_cache, format):
    encode, barred = FORMATS[format]

    @settings(max_examples=25)
    @given(word_lists(barred))
    @example(["\x0c"])
    @example(["\x0b1", "1"])
    @example(["<html>", "1.5"])
    @example(["0\r"] if "\r" not in barred else ["0"])
    def check(words):
        # If every word is a decimal, a text file is taken for a matrix without its words.
        assume(not all(re.fullmatch(r"[-+\d.,eE]*[.,][-+\deE]*", word) for word in words))
        rows = (np.arange(3 * len(words), dtype="<f4").reshape(-1, 3) - 2) / 4
        path = tmp_path / "vectors"
        path.write_bytes(encode(words, rows))
        for table in (vectors.load(path), vectors.load(path)):  # converted, and then cached
            assert list(table.words()) == words
            assert table.lookup(words).tolist() == rows.tolist()

    check()
