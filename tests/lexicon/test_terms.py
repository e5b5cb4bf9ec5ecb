"""Term lists as people save them, and their matches against a search of every span."""

import gzip
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mek import MekError, MekWarning
from mek.lexicon.matching import Lexicon
from mek.lexicon.reading import read_terms

TYPED = [("New York", "LOC"), ("Zoë", "PER"), ("Paris, Texas", "LOC")]
WORDS = st.lists(st.sampled_from(["a", "b", "ab", "-"]), min_size=1, max_size=3)


def matches(terms, *words):
    lexicon = Lexicon.of_terms(one if isinstance(one, tuple) else (one, "") for one in terms)
    return [one[:3] for one in lexicon.find([words])[0]]


@given(st.lists(WORDS, min_size=1, max_size=5), st.lists(WORDS, max_size=4))
def test_the_first_match_wins_and_then_the_longest(terms, parts):
    words, expected, at = [word for part in parts for word in part], [], 0
    while at < len(words):
        ends = [end for end in range(at + 1, len(words) + 1) if words[at:end] in terms]
        expected += [(at, end, "") for end in ends[-1:]]
        at = max(ends, default=at + 1)
    assert matches(map(" ".join, terms), *words) == expected


@pytest.mark.parametrize(
    ("term", "words", "spans"),
    [
        ("non-Hodgkin  LYMPHOMA", "a Non - Hodgkin lymphoma", [(1, 5)]),
        ("non - hodgkin", "non-Hodgkin", [(0, 1)]),
        ("Crohn’s", "Crohn 's", [(0, 2)]),
        ("Zoe\u0308", "ZOË", [(0, 1)]),
        ("東京", "東 京 都", [(0, 2)]),
        ("Togo", "to go", []),
        ("breast", "breast-fed", []),
    ],
)
def test_spelling_and_splitting(term, words, spans):
    assert [one[:2] for one in matches([term], *words.split())] == spans


def test_no_match_crosses_a_break_between_sentences():
    assert matches(["New York"], "New", "\n", "York") == []


def test_a_term_keeps_all_its_types_through_storing():
    terms = [("Paris", "PER"), ("Rome", "LOC"), ("paris", "LOC"), ("Oslo", "LOC"), ("Ana", "PER")]
    stored = Lexicon(Lexicon.of_terms(terms).keys_by_type())
    (found,) = stored.find([["Paris", "Rome", "Ana"]])
    assert [one.type for one in found] == ["LOC|PER", "LOC", "PER"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "New York\tLOC\nZoë\tPER\nParis, Texas\tLOC".encode()),
        (
            "a.tsv",
            "Term\tType\r\n\r\n New York \tLOC\t\r\nZoë\tPER\r\nParis, Texas\tloc\r\n".encode(
                "utf-16"
            ),
        ),
        ("a.csv", 'label,name\nLOC,New York\nPER,Zoë\nLOC,"Paris, Texas"\n'.encode("utf-8-sig")),
        ("a.csv", "sep=;\nNew York;LOC\nZoë;PER\nParis, Texas;LOC\n;\n".encode()),
        ("a.csv", 'Places\nid,Term,Type\n1,New York,LOC\n2,Zoë,PER\n3,"Paris, Texas",LOC'.encode()),
        ("a.txt.gz", gzip.compress("New York\tLOC\nZoë\tPER\nParis, Texas\tLOC\n".encode())),
    ],
    ids=range(6),
)
def test_files_as_people_save_them(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert [term[:2] for term in read_terms(tmp_path / name).terms] == TYPED


def test_a_workbook_and_terms_in_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in TYPED:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for source in (
        tmp_path / "a.xlsx",
        TYPED,
        dict(TYPED),
        pd.DataFrame(TYPED, columns=["a", "b"]),
    ):
        assert [term[:2] for term in read_terms(source).terms] == TYPED


def test_named_columns_may_come_in_either_order():
    frame = pd.DataFrame(TYPED, columns=["term", "Label"])[["Label", "term"]]
    assert [term[:2] for term in read_terms(frame).terms] == TYPED


def test_a_stray_quote_or_a_missing_type_changes_no_other_line(tmp_path):
    for name, content in (
        ("a.txt", '"Weird\nRome\tLOC\n12"\n'),
        ("a.csv", "Weird\nRome,LOC\n12\n"),
    ):
        (tmp_path / name).write_text(content, encoding="utf-8")
        assert read_terms(tmp_path / name).terms[1] == ("Rome", "LOC", 2)


def test_what_may_be_types_after_commas_gets_a_warning(tmp_path):
    (tmp_path / "a.txt").write_text("aspirin, DRUG\ninsulin, DRUG\n", encoding="utf-8")
    with pytest.warns(MekWarning, match="put a tab there"):
        read_terms(tmp_path / "a.txt")


def test_a_comma_in_every_term_is_no_delimiter(tmp_path):
    (tmp_path / "a.txt").write_text("Paris, Texas\nRome, Georgia\n", encoding="utf-8")
    assert read_terms(tmp_path / "a.txt").terms[1] == ("Rome, Georgia", "", 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Rome\tLOC\nAna\tPER\t7\n", "line 2: 'Ana | PER | 7' is not a term"),
        ("Rome\tLOC\n\tPER\n", "line 2: ' | PER' is not a term"),
        ("LOC\tRome\nLOC\tOslo\nLOC\tLyon\n", "its first column seems to hold the types"),
        ("\n\n", "there are no terms in it"),
        ("a" * 501, "line 1: a list may have"),
        ("".join(f"a\tD{at}\n" for at in range(300)), "line 201: its second column has over 200"),
    ],
    ids=range(6),
)
def test_errors_name_the_line(content, message, tmp_path):
    (tmp_path / "a.txt").write_text(content, encoding="utf-8")
    with pytest.raises(MekError, match=re.escape(message)):
        read_terms(tmp_path / "a.txt")
