from pathlib import Path

import pytest

from mek import MekError
from mek.text.corpus import Corpus, Example
from mek.training.holdout import hold_out, take_share


def corpus_of(rows):
    examples = [Example(line, text=text, label=label) for line, (text, label) in enumerate(rows)]
    return Corpus(Path("data.csv"), "classifier", "csv", examples)


@pytest.mark.parametrize("seed", range(5))
def test_dev_shares_no_text_with_training_and_takes_no_label_from_it(seed):
    rows = [(f"text {n // 2}", "common") for n in range(80)] + [
        (c, c) for c in "abcdefghijklmnopqrst"
    ]
    training, dev = hold_out(corpus_of(rows), 0.2, seed)
    assert len(dev.examples) == 20
    assert sorted(e.line for e in training.examples + dev.examples) == list(range(100))
    assert not {e.text for e in training.examples} & {e.text for e in dev.examples}
    assert len({e.label for e in training.examples}) == 21


def test_a_larger_share_holds_a_smaller_one_in_order():
    corpus = corpus_of([(str(n), "any") for n in range(50)])
    tiny, small, large = (
        [one.line for one in take_share(corpus, share, 1).examples] for share in (0.001, 0.1, 0.5)
    )
    assert (len(tiny), len(small), len(large)) == (1, 5, 25)
    assert set(small) < set(large) and large == sorted(large) != list(range(25))
    for example in take_share(corpus, 0.5, 1).examples:
        assert example.opens_document == (example.line - 1 not in large)


def test_too_few_examples_ask_for_a_dev_file():
    with pytest.raises(MekError, match="data.csv.*--dev"):
        hold_out(corpus_of([("good", "yes"), ("bad", "no")]), 0.1, 0)
