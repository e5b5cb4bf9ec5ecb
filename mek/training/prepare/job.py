"""A run that is ready to train."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import mek
from mek.confidence.familiarity import usual_share
from mek.runtime import folder as files
from mek.runtime.features import Embedding, Features
from mek.settings import declaring
from mek.tasks.base import Task
from mek.tasks.linear_part import LinearPart
from mek.tasks.settings import Settings
from mek.text.corpus import Example, ReadOptions
from mek.text.vocabulary import Vocabulary
from mek.training.prepare.batches import EncodedTexts
from mek.training.prepare.contextual import MixedEncoder, save_encoders
from mek.training.prepare.holdout import Splits
from mek.training.prepare.warm_start import BaseModel
from mek.vectors.alignment import RESERVED_ROWS, Alignment


@dataclass(frozen=True)
class Job:
    """A run's task, settings, tables and examples.

    Attributes:
        dev: None if there is nothing to score an epoch by.
        kept_words: How many of the vocabulary's words are saved. The rest are in recased copies.
        linear: The linear model to save, alone or in a blend with the network.
        raw_examples: The texts that a teacher labelled. They are the first rows of `training`.
    """

    task: Task
    settings: Settings
    features: Features
    alignments: list[Alignment]
    coverage: list[dict[str, Any]]
    training: EncodedTexts
    dev: EncodedTexts | None
    splits: Splits
    dev_gold: Any
    base: BaseModel | None
    encoders: list[MixedEncoder]
    kept_words: int
    linear: LinearPart | None = None
    raw_examples: list[Example] = field(default_factory=list)

    @property
    def tries_blend(self) -> bool:
        return self.settings.blend and self.dev is not None and self.linear is None

    def save(self, folder: Path, options: ReadOptions, record: dict[str, Any]) -> dict[str, Any]:
        """Writes the tables and encoders, and returns the manifest but for its weights' part."""
        reading = {name: getattr(options, name) for name in declaring(options, "remembered")}
        encoders = self.encoders
        if self.linear:
            self.linear.write_ngrams(folder)
            encoders = [MixedEncoder(*one) for one in self.linear.encoders]
        return {
            "format_version": files.FORMAT_VERSION,
            "mek_version": mek.__version__,
            **self.task.to_manifest(),
            "usual_known_share": self._usual_known_share(),
            "reading": reading | {"scheme": "plain" if options.scheme == "plain" else None},
            "features": self.features.save(folder, self.settings.prune),
            "encoders": save_encoders(folder, encoders),
            "training": {**record, "settings": dataclasses.asdict(self.settings)},
        }

    def _usual_known_share(self) -> float | None:
        """Several labels need none, since an unfamiliar text can be given no label."""
        layout = self.task.layout
        if not (self.settings.calibrate and layout.has_classes) or layout.multi_label:
            return None
        inherited = self.base and self.base.manifest.get("usual_known_share")
        return inherited or usual_share(self.training.words(np.arange(self.training.sampler.own)))

    def without_copies(self) -> "Job":
        """Drops the words that occur only in recased copies. Prediction can still look them up."""
        if self.kept_words == len(self.features.vocabulary.words):
            return self
        vocabulary = Vocabulary(self.features.vocabulary.words[: self.kept_words])
        alignments = [_first_ids(alignment, len(vocabulary)) for alignment in self.alignments]
        embeddings = [
            Embedding(embedding.lookup, kept.rows, kept.row_ids, kept.keys)
            for embedding, kept in zip(self.features.embeddings, alignments, strict=True)
        ]
        features = dataclasses.replace(self.features, vocabulary=vocabulary, embeddings=embeddings)
        return dataclasses.replace(self, features=features, alignments=alignments)


def _first_ids(alignment: Alignment, count: int) -> Alignment:
    rows = int(alignment.row_ids[:count].max()) + 1  # rows are in the order of their first ids
    keys = alignment.keys[: rows - RESERVED_ROWS]
    return Alignment(alignment.rows[:rows], alignment.row_ids[:count], keys)
