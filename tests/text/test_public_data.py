"""The public data sets read with no flags, and give their published counts."""

import pytest

from mek.text.audit import count_labels
from mek.text.corpus import ReadOptions, read_corpus
from mek.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("name", "scheme", "sentences", "tokens", "labels"),
    [
        ("conll2003/eng.train.gz", "iob1", 14_041, 203_621, 4),
        ("conll2003/eng.testb", "iob1", 3_453, 46_435, 4),
        ("wnut17/wnut17train.conll", "bio", 3_394, 62_730, 6),
        ("wnut17/emerging.test.annotated", "bio", 1_287, 23_394, 6),
        ("twpos/oct27.train", "plain", 1_000, 14_619, 25),
        ("ud-ewt/en_ewt-ud-test.conllu.gz", "plain", 2_077, 25_094, 17),
        ("snips/train", "bio", 13_084, 117_700, 39),
        ("snips/test/seq.in", "bio", 700, 6_354, 39),
    ],
)
def test_tagged(real_data, name, scheme, sentences, tokens, labels):
    corpus = read_corpus(real_data / name)
    assert (corpus.scheme, len(corpus.examples), corpus.warnings) == (scheme, sentences, [])
    assert sum(len(example.tokens) for example in corpus.examples) == tokens
    assert len(count_labels(corpus)) == labels


@pytest.mark.parametrize(
    ("name", "texts", "classes"),
    [
        ("sst2/stsa.binary.train", 6_920, 2),
        ("sst2/stsa.binary.phrases.train.gz", 76_961, 2),
        ("sst5/stsa.fine.test", 2_210, 5),
        ("trec/TREC.train", 5_452, 50),
        ("agnews/train.sample15181.csv.gz", 15_181, 4),
        ("agnews/test.csv", 7_600, 4),
        ("imdb/test.sample5000.jsonl.gz", 5_000, 2),
        ("snips/train/label", 13_084, 7),
    ],
)
def test_classified(real_data, name, texts, classes):
    corpus = read_corpus(real_data / name)
    assert (corpus.task, len(corpus.examples)) == ("classifier", texts)
    assert len(count_labels(corpus)) == classes
    assert [warning for warning in corpus.warnings if "Windows-1252" not in warning] == []


@pytest.mark.parametrize(("column", "scheme", "label"), [(2, "plain", "NNP"), (3, "iob1", "NP")])
def test_conll_2003s_other_columns(real_data, column, scheme, label):
    corpus = read_corpus(real_data / "conll2003/eng.testa", options=ReadOptions(tag_column=column))
    assert (corpus.scheme, len(corpus.examples)) == (scheme, 3_250)
    assert label in count_labels(corpus)


def test_litbank(real_data):
    paths = (real_data / "litbank/entities/tsv").iterdir()
    examples = [example for path in paths for example in read_corpus(path).examples]
    assert (len(examples), sum(len(example.tokens) for example in examples)) == (8_562, 210_532)


def test_token_f1_on_raw_english(real_data):
    dev, test = (
        read_corpus(real_data / f"ud-ewt/en_ewt-ud-{split}.conllu.gz").examples
        for split in ("dev", "test")
    )
    tokenizer = Tokenizer.fit(example.tokens for example in dev)
    gold = {(e.line, span) for e in test for span in e.offsets}
    found = {(e.line, span) for e in test for span in tokenizer.spans(e.text)}
    assert 2 * len(gold & found) / (len(gold) + len(found)) >= 0.97
