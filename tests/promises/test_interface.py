"""A program written against a release keeps working."""

import json

import pytest

from tests.promises.interface import PINNED, breaks, describe


def test_the_interface_has_lost_nothing_and_its_additions_are_pinned():
    pinned, current = json.loads(PINNED.read_bytes()), describe()
    assert list(breaks(pinned, current)) == []
    assert current == pinned, "to pin these for good, run `python -m tests.promises.interface`"


@pytest.mark.parametrize(
    ("now", "is_break"),
    [
        ({"f()": ["0:a", "1:b=1", "c=None"], "g()": ["0:x"]}, False),
        ({"f()": ["0:a", "1:c=None", "2:b=1"]}, True),
        ({"f()": ["0:a", "1:b=2"]}, True),
        ({"f()": ["0:a", "1:b=1", "c"]}, True),
        ({}, True),
    ],
)
def test_what_counts_as_a_break(now, is_break):
    assert any(breaks({"f()": ["0:a", "1:b=1"]}, now)) == is_break
