"""Text without spaces is split as the training data was."""

import itertools
import random

import pytest

from mek.runtime.splitting import Splitter, fit_tokenizer
from mek.text import read_corpus
from mek.text.tokenizer import Tokenizer


def test_data_of_single_characters_splits_digits_and_latin_too():
    tokenizer = Tokenizer.fit([list("他于1963年生于北京，MBA。")])
    assert tokenizer.split("1985年 CEO") == list("1985年CEO")
    assert Splitter(tokenizer).split(list("北京19")).text == "北京19"


def test_whole_numbers_stay_whole_if_the_data_has_them_so():
    tokenizer = Tokenizer.fit([[*"彼はきのう", "2019", *"年に"]])
    assert tokenizer.split("あすは2020年 New York") == [*"あすは", "2020", "年", "New", "York"]
    assert Splitter(tokenizer).split(["東", "京", "New", "York"]).text == "東京New York"


@pytest.mark.parametrize(
    "letters",
    [
        "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年",
        "กขคงจฉชซญดตถทธนบปผพฟมยรลวสหอ",
    ],
)
def test_words_are_learnt_from_made_up_sentences(letters):
    chance = random.Random(0)
    words = list({"".join(chance.choices(letters, k=chance.randint(2, 3))) for _ in range(40)})
    sentences = [chance.choices(words, k=8) for _ in range(450)]
    tokenizer = Tokenizer.from_config(Tokenizer.fit(sentences[:400]).to_config())

    def edges(tokens):
        return set(itertools.accumulate(map(len, tokens)))

    wrong = sum(len(edges(one) ^ edges(tokenizer.split("".join(one)))) for one in sentences[400:])
    assert wrong < 0.03 * 50 * 8


def test_words_are_learnt_in_the_spelling_that_raw_text_is_split_in():
    sentences = [
        ["１２月", "的", "“", "菜篮子", "”", "工程"],
        ["他", "有", "３０", "个", "“", "家", "”"],
    ]
    tokenizer = Tokenizer.fit(sentences * 20)
    assert [tokenizer.split("".join(one)) for one in sentences] == sentences


def test_spans_within_thai_words_make_each_character_a_token():
    text = "ไปกรุงเทพวันนี้"
    tokenizer = fit_tokenizer(read_corpus([(text, [(2, 9, "LOC")])], "tagger"))
    assert tokenizer.split(f"ok{text}")[:5] == ["ok", "ไ", "ป", "ก", "รุ"]


def test_a_few_such_words_change_nothing():
    tokenizer = Tokenizer.fit([["Ana", "went", "to", "東京", "today"]])
    assert not tokenizer.split_unspaced
    assert Splitter(tokenizer).split(["to", "東京"]).text == "to 東京"


def test_the_resumes_split_from_raw_text_as_they_are_given(real_data):
    train, test = (read_corpus(real_data / "resume-zh" / f"{n}.char.bmes") for n in ("dev", "test"))
    tokenizer = fit_tokenizer(train)
    assert all(tokenizer.split("".join(one.tokens)) == one.tokens for one in test.examples)
