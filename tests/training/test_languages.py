"""A multilingual hub table carries what is learnt in one language over to others."""

import numpy as np
import pytest

import mek

PLACES = "London Madrid Tokyo Cairo Vienna Lisbon Canada Brazil Spain Poland Sweden Kenya".split()  # noqa: SIM905
THINGS = "Bread Table Music Water Coffee Window Cheese Letter Doctor Summer Money Horse".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def table():
    try:
        return mek.vectors.load("hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    except mek.vectors.DownloadError as error:
        pytest.skip(f"needs the Hugging Face Hub: {error}")


@pytest.fixture(scope="module")
def place_finder(table, train_toy, tmp_path_factory):
    data = tmp_path_factory.mktemp("languages") / "english.conll"
    pairs = [[f"{place} B-LOC\n", f"{thing} O\n"] for place in PLACES for thing in THINGS]
    sentences = ("".join(pair[:: 1 if at % 2 else -1]) for at, pair in enumerate(pairs))
    data.write_text("\n".join(sentences), encoding="utf-8")
    return train_toy(
        "tagger", train=data, dev=data, embeddings=[table], character_filters=0, learning_rate=0.01
    )


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Käse Österreich", "Österreich"),
        ("México música", "México"),
        ("Москва хлеб", "Москва"),
        ("νερό Ελλάδα", "Ελλάδα"),
        ("مصر موسيقى", "مصر"),
    ],
)
def test_a_tagger_trained_on_english_finds_the_place(place_finder, text, place):
    (result,) = place_finder.predict([text])
    assert [text[entity.start : entity.end] for entity in result.entities] == [place]


def test_composed_and_decomposed_accents_get_one_vector(table):
    np.testing.assert_array_equal(table["México"], table["Me\u0301xico"])
