"""Stored models give their stored answers with each kind of kernels."""

import json
from pathlib import Path

import pytest

import mek

STORED = Path(__file__).parents[1] / "promises/stored/0.2"


def leaves(value):
    if isinstance(value, dict):
        return [leaf for key in sorted(value) for leaf in (key, *leaves(value[key]))]
    return [leaf for one in value for leaf in leaves(one)] if isinstance(value, list) else [value]


@pytest.mark.parametrize("name", ["tagger", "small", "classifier", "linear", "blend"])
def test_a_stored_model(name, each_kind_of_kernels):
    expected = json.loads((STORED / "answers.json").read_bytes())[name]
    found = mek.load(STORED / name).predict([one["text"] for one in expected])
    assert leaves(found) == pytest.approx(leaves(expected), abs=2e-3)
