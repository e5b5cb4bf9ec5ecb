import pytest

from mek import MekError
from mek.text import ReadOptions, read_corpus

SENTENCES = [
    [("#", "SYM", "*"), ("New", "NNP", "(GPE*"), ("York", "NNP", "*"), ("City", "NNP", "*)")],
    [("Ana", "NNP", "(PERSON)"), ("Omar", "NNP", "(PERSON)"), ("left", "VBD", "*")],
]


def document(sentences=SENTENCES, gap="   "):
    """Each sentence has one more column of predicate arguments than the last."""
    lines = ["#begin document (nw/wire/00/wire_0001); part 000"]
    for number, sentence in enumerate(sentences):
        for at, (word, pos, entity) in enumerate(sentence):
            cells = ["nw/wire/00/wire_0001", "0", str(at), word, pos, "*", *"----", entity]
            lines.append(gap.join([*cells, *["*"] * number, "-"]))
        lines.append("")
    return "\n".join([*lines, "#end document\n"])


@pytest.mark.parametrize("gap", ["   ", "\t"])
def test_brackets_become_bio_tags(write, gap):
    corpus = read_corpus(write(document(gap=gap) * 2))
    assert (corpus.format, corpus.scheme, len(corpus.examples)) == ("conll2012", "bio", 4)
    first, second = corpus.examples[:2]
    assert (first.line, first.tokens) == (2, ["#", "New", "York", "City"])
    assert first.tags == ["O", "B-GPE", "I-GPE", "I-GPE"]
    assert second.tags == ["B-PERSON", "B-PERSON", "O"]


def test_another_column(write):
    corpus = read_corpus(write(document()), options=ReadOptions(tag_column="5"))
    assert corpus.examples[1].tags == ["NNP", "NNP", "VBD"]


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        (["(ORG*", "*"], "line 3: the sentence ends inside"),
        (["*", "*)"], "line 3: expected"),
        (["(ORG*", "(GPE)"], "line 3: expected .* inside"),
        (["*", ""], "line 3: expected at least 12 columns"),
        (["_", "_"], "column 11 has no labels"),
    ],
)
def test_broken_brackets(write, entities, message):
    with pytest.raises(MekError, match=message):
        read_corpus(write(document([[("a", "DT", entity) for entity in entities]])))


def test_litbanks_layout(real_data):
    options = ReadOptions(tag_column="2")  # its entity column is blank
    paths = (real_data / "litbank/coref/conll").iterdir()
    examples = [example for path in paths for example in read_corpus(path, None, options).examples]
    assert (len(examples), sum(len(example.tokens) for example in examples)) == (8_562, 210_532)
