import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as strict
from seqeval.metrics.sequence_labeling import get_entities

from mek.errors import MekError
from mek.text.schemes import (
    allowed_moves,
    canonical_scheme,
    convert_tags,
    detect_scheme,
    spans_from_tags,
    tag_inventory,
    tags_from_spans,
)

SPAN_SCHEMES = ["iob1", "bio", "iobes", "bilou"]
ONE_SENTENCE = {
    "iob1": "I-PER I-PER B-PER O I-LOC I-ORG I-ORG I-ORG",
    "bio": "B-PER I-PER B-PER O B-LOC B-ORG I-ORG I-ORG",
    "iobes": "B-PER E-PER S-PER O S-LOC B-ORG I-ORG E-ORG",
    "bilou": "B-PER L-PER U-PER O U-LOC B-ORG I-ORG L-ORG",
}


def any_tags(scheme):
    return st.lists(st.sampled_from(tag_inventory(["PER", "creative-work"], scheme)), max_size=12)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(SPAN_SCHEMES, repeat=2)))
def test_converts_between_schemes(source, target):
    converted = convert_tags(ONE_SENTENCE[source].split(), source, target)
    assert converted == ONE_SENTENCE[target].split()


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        *((tags, scheme) for scheme, tags in ONE_SENTENCE.items()),
        ("B-PER O B-LOC O I-LOC", "bio"),
        ("B I O", "bio"),
        ("O O", "bio"),
        ("NOUN VERB", "plain"),
        ("O E S L U #", "plain"),
        ("-LRB- NN", "plain"),
    ],
)
def test_detects_the_scheme(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme


@pytest.mark.parametrize(
    ("tags", "scheme"), [("I-PER I-PER B-PER", "iob1"), ("B-PER I-PER B-PER", "bio")]
)
def test_touching_entities_are_two(tags, scheme):
    assert spans_from_tags(tags.split(), scheme) == [(0, 2, "PER"), (2, 3, "PER")]


@pytest.mark.parametrize("scheme", SPAN_SCHEMES)
@given(data=st.data())
def test_reads_even_invalid_tags_as_seqeval_does(scheme, data):
    tags = data.draw(any_tags(scheme))
    known_to_seqeval = [tag.replace("L-", "E-").replace("U-", "S-") for tag in tags]
    expected = [(start, end + 1, label) for label, start, end in get_entities(known_to_seqeval)]
    assert spans_from_tags(tags, scheme) == expected


@pytest.mark.parametrize(
    ("scheme", "oracle"), [("bio", strict.IOB2), ("iobes", strict.IOBES), ("bilou", strict.BILOU)]
)
@given(tags=any_tags("bio"))
def test_writes_tags_that_strict_seqeval_accepts(scheme, oracle, tags):
    spans = spans_from_tags(tags, "bio")
    found = strict.Tokens(tags_from_spans(spans, len(tags), scheme), oracle).entities
    assert [(entity.start, entity.end, entity.tag) for entity in found] == spans


@pytest.mark.parametrize("scheme", SPAN_SCHEMES)
def test_allowed_paths_are_exactly_those_that_spans_give(scheme):
    tags = tag_inventory(["A", "B"], scheme)
    transitions, start, end = allowed_moves(tags, scheme)
    for length in (1, 2, 3):
        for path in itertools.product(range(len(tags)), repeat=length):
            names = [tags[index] for index in path]
            moves = all(transitions[move] for move in itertools.pairwise(path))
            allowed = start[path[0]] and moves and end[path[-1]]
            assert allowed == (convert_tags(names, scheme, scheme) == names), names


def test_plain_tags_mark_no_spans_and_go_anywhere():
    assert spans_from_tags(["NOUN", "B-X"], "plain") == []
    assert convert_tags(["NOUN"], "plain", "plain") == ["NOUN"]
    assert tag_inventory(["VERB", "NOUN"], "plain") == ["NOUN", "VERB"]
    assert all(allowed.all() for allowed in allowed_moves(["NOUN", "VERB"], "plain"))


def test_untyped_tags_come_back_untyped():
    assert convert_tags(["B", "I", "B"], "bio", "iobes") == ["B", "E", "S"]
    assert convert_tags(["B", "E", "S"], "iobes", "bio") == ["B", "I", "B"]


def test_knows_other_names_of_schemes():
    assert list(map(canonical_scheme, ["IOB2", "BIOES", "biluo"])) == ["bio", "iobes", "bilou"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: canonical_scheme("xyz"), "`scheme` must be one of: iob1, .*scheme='xyz'"),
        (lambda: spans_from_tags(["NOUN"], "bio"), "'NOUN'"),
        (lambda: tags_from_spans([(0, 2, "A"), (1, 3, "A")], 3, "bio"), "overlap"),
        (lambda: tags_from_spans([(0, 4, "A")], 3, "bio"), "within the 3 tokens"),
        (lambda: convert_tags(["NOUN"], "plain", "bio"), "source='plain'"),
        (lambda: allowed_moves(["O", "S-A"], "bio"), "'S-A'"),
    ],
)
def test_refuses_misuse(call, message):
    with pytest.raises(MekError, match=message):
        call()
