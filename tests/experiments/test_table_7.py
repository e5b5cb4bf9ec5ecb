"""The data's counts against the paper's Table 7, and the vocabulary sizes behind its Table 6."""

import pytest

from experiments.catalog import DATA_SETS
from experiments.published import SIZES, SNIPS_TAGS, TABLE_7
from experiments.reports.counts import count_split, read_tokens
from mek.text import Tokenizer, convert_tags, read_corpus
from mek.text.cleaning import clean_tokens

SPECIAL_WORDS, SPECIAL_CHARACTERS = 4, 5


@pytest.fixture
def path_of(real_data):
    def path_of(data, split):
        data_set = DATA_SETS[data]
        if not list((real_data / data_set.folder).glob(f"{data_set.splits[split]}*")):
            pytest.skip(f"needs the {split} data of {data}")
        return data_set.file(split, real_data)

    return path_of


@pytest.fixture
def words_of(path_of):
    def words_of(data):
        texts = (read_tokens(data, path_of(data, split)) for split in TABLE_7[data])
        return {word for split in texts for text in split for word in text}

    return words_of


@pytest.mark.parametrize("split", ["train", "dev", "test"])
@pytest.mark.parametrize("data", ["wnut17", "snips_slots", "twpos", "sst2", "snips_intent"])
def test_counts_that_agree(path_of, data, split):
    assert count_split(data, path_of(data, split))[:2] == TABLE_7[data][split]


@pytest.mark.parametrize(("split", "misprint"), [("train", 0), ("dev", 0), ("test", 10)])
def test_the_paper_counts_conlls_document_marks(path_of, split, misprint):
    # Its 3,674 test sentences should be 3,684, as its own total of 22,137 shows.
    examples, tokens, marks = count_split("conll2003", path_of("conll2003", split))
    assert (examples + marks - misprint, tokens + marks) == TABLE_7["conll2003"][split]


def test_ag_news_was_tokenised_in_a_way_that_the_paper_does_not_give(path_of):
    texts = read_tokens("agnews", path_of("agnews", "test"))
    examples, tokens = TABLE_7["agnews"]["test"]
    split = Tokenizer().split
    assert len(texts) == examples
    assert sum(len(split(" ".join(text))) for text in texts) == pytest.approx(tokens, rel=0.01)


@pytest.mark.parametrize(
    ("data", "more_rows", "more_characters"),
    [
        ("snips_slots", 0, 0),
        ("wnut17", 0, -1),  # the public files have one character more than the paper's
        ("conll2003", 2, 1),  # `-docstart-`; and one word and character that these files lack
    ],
)
def test_a_taggers_vocabulary(words_of, data, more_rows, more_characters):
    words = words_of(data)
    assert len(set(map(str.lower, words))) + SPECIAL_WORDS + more_rows == SIZES[data].rows
    assert len(set("".join(words))) + SPECIAL_CHARACTERS + more_characters == SIZES[data].characters


def test_the_paper_splits_tweets_tokens_at_no_break_spaces(words_of):
    # Its word is a line's first field; where the token is only such a space, that is the tag G.
    words = {[*word.split(), "G"][0] for word in words_of("twpos")}
    assert len(set(map(str.lower, words))) + SPECIAL_WORDS == SIZES["twpos"].rows
    assert len(set("".join(words))) + SPECIAL_CHARACTERS == SIZES["twpos"].characters


def test_cleaning_gives_the_papers_sst2_vocabulary(words_of):
    assert len(set(clean_tokens(" ".join(words_of("sst2"))))) + SPECIAL_WORDS == SIZES["sst2"].rows


def test_only_some_of_snips_iobes_tags_occur(path_of):
    corpora = [read_corpus(path_of("snips_slots", split)) for split in TABLE_7["snips_slots"]]
    examples = [example for corpus in corpora for example in corpus.examples]
    assert (
        len({tag for e in examples for tag in convert_tags(e.tags, "bio", "iobes")}) == SNIPS_TAGS
    )
