"""Writes a model's tables out for a fixed list of words, which is all that an export can hold."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mek.errors import file_error
from mek.loading import load
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.tag_set import TagSet
from mek.runtime.weights import Weights, read_weights
from mek.text.vocabulary import Vocabulary
from mek.vectors.alignment import Alignment

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Exported:
    """A saved model, with the words and rows that its export will have."""

    folder: Path
    manifest: dict[str, Any]
    features: Features
    weights: Weights
    vocabulary: Vocabulary
    tables: list[Alignment]

    @classmethod
    def open(cls, folder: Path, prune: int, more_words: Iterable[str] = ()) -> Self:
        """Takes the model's own words, `more_words`, and each table's first `prune` words."""
        load(folder)  # names whatever is damaged
        manifest = files.read_manifest(folder)
        if "codec" in manifest:
            problem = f"is for {manifest['task']}, and only taggers and classifiers can be exported"
            raise file_error(folder, problem, "Use `mek serve`")
        if sources := manifest.get("encoders"):
            problem = f"reads {sources[0]['name']}, and an export holds only static tables"
            raise file_error(folder, problem, "Use `mek serve`, or train without it")
        features = Features.open(folder, manifest["features"])
        common = (itertools.islice(one.lookup.table.words(), prune) for one in features.embeddings)
        words = itertools.chain(features.vocabulary.words, more_words, *common)
        vocabulary = Vocabulary(words)
        tables = [embedding.for_words(vocabulary.words) for embedding in features.embeddings]
        return cls(folder, manifest, features, read_weights(folder), vocabulary, tables)

    @property
    def tags(self) -> TagSet | None:
        """IOB1 becomes BIO, in which a tag does not depend on its neighbours."""
        if (scheme := self.manifest.get("scheme")) is None:
            return None
        return TagSet(self.manifest["labels"], "bio" if scheme == "iob1" else scheme)

    @property
    def classes(self) -> list[str]:
        is_classifier = self.manifest["task"] == "classifier"
        return self.manifest["labels"] if is_classifier else self.manifest.get("classes", [])

    @property
    def is_multi_label(self) -> bool:
        return bool(self.manifest["reading"]["multi_label"])

    @property
    def tries_other_cases(self) -> bool:
        """Whether a word that is not listed is next tried in lower case, and then capitalised."""
        return all(one.lookup.case in ("auto", "lower") for one in self.features.embeddings)

    def describe(self) -> dict[str, Any]:
        """Returns all that a caller needs to turn tokens into ids, and outputs into names."""
        return {
            "format_version": FORMAT_VERSION,
            "tags": self.tags.grouping()[0] if self.tags else [],
            "classes": self.classes,
            "multi_label": self.is_multi_label,
            "clean": self.manifest["text"]["clean"],
            "max_tokens": self.manifest["text"]["max_tokens"],
            "tries_other_cases": self.tries_other_cases,
            "max_word_length": self.features.max_word_length,
            "characters": list(self.features.alphabet),
            "traits": list(self.features.traits.values),
            "words": list(self.vocabulary),
        }

    def limits(self) -> list[str]:
        """Says where the export covers less than the model."""
        settings = self.manifest["training"]["settings"]
        differences = {
            "The export gives BIO tags, not IOB1.": self.manifest.get("scheme") == "iob1",
            "The export reads each sentence alone, with no context.": settings["context"],
            "The model was trained with --clean, and the export does not clean.": settings["clean"],
            f"The model reads a text's first {settings['max_tokens']:,} tokens, and the export "
            "all that it is given.": settings["max_tokens"],
        }
        notes = [note for note, applies in differences.items() if applies]
        for table in (embedding.lookup.table for embedding in self.features.embeddings):
            if table.covers_every_word:
                notes.append(
                    f"{table.name} builds any word from subwords, but the export has it only for "
                    f"{len(self.vocabulary.words):,} words. --words adds those of your own text."
                )
            elif lost := sum(word not in self.vocabulary for word in table.words()):
                notes.append(
                    f"The export leaves out the {lost:,} rarest of {table.name}'s {len(table):,} "
                    "words. --prune keeps more."
                )
        return notes
