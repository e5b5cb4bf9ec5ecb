"""Reads a run's labelled files."""

import dataclasses
import os
from dataclasses import dataclass

from mek.runtime.evaluation import pass_on_warnings
from mek.text.audit import overlap_problems
from mek.text.corpus import Corpus, ReadOptions, read_corpus
from mek.text.cut_tokens import fit_to_cuts
from mek.text.tokenizer import Tokenizer

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Data:
    """A run's labelled files, read alike."""

    training: Corpus
    dev: Corpus | None
    test: Corpus | None
    tokenizer: Tokenizer
    options: ReadOptions


def read_data(
    task: str,
    train: PathLike,
    dev: PathLike | None,
    test: PathLike | None,
    options: ReadOptions,
    tokenizer: Tokenizer | None = None,
) -> Data:
    """Without a tokeniser, it fits one to the training data."""
    training = read_corpus(train, task, options, tokenizer)
    if tokenizer is None:
        tokenizer = _fit_tokenizer(training)
        if any(example.cuts for example in training.examples):
            training = read_corpus(train, task, options, tokenizer)
    if training.scheme == "plain":
        options = dataclasses.replace(options, scheme="plain")
    others = [None if p is None else read_corpus(p, task, options, tokenizer) for p in (dev, test)]
    for corpus in filter(None, others):
        corpus.warnings += overlap_problems(training, corpus)
    for corpus in filter(None, (training, *others)):
        pass_on_warnings(corpus)
    return Data(training, others[0], others[1], tokenizer, options)


def _fit_tokenizer(training: Corpus) -> Tokenizer:
    if any(example.cuts for example in training.examples):
        return fit_to_cuts(training.examples)
    if training.examples[0].tokens and training.examples[0].cuts is None:
        return Tokenizer.fit(example.tokens or [] for example in training.examples)
    return Tokenizer(split_hyphens=training.task == "qa")  # an answer may be part of a word
