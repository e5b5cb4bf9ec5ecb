"""Turns examples into rows: the training data's own, synthetic ones, and copies in other cases."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mek.errors import MekWarning, file_error
from mek.io.limits import MOST_ATTENDED
from mek.runtime.batching import ModelInput
from mek.runtime.passages import sentence_break
from mek.runtime.token_features import Token
from mek.tasks.base import Task
from mek.tasks.settings import Settings
from mek.text.corpus import Corpus, Example
from mek.text.places import locate_examples
from mek.text.schemes import OUTSIDE
from mek.training.prepare.data import Taught
from mek.training.prepare.recasing import choose_copies
from mek.training.prepare.sampling import Copies, Sampler

_SENTENCES_IN_ONE_CASE = 10  # with context, where the data marks no documents

Texts = list[Sequence[Token]]


@dataclass
class InputList:
    """Rows as the model reads them. With context, each is a sentence that ends in a break."""

    task: Task
    settings: Settings
    read: Callable[[Sequence[Token]], Sequence[Token]]
    rows: list[ModelInput] = field(default_factory=list)
    targets: list[Any] = field(default_factory=list)
    opens_document: list[bool] = field(default_factory=list)

    def texts(self, part: slice = slice(None)) -> Texts:
        return [text for row in self.rows[part] for text in row.texts]

    def add_to_score(self, dev: Corpus) -> None:
        for example in dev.examples:
            for row in self.task.dev_rows(example):
                self._check_length(row, dev, example)
                self._add(row, None, example.opens_document)

    def add_to_learn(self, corpus: Corpus) -> range:
        """Returns the places of the new rows."""
        first, lost = len(self.rows), []
        for index, example in enumerate(corpus.examples):
            pairs = list(self.task.training_pairs(example))
            for row, target in pairs:
                self._check_length(row, corpus, example)
                self._add(row, target, example.opens_document or not index)
            if not pairs and self.task.dev_rows(example):
                lost.append(example)
        if lost and not self.rows:
            raise file_error(corpus.path, "no example's answer fits in a window", "Raise --window")
        if lost:
            message = f"skipped {len(lost):,} examples whose answer fits in no window."
            warnings.warn(
                f"{locate_examples(corpus, lost)}: {message} Raise --window.", MekWarning, 3
            )
        return range(first, len(self.rows))

    def add_taught(self, taught: Taught) -> None:
        task: Any = self.task
        for example, labels in zip(taught.examples, taught.labels, strict=True):
            self._add(ModelInput([task.words(example)]), task.soft_target(labels), True)

    def add_copies(self, training: Corpus, sampler: Sampler, are_costly: bool) -> Sampler:
        """Returns a sampler that also draws on the copies."""
        own = np.arange(sampler.own)
        blocks = own
        if self.settings.context:
            by_document = np.cumsum(self.opens_document[: sampler.own]) - 1
            blocks = by_document if training.has_documents else own // _SENTENCES_IN_ONE_CASE
        originals, copies = self.rows[: sampler.own], []
        for chance, made in choose_copies(training, originals, blocks, self.settings, are_costly):
            copies.append(Copies(chance, own.copy()))
            copies[-1].rows[list(made)] = len(self.rows) + np.arange(len(made))
            self.rows += made.values()
            self.targets += [self.targets[at] for at in made]
            self.opens_document += [self.opens_document[at] or at - 1 not in made for at in made]
        return dataclasses.replace(sampler, copies=copies, blocks=blocks)

    def _check_length(self, row: ModelInput, corpus: Corpus, example: Example) -> None:
        """A text that attends to itself takes memory by the square of its length."""
        if (
            self.settings.encoder == "bcn"
            and len(row.texts[0]) * len(row.texts[-1]) > MOST_ATTENDED
        ):
            problem = f"{len(row.texts[0]):,} tokens are too many for --encoder=bcn"
            remedy = f"Leave --encoder out, or set --max_tokens={math.isqrt(MOST_ATTENDED)} or less"
            raise file_error(corpus.origin_of(example).path, problem, remedy, example.line)

    def _add(self, row: ModelInput, target: Any, opens_document: bool) -> None:
        texts = list(map(self.read, row.texts))
        if self.settings.context:
            texts = [[*texts[0], sentence_break(len(self.task.splitter.features))]]
            if target is not None:
                ((_, outside),) = self.task.training_pairs(Example(0, tags=[OUTSIDE]))
                target = np.concatenate([target, outside])
        self.rows.append(row._replace(texts=texts))
        self.targets.append(target)
        self.opens_document.append(opens_document)
