"""The objects that C makes are those that Python would."""

import gc
import sys
import weakref

import pytest

from mek import native
from mek.runtime.results import Result, records
from mek.text import Tokenizer


@pytest.fixture(params=["compiled", "plain"], autouse=True)
def each_way(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(native, "compiled", lambda: None)


def test_records():
    text = "".join(["a", "b"] * 9)
    uses = sys.getrefcount(text)
    found = records(text=[text, "c"], end=range(2), parts=([], [1]))
    assert found == [{"text": text, "end": 0, "parts": []}, {"text": "c", "end": 1, "parts": [1]}]
    assert [(type(one), list(one)) for one in found] == [(Result, ["text", "end", "parts"])] * 2
    assert records(text=[]) == []
    del found
    assert sys.getrefcount(text) == uses


def test_an_error_in_a_column_is_passed_on():
    with pytest.raises(ZeroDivisionError):
        records(text="ab", share=(1 / count for count in (1, 0)))


def test_a_record_that_comes_to_hold_itself_is_collected():
    (record,), marker = records(text=["a"]), Tokenizer()
    record["own"], record["marker"], alive = record, marker, weakref.ref(marker)
    del record, marker
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("text", ["", " a a,  aa\ta. ", "Dr. Ito didn't pay $3.50 :("])
def test_offsets(text):
    tokens, *offsets = Tokenizer().split_with_offsets(text)
    assert tokens == Tokenizer().split(text)
    assert list(zip(*offsets, strict=True)) == Tokenizer().spans(text)
