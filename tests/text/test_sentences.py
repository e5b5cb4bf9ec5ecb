import pytest

from mek.text import Tokenizer
from mek.text.sentences import MOST_TOKENS, sentence_starts


def sentences(text):
    starts, ends = zip(*Tokenizer().spans(text), strict=True)
    firsts = sentence_starts(text, starts, ends)
    return [text[starts[a] : ends[b - 1]] for a, b in zip(firsts, [*firsts[1:], 0], strict=True)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Ito paid $3.50 in the U.S. today.", "Why?!", "Ask J. Lee..."],
        ['"Who?" she asked.', '"Ana."', '"Go!", he said (twice.)', "“No.”", "‘Yes.’", "Fine"],
        ['" We left . "', '" Why ? " he asked .', "So ."],
        ["„Wer?“", "«Ana.»", "¿Qué?", "Ya."],
        ["Er ging.", "»Wer?«", "Amazon.Com ist da…", "« Oui . »", "我走了。", "iPhone很好。"],
        ["ana left.", "omar came"],
        ["東京に行く。", "「はい。」", "वह गया।", "من؟", "Да"],
    ],
)
def test_sentences_end_after_a_stop_and_what_closes_with_it(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_blank_line_ends_a_sentence_and_a_wrapped_line_does_not():
    assert sentences("Chapter 1\r\n \r\nAna left\r\nRome\u2029so\r\rgo") == [
        "Chapter 1",
        "Ana left\r\nRome",
        "so",
        "go",
    ]


def test_text_with_no_stops_is_cut_all_the_same():
    assert [len(one.split()) for one in sentences("a " * (MOST_TOKENS + 3))] == [MOST_TOKENS, 3]
