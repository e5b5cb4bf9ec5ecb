import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import mek
from mek.tasks.base import Workload
from mek.tasks.settings import DEFAULT_TABLES
from mek.tasks.tagger import Tagger
from mek.text import read_corpus
from mek.training.prepare.language import detect_language, for_language, language_code
from mek.vectors.hub.scripts import scripts_in_use, with_scripts
from mek.vectors.tokenizer_table import write_tokenizer_table

GERMAN = "Die Stadt hat gestern beschlossen, dass die alte Brücke nicht mehr geöffnet wird"
ENGLISH = "The town decided yesterday that the old bridge will not be opened again"


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([GERMAN] * 20, "de"),
        ([ENGLISH] * 20 + [GERMAN] * 20, "de"),
        ([ENGLISH] * 40 + [GERMAN] * 4, "en"),
        (["Ana loves Zürich"], "en"),
        ([f"SKU-{at} x{at}b 0x{at:x}" for at in range(200)], "en"),
    ],
)
def test_the_language_is_english_unless_much_of_the_text_is_surely_not(texts, language):
    assert detect_language(read_corpus([(text, "a") for text in texts], "classifier")) == language


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("germeval2014/germ.dev.iob2", "de"),
        ("resume-zh/dev.char.bmes", "zh"),
        ("mit-restaurant/valid", "en"),
        ("snips/valid", "en"),
        ("conll2003/eng.testb", "en"),
    ],
)
def test_public_corpora_have_their_languages(name, language, real_data):
    assert detect_language(read_corpus(real_data / name)) == language


def test_a_code_may_have_a_region_but_is_no_name():
    assert list(map(language_code, ["EN-gb", "zh_Hans"])) == ["en", "zh"]
    with pytest.raises(mek.MekError, match="--language must be a code"):
        mek.train("classifier", [("hi", "a")], language="German")


@pytest.mark.parametrize(("language", "wanted"), [(None, "multilingual"), ("en", "all-MiniLM")])
def test_the_flag_overrides_the_language_of_the_data(language, wanted, monkeypatch):
    def refuse(name, **_):
        raise mek.MekError(name)

    monkeypatch.setattr("mek.vectors.load", refuse)
    with pytest.raises(mek.MekError, match=wanted):
        mek.train(
            "classifier", [(f"{GERMAN} {at}", "ab"[at % 2]) for at in range(9)], language=language
        )


@pytest.mark.parametrize("kind", ["unigram", "wordpiece"])
def test_words_of_the_scripts_in_use_keep_their_vectors(kind, tmp_path):
    pieces = ["<unk>", "дом", "haus", "д", "##ом", "ом", "##er", "er", "νερό", "a", "7"]
    ids = {piece: at for at, piece in enumerate(pieces)}
    tokenizer = Tokenizer(
        models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0)
        if kind == "unigram"
        else models.WordPiece(ids, unk_token="<unk>")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["<unk>"])
    rows = np.random.default_rng(0).normal(size=(len(pieces), 4)).astype(np.float32)
    write_tokenizer_table(tmp_path, tokenizer, rows, "made up")
    whole = mek.vectors.open_table(tmp_path)
    with_scripts(whole, *scripts_in_use("haus " * 99 + "д")).save(tmp_path / "cut", dtype="float32")
    cut, words = mek.vectors.open_table(tmp_path / "cut"), ["haus", "hauser", "7", "д"]
    np.testing.assert_array_equal(cut.lookup(words), whole.lookup(words))
    assert cut.megabytes == whole.megabytes * 7 / 11
    assert "νερό" in whole.words() and "νερό" not in cut.words()


@pytest.mark.parametrize(
    ("language", "tokens", "widths"),
    [("en", 500_000, (192, 320)), ("de", 20_000, (192, 320)), ("de", 500_000, (96, 320))],
)
def test_a_tagger_of_much_text_narrows_the_multilingual_tables_more(language, tokens, widths):
    tables = [for_language(name, language) for name in DEFAULT_TABLES]
    work = Workload("tagger", tokens // 20, tokens, False, tables, None, has_default_tables=True)
    assert Tagger.fast(work)["table_dim"] == widths
