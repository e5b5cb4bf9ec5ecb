import itertools
import json

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from mek.errors import MekError
from mek.text.cleaning import clean_tokens
from mek.text.tokenizer import Tokenizer, split_on_spaces

OPPOSITE = Tokenizer.from_config(
    {name: not value for name, value in Tokenizer().to_config().items() if isinstance(value, bool)}
    | {"clitics": [], "abbreviations": [], "fused_words": ["gon na"], "hyphen_prefixes": ["e"]}
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, and she DOESN’T.", "I ca n't , and she DOES N’T ."),
        ("O'Brien's dogs' l'eau shouldn't've", "O'Brien 's dogs ' l'eau should n't 've"),
        ("Dr. J. Ito left the U.S. at 5 p.m.", "Dr. J. Ito left the U.S. at 5 p.m."),
        ("So do I. Wait...what?!", "So do I . Wait ... what ?!"),
        ("$1,200.50 (5%) at 10:30, AT&T", "$ 1,200.50 ( 5 % ) at 10:30 , AT&T"),
        ("(see https://example.org/a?b=1#c).", "( see https://example.org/a?b=1#c ) ."),
        ("ana.b@example.org, example.com.", "ana.b@example.org , example.com ."),
        ("@ana_b: #año2024 is well-made :-) <3", "@ana_b : #año2024 is well-made :-) <3"),
        ("Good.<br /><br />Bad &amp; and/or", "Good . Bad &amp; and / or"),
        ("hi👩‍💻👍🏽🇯🇵🇫🇷❤️", "hi 👩‍💻 👍🏽 🇯🇵 🇫🇷 ❤️"),
        ("東京のタワーはiPhone。", "東 京 の タワー は iPhone 。"),
        ("नमस्ते दुनिया। 서울에 می‌روم", "नमस्ते दुनिया । 서울에 می‌روم"),
        ("a\u00a0b\u200bc\x00d ไป\u200bมา", "a b\u200bc d ไป มา"),
        ("   ", ""),
    ],
)
def test_splits_raw_text(text, expected):
    assert Tokenizer().split(text) == expected.split()


def test_leaves_treebank_tokens_alone():
    text = r"mr. x does n't -lrb- really -rrb- like `` sci-fi '' -- it 's '70s and\/or 1\/2 ..."
    assert Tokenizer().split(text) == text.split()


@pytest.mark.parametrize(
    ("text", "span", "word"),
    [
        ("\U0001f642 Ana left", (2, 5), "Ana"),
        ("Cafe\u0301 in Rome", (9, 13), "Rome"),
        ("Cafe\u0301 in Rome", (0, 5), "Cafe\u0301"),
        ("Hi\r\nAna", (4, 7), "Ana"),
        ("Ana met Ana", (8, 11), "Ana"),
    ],
)
def test_offsets_point_into_the_callers_string(text, span, word):
    assert span in Tokenizer().spans(text)
    assert span in split_on_spaces(text)
    assert text[slice(*span)] == word


UNSEEN = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb\u2800]")
PIECES = [*"anN't.-@#$%/\\:;)<1 \u0301\u200d東ー々⺀😀", "n't", "http://", ".com", "gonna", "mr"]


@pytest.mark.parametrize("tokenizer", [Tokenizer(), OPPOSITE])
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_tokens_hold_every_visible_character_once(tokenizer, text):
    spans = tokenizer.spans(text)
    assert all(start < end for start, end in spans)
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
    assert tokenizer.split(text) == [text[start:end] for start, end in spans]
    tokens, starts, ends = tokenizer.split_with_offsets(text)
    assert (tokens, list(zip(starts, ends, strict=True))) == (tokenizer.split(text), spans)
    assert UNSEEN.sub("", "".join(tokenizer.split(text))) == UNSEEN.sub("", text)


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        ("I don't know it's", "we're sure he can't", "we're sure he can't"),
        ("don't Ana 's", "Bo's won't", "Bo 's won't"),
        ("well - known so - called e-mail", "top-heavy e-book", "top - heavy e-book"),
        ("$5 or 5% and/or", "$7, 8% his/her", "$7 , 8% his/her"),
        ("# win @ ana", "#go @bo", "# go @ bo"),
        ("http : / / a", "http://b", "http : / / b"),
        ("no ! ! !", "yes!!", "yes ! !"),
        ("gon na", "Gonna go", "Gon na go"),
        ("bzw. Mr . X", "bzw. Mr. Y", "bzw. Mr . Y"),
        ("am 3. Mai", "Am 1. FC, 12.3. bis 4.", "Am 1. FC , 12.3. bis 4 ."),
        ("1. Ana won 3 .", "He won 3. She lost", "He won 3 . She lost"),
        ("東京 is big", "大阪 is", "大阪 is"),
    ],
)
def test_learns_how_the_training_data_is_split(training, text, expected):
    assert Tokenizer.fit([training.split()] * 3).split(text) == expected.split()


def test_keeps_the_defaults_without_evidence():
    assert Tokenizer.fit([]) == Tokenizer.fit([["fine", "-", "thanks"]]) == Tokenizer()


def test_config_survives_json():
    assert Tokenizer.from_config(json.loads(json.dumps(OPPOSITE.to_config()))) == OPPOSITE
    with pytest.raises(MekError, match="split_atoms"):
        Tokenizer.from_config({"split_atoms": True})


def test_no_break_spaces_stay_in_ready_made_tokens():
    assert split_on_spaces(" 2\u00a01/2  cups,\tok ") == [(1, 6), (8, 13), (14, 16)]


def test_clean_transform():
    assert clean_tokens("We've seen Café-Noir, (twice)! Why?") == (
        ["we", "'ve", "seen", "caf", "noir", ",", "(twice)", "!", "why?"]
    )
