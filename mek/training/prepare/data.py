"""Reads a run's labelled files."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mek.documents.cutting import cut_if_documents
from mek.errors import MekError
from mek.runtime.evaluation import pass_on_warnings
from mek.runtime.splitting import fit_tokenizer
from mek.tasks.text_task import SoftLabels
from mek.text.audit import count_labels, overlap_problems, too_few_outside
from mek.text.corpus import Corpus, Example, ReadOptions, read_corpus
from mek.text.several_files import LabelledData, PathLike, list_sources
from mek.text.task_table import find_task
from mek.text.tokenizer import Tokenizer

__all__ = ["Data", "LabelledData", "PathLike", "read_data", "read_splits"]


class Taught(NamedTuple):
    """Raw texts, what a teacher made of each, and the `Chain.to_lists` of its CRF if it has one."""

    examples: Sequence[Example]
    labels: Sequence[SoftLabels]
    chain: Any


@dataclass(frozen=True)
class Data:
    """A run's labelled files, read alike, and any text that a teacher has labelled."""

    training: Corpus
    dev: Corpus | None
    test: Corpus | None
    tokenizer: Tokenizer
    options: ReadOptions
    taught: Taught | None = None

    @property
    def corpora(self) -> list[Corpus]:
        return [corpus for corpus in (self.training, self.dev, self.test) if corpus]


def read_data(
    task: str,
    train: LabelledData,
    dev: LabelledData | None,
    test: LabelledData | None,
    options: ReadOptions,
    tokenizer: Tokenizer | None = None,
    **known: Collection[str],
) -> Data:
    """Reads as `read_splits` does, raises the warnings, and refuses data unfit to train on."""
    data = read_splits(task, train, dev, test, options, tokenizer, **known)
    # A model that is trained further knows `O` already, and rehearses it.
    if not known and (problem := too_few_outside(data.training)):
        raise MekError(problem)
    for corpus in data.corpora:
        pass_on_warnings(corpus)
    return data


def cut_documents(data: Data) -> Data:
    """A tagger learns a document sentence by sentence. The test data is scored as it is."""
    task = find_task(data.training.task)
    if not task.has_tags or task.has_classes or task.reader:
        return data
    training, dev = cut_if_documents(data.training), data.dev and cut_if_documents(data.dev)
    return dataclasses.replace(data, training=training, dev=dev)


def read_splits(
    task: str | None,
    train: LabelledData,
    dev: LabelledData | None,
    test: LabelledData | None,
    options: ReadOptions,
    tokenizer: Tokenizer | None = None,
    known_labels: Collection[str] = (),
    known_classes: Collection[str] = (),
) -> Data:
    """Reads one file or several for each split.

    Args:
        tokenizer: Without one, one is fitted to the training data.
        known_labels: The `labels` of a model to train further, whose spelling the data then takes.
        known_classes: Its `classes`, if it is a joint model.
    """
    known: Any = {"known_labels": list(known_labels), "known_classes": list(known_classes)}
    train, dev, test = (
        data if isinstance(data, Corpus | None) else list_sources(data, name)
        for name, data in (("train", train), ("dev", dev), ("test", test))
    )
    training = read_corpus(train, task, options, tokenizer, role="train", **known)
    if (tokenizer := tokenizer or training.tokenizer) is None:
        tokenizer = fit_tokenizer(training)
        if tokenizer != Tokenizer() and any(one.cuts is not None for one in training.examples):
            training = read_corpus(train, task, options, tokenizer, role="train", **known)
    training.tokenizer = tokenizer
    if training.scheme == "plain":
        options = dataclasses.replace(options, scheme="plain")
    known["known_labels"] += count_labels(training)
    if training.has_tags and find_task(training.task).has_classes:
        known["known_classes"] += count_labels(training.classes_only())
    others = [
        None
        if paths is None
        else read_corpus(paths, training.task, options, tokenizer, role=role, **known)
        for role, paths in (("dev", dev), ("test", test))
    ]
    for corpus in filter(None, others):
        corpus.warnings += overlap_problems(training, corpus)
    return Data(training, others[0], others[1], tokenizer, options)
