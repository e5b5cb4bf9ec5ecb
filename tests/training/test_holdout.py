from pathlib import Path

import pytest

from mek.tasks.settings import Settings
from mek.text import ReadOptions, Tokenizer
from mek.text.corpus import Corpus, Example
from mek.training.prepare.data import Data
from mek.training.prepare.holdout import hold_out, split_data, take_share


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


def split(corpus, must_hold_out=False, **settings):
    data = Data(corpus, None, None, Tokenizer(), ReadOptions())
    return split_data(data, Settings(**{"schedule": "cosine"} | settings), must_hold_out)


@pytest.mark.parametrize(
    ("count", "choices", "learnt", "scored"),
    [
        (100, {}, 100, 10),
        (100, {"must_hold_out": True}, 90, 10),
        (100, {"patience": 3}, 90, 10),
        (100, {"schedule": "constant"}, 90, 10),
        (100, {"holdout": 0.0}, 100, 0),
        (100, {"epochs": 1}, 100, 0),
        (100, {"train_share": 0.5}, 45, 10),
        (2, {}, 2, 0),
        (6000, {}, 6000, 600),
        (20_000, {}, 18_000, 2000),
    ],
)
def test_little_data_is_all_learnt_unless_an_epoch_must_be_picked(count, choices, learnt, scored):
    splits = split(corpus_of([(str(n), "ab"[n % 2]) for n in range(count)]), **choices)
    assert len({one.line for one in splits.learnt.examples}) == learnt
    assert len(splits.dev.examples if splits.dev else ()) == scored


def test_a_held_out_part_with_no_entity_is_given_back():
    examples = [Example(n, [str(n)], ["O" if n else "B-PER"]) for n in range(50)]
    splits = split(Corpus(Path(), "tagger", "conll", examples, "bio"), must_hold_out=True)
    assert splits.dev is None and splits.learnt.examples == examples
