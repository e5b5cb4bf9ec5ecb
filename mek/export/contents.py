"""Gathers what an export holds: a model's weights, a list of words, and its tables for them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mek.confidence.familiarity import is_known
from mek.errors import file_error
from mek.export.plain_spellings import plain_spellings
from mek.export.reader import ZOO
from mek.export.tables import ExportedTable
from mek.graphs.saved_network import SavedNetwork
from mek.loading import load
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.network import class_names, inner_chains
from mek.runtime.ops.base import BAG, CHAIN, LOGITS
from mek.runtime.splitting import Splitter
from mek.runtime.tag_set import TagSet
from mek.runtime.weights import Weights, read_weights
from mek.text.plain import plain_word
from mek.text.vocabulary import Vocabulary

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ExportContents:
    """A saved model, with the words and rows that its export will have."""

    folder: Path
    manifest: dict[str, Any]
    features: Features
    weights: Weights
    vocabulary: Vocabulary
    tables: list[ExportedTable]
    prune: int | None
    network: SavedNetwork | None  # of entailment, qa, srl and coref

    @classmethod
    def open(cls, folder: Path, prune: int | None, more_words: Iterable[str] = ()) -> Self:
        """Lists the model's words, `more_words`, and each table's words or its first `prune`."""
        load(folder)  # names whatever is damaged
        manifest = files.read_manifest(folder)
        weights = read_weights(folder)
        network = SavedNetwork.open(folder / files.NETWORK) if weights.through_keras else None
        if weights.through_keras and not (network and manifest["task"] in ZOO):
            problem = f"is for {manifest['task']}, and only mek's own networks can be exported"
            raise file_error(folder, problem, "Use `mek serve`")
        if sources := manifest.get("encoders"):
            problem = f"reads {sources[0]['name']}, and an export holds only static tables"
            raise file_error(folder, problem, "Use `mek serve`, or train without it")
        features = Features.open(folder, manifest["features"])
        if features.token_features.lexicon:
            problem = "has a term list, and an export cannot match terms"
            raise file_error(folder, problem, "Use `mek serve`, or train without --lexicon")
        listed = (itertools.islice(one.lookup.table.words(), prune) for one in features.embeddings)
        keys = (embedding.keys for embedding in features.embeddings)
        others = map(plain_word, itertools.chain(*keys, more_words, *listed))
        if features.lower_case:
            others = map(str.lower, others)
        vocabulary = Vocabulary(itertools.chain(features.vocabulary.words, others))
        tables = [
            ExportedTable.build(one, files.pretrained_table(folder, at), vocabulary.words)
            for at, one in enumerate(features.embeddings)
        ]
        return cls(folder, manifest, features, weights, vocabulary, tables, prune, network)

    @property
    def subword_inputs(self) -> list[str | None]:
        """Names the ONNX input of each table that has subwords."""
        return [f"subwords_{at}" if one.splitting else None for at, one in enumerate(self.tables)]

    @property
    def tags(self) -> TagSet | None:
        """IOB1 becomes BIO, in which a tag does not depend on its neighbours."""
        if (scheme := self.manifest.get("scheme")) is None:
            return None
        return TagSet(self.manifest["labels"], "bio" if scheme == "iob1" else scheme)

    @property
    def levels(self) -> list[str]:
        """What ends the names of each CRF and of its outputs: nothing, and then 1, 2 and so on."""
        return ["", *(name.removeprefix(CHAIN) for name in inner_chains(self.manifest))]

    @property
    def classes(self) -> list[str]:
        return class_names(self.manifest) if LOGITS in self.weights or self.network else []

    @property
    def is_linear(self) -> bool:
        """Whether it has no network."""
        return self.weights.operations[0].inputs == [BAG]

    @property
    def usual_known_share(self) -> float | None:
        return self.manifest.get("usual_known_share")

    def known_words(self) -> np.ndarray:
        """Returns 1 at each id whose word is one of the model's own, and 0 elsewhere."""
        known = (is_known(word, self.features.vocabulary) for word in self.vocabulary.words)
        return np.array([*[False] * Vocabulary.RESERVED, *known], np.float32)

    @property
    def is_multi_label(self) -> bool:
        return bool(self.manifest["reading"]["multi_label"])

    @property
    def tries_other_cases(self) -> bool:
        """Whether a word that is not listed is next tried in lower case, and then capitalised."""
        return all(one.lookup.case in ("auto", "lower") for one in self.features.embeddings)

    def describe(self) -> dict[str, Any]:
        """Returns all that a caller needs to turn text into tokens, and outputs into names."""
        splitter = Splitter.from_config(self.manifest["text"])
        return {
            "format_version": FORMAT_VERSION,
            "task": self.manifest["task"],
            "options": self.manifest.get("codec", {}),
            "tags": self.tags.grouping()[0] if self.tags else [],
            "classes": self.classes,
            "multi_label": self.is_multi_label,
            "features": list(splitter.features),
            "clean": splitter.clean,
            "max_tokens": splitter.max_tokens,
            "tokenizer": splitter.tokenizer.to_config(),
            "token_pattern": splitter.tokenizer._pattern.pattern,
            "plain": plain_spellings(),
        }

    def describe_ids(self) -> dict[str, Any]:
        """Returns all that a caller needs to turn tokens into ids."""
        tables = zip(self.subword_inputs, self.tables, strict=True)
        ngrams = files.read_json(self.folder / files.NGRAMS) if self.weights.reads(BAG) else []
        return {
            "lower_case": self.features.lower_case,
            "tries_other_cases": self.tries_other_cases,
            "max_word_length": self.features.max_word_length,
            "word_shapes": self.features.token_features.shapes,
            "characters": list(self.features.alphabet),
            "traits": list(self.features.token_features.values),
            "words": list(self.vocabulary),
            "ngrams": list(Vocabulary(ngrams)),
            "subwords": [{"input": name, **one.splitting} for name, one in tables if one.splitting],
        }

    def limits(self) -> list[str]:
        """Says where the export covers less than the model."""
        settings = self.manifest["training"]["settings"]
        lookups = [embedding.lookup for embedding in self.features.embeddings]
        has_subwords = {lookup.table.covers_every_word for lookup in lookups}
        cases = {lookup.case for lookup in lookups}
        differences = {
            "The export gives BIO tags, not IOB1.": self.manifest.get("scheme") == "iob1",
            "The export reads each input whole, where mek cuts a long one into windows.": "window"
            in self.manifest.get("codec", ()),
            "The export splits raw text into characters, not words. Give it tokens.": self.manifest[
                "text"
            ]["tokenizer"].get("gap_features"),
            "The export gives each level's best tags, where mek adds up the levels and finds more "
            "entities.": inner_chains(self.manifest),
            "The export reads each sentence alone, with no context.": settings["context"],
            "The export predicts a missing row only for the words that it lists. --words adds "
            "those of your own text.": self.features.filling and len(has_subwords) > 1,
            "The export follows --case only for the words that it lists. --words adds those of "
            "your own text.": not self.tries_other_cases and cases != {"exact"},
        }
        notes = [note for note, applies in differences.items() if applies]
        for table in (lookup.table for lookup in lookups if not lookup.table.covers_every_word):
            if self.prune is not None and (
                lost := sum(word not in self.vocabulary for word in table.words())
            ):
                notes.append(
                    f"The export leaves out the {lost:,} rarest of {table.name}'s {len(table):,} "
                    "words. --prune keeps more."
                )
        return notes
