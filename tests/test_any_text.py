"""Any token or label survives the whole way: file, training, saving, loading and prediction."""

import json
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

import mek
from mek.cli.main import main
from mek.runtime.features import Features
from mek.text import Vocabulary

TOKENS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=6)
# Readers compose a label's accents and tidy its white space.
LABELS = TOKENS.map(lambda text: unicodedata.normalize("NFC", " ".join(text.split()))).filter(bool)
AWKWARD = [
    "\0",
    "a\0",
    "[UNK]",
    "a b",
    "\n",
    "\ufeff",
    "\u2028",
    "=1+1",
    "'\"\\",
    "e\u0301",
    "👩‍🔬",
]


def drawn(strategy):
    """Returns Hypothesis's seeded examples all at once, since each cannot have its own model."""
    found = []

    @settings(max_examples=120)
    @given(strategy)
    def collect(value):
        found.append(value)

    collect()
    return list(dict.fromkeys(found))


def test_from_a_file_to_predictions(toy, tmp_path, capsys):
    tokens = list(dict.fromkeys(AWKWARD + drawn(TOKENS)))
    by_folded = {unicodedata.normalize("NFKC", one).casefold(): one for one in drawn(LABELS)}
    labels = ["O", "B-x", "a\0", "=1+1", "\x1b[0m", *list(by_folded.values())[-15:]]
    pairs = [(token, labels[at % len(labels)]) for at, token in enumerate(tokens)]
    rows = [{"tokens": [token], "tags": [f"B-{label}"], "label": label} for token, label in pairs]
    data = tmp_path / "data.jsonl"
    data.write_bytes("\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode())

    # Each token has a trained row of its own, so the model can learn them all by heart.
    table = mek.vectors.from_arrays(["unused"], [[0.0] * 16])
    learning = {"finetune": True, "missing": "random", "case": "exact", "learning_rate": 0.1}
    small = {"units": 16, "character_filters": 2, "epochs": 25, "batch_size": 64}
    calm = {"dropout": 0, "output_dropout": 0, "word_dropout": 0, "table_std": 0}
    out = tmp_path / "model"
    mek.train("joint", data, dev=data, out=out, embeddings=[table], **learning | small | calm)

    capsys.readouterr()
    assert main(["predict", str(out), f"--input={data}"]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    found = [(one["entities"][0]["text"], one["entities"][0]["label"]) for one in results]
    assert found == pairs
    assert [one["label"] for one in results] == [label for _, label in pairs]


@given(st.lists(st.text(min_size=1), unique=True))
def test_a_vocabulary_is_saved_as_it_is(tmp_path_factory, words):
    folder = tmp_path_factory.mktemp("features")
    features = Features(Vocabulary(words), Vocabulary("".join(words)), 40, [])
    opened = Features.open(folder, features.save(folder, None))
    assert (opened.vocabulary.words, opened.alphabet.words) == (words, features.alphabet.words)


@given(st.text(st.characters() | st.sampled_from(' .!"\nA'), max_size=80), st.booleans())
def test_offsets_point_into_any_text(tagger, text, tokenized):
    (result,) = tagger.predict([text], tokenized=tokenized)
    assert result.text == text
    assert all(text[one.start : one.end] == one.text for one in result.tokens + result.entities)
    assert [*filter(str.isalpha, text)] == [c for t in result.tokens for c in t.text if c.isalpha()]
