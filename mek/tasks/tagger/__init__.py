"""Tags each token, and finds the entities that the tags mark.

A tag's confidence is its marginal probability under the CRF. An entity's is the probability of
exactly that span with that label.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from mek.confidence.coverage import describe_confidences
from mek.errors import file_error
from mek.runtime.chain import Chain
from mek.runtime.evaluation import gold_tags
from mek.runtime.manifest import Manifest
from mek.runtime.mixing import EncodesTexts
from mek.runtime.network import Network, Scores
from mek.runtime.passages import run_in_context
from mek.runtime.results import Result
from mek.runtime.splitting import Splitter, SplitText
from mek.runtime.tag_set import TagSet
from mek.runtime.weights import Weights
from mek.tasks.base import Evaluation, Predict, Recipe, Workload
from mek.tasks.settings import DEFAULT_TABLES, Settings
from mek.tasks.tagger.long_texts import by_sentence, sentences_of
from mek.tasks.tagger.results import tagged_results
from mek.tasks.tagger.scores import (
    explain_tags,
    headline_interval,
    judge_tags,
    score_known_tags,
    tag_mistakes,
)
from mek.tasks.tagger.seen import keys_of, pack, unpack
from mek.tasks.text_task import SMALL_NETWORK, SoftLabels, TextTask
from mek.text.audit import count_labels, line_of_token
from mek.text.corpus import Corpus, Example
from mek.text.parsing.cut_tokens import spread_tags, whole_tokens
from mek.text.writers.layout import Layout
from mek.vectors.hub import PREFIX as HUB_PREFIX


class CRFNetwork(Network):
    """A network, with the CRF's transition scores that decode its emissions."""

    def __init__(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> None:
        super().__init__(folder, manifest, weights, encoders)
        self.chain = Chain(**weights["chain"])
        self.inner_chains = [Chain(**weights[name]) for name in self._inner]


@dataclass(frozen=True)
class Tagger(TextTask):
    """Its `labels` are the entity types, or the plain tags."""

    name = "tagger"
    summary = "tags tokens: entities, slots, parts of speech"
    has_tags = True
    can_use_context = True
    takes_lexicon = True
    teachers: ClassVar[dict[str, int]] = {"transformer:google-bert/bert-base-cased": 8}

    scheme: str  # the user's, in which results are given
    context: int = 0
    is_partial: bool = False  # whether some tags in the training data are unknown
    teachers_chain: Chain | None = None  # only in a student's training
    is_lazy: bool = False
    seen: str = ""  # the training entities, as `seen.pack` gives them; a model of 0.1.0 has none

    @functools.cached_property
    def seen_keys(self) -> set[int]:
        return unpack(self.seen)

    @functools.cached_property
    def tags(self) -> TagSet:
        return TagSet(self.labels, self.scheme)

    @property
    def classes(self) -> Sequence[str]:
        return ()

    @property
    def metric(self) -> str:
        return "accuracy" if self.scheme == "plain" else "f1"

    @property
    def reads_context(self) -> bool:
        return bool(self.context)

    @property
    def layout(self) -> Layout:
        is_plain = self.scheme == "plain"
        return Layout(not is_plain, is_plain, self.has_classes)

    @classmethod
    def fast(cls, work: Workload) -> Recipe:
        if not work.has_default_tables:
            return cls._full_size(work)
        quicker = {
            "dropout": round(0.45 - 0.12 * _plenty(work), 2),
            "output_dropout": round(0.35 - 0.05 * _plenty(work), 2),
            "learning_rate": 0.006,
            "batch_size": max(16, work.batch_size(32)),
            "epochs": work.epochs(14, 200_000, 4, 24),
        }
        # Multilingual tables have many more rows, and model.keras has one for each training word.
        is_large = _plenty(work) == 1 and list(work.tables) != list(DEFAULT_TABLES)
        narrower = {"table_dim": (96, 320)} if is_large else {}
        return cls._full_size(work) | SMALL_NETWORK | quicker | narrower

    @classmethod
    def _full_size(cls, work: Workload) -> Recipe:
        # With little data, copies in another case cost accuracy on the text as written.
        copies = round(max(0.03, 0.15 * _plenty(work)), 2)
        # Tuned on vector files only: in some, rare words have far shorter rows.
        equal_rows = tuple(not name.startswith(HUB_PREFIX) for name in work.tables)
        return super().fast(work) | {
            "lower_copies": copies,
            "upper_copies": copies,
            "table_std": (0.4,),
            "equal_rows": equal_rows or (False,),
            "word_dropout": (0.1,),
            "character_filters": 96,
            "dropout": 0.45,
            "output_dropout": 0.35,
            "learning_rate": 0.004,
            "weight_decay": 0.1,
            "batch_size": work.batch_size(32),
            "epochs": work.epochs(15, 200_000, 4, 30),
        }

    @classmethod
    def best(cls, work: Workload) -> Recipe:
        has_context = cls.can_use_context and work.has_documents and not work.plain_tags
        dropouts = {"dropout": 0.5, "output_dropout": 0.4}
        more = {"word_shapes": True, "context": 120 * has_context}
        return cls._full_size(work) | dropouts | more

    @classmethod
    def paper(cls, work: Workload) -> Recipe:
        """Lester et al. (2020): as for CoNLL, or with plain tags as for TW-POS."""
        shared = super().paper(work) | {"character_filters": 30, "character_skip": True}
        shared |= {"optimizer": "sgd", "clip_norm": 5.0}
        if work.plain_tags:
            schedule = {"learning_rate": 0.01, "batch_size": 20, "epochs": 40, "patience": 20}
            return shared | schedule | {"units": 100}
        schedule = {"learning_rate": 0.015, "batch_size": 10, "epochs": 100, "patience": 40}
        dropouts = {"word_dropout": (0.1,), "character_dropout": 0.5}
        return shared | schedule | dropouts | {"lstm_range": 0.1}

    @classmethod
    def fit_splitter(cls, splitter: Splitter, training: Corpus) -> Splitter:
        return splitter.for_tagging(training)

    @classmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        labels = sorted({*base.get("labels", ()), *count_labels(training)})
        is_partial = any(example.unknown for example in training.examples)
        # A base model that kept none would make its own entities count as new.
        keys = keys_of(training) if not base or base.get("seen_entities") else set()
        packed = pack(keys | unpack(base.get("seen_entities", "")))
        task = cls(
            splitter, labels, str(training.scheme), settings.context, is_partial, seen=packed
        )
        if len(task.tags.names) < 2:
            raise file_error(
                training.path,
                "every token has the same tag, so there is nothing to learn",
                "If the tags are in another column, set --tag_column",
            )
        return task

    def check_targets(self, training: Corpus) -> None:
        from mek.crf.constraints import build_constraints
        from mek.crf.gold_paths import forbidden_paths

        # The reader has warned of invalid tags in fully labelled sentences; `encode` repairs them.
        partial = [example for example in training.examples if example.unknown]
        constraints = build_constraints(self.tags.names, self.tags.learnt_scheme)
        targets = [self._allowed_tags(example) for example in partial]
        for sentence, token, problem in forbidden_paths(constraints, self.tags.names, targets):
            raise file_error(
                training.origin_of(partial[sentence]).path,
                f"no tags for the unknown tokens make this sentence valid: {problem}",
                "Correct the tags, or mark more of them as unknown",
                line_of_token(training, partial[sentence], token),
            )

    def words(self, example: Example) -> list[str]:
        return example.tokens or []

    def words_to_predict(self, example: Example) -> list[str]:
        return whole_tokens(example)

    def target(self, example: Example) -> Any:
        if self.teachers_chain:
            ruled_out = np.where(self._allowed_tags(example), 0, -np.inf).astype(np.float16)
            return np.pad(ruled_out, [(0, 0), (0, 1)])
        if self.is_partial:
            return self._allowed_tags(example)
        return np.array(self.tags.encode(example.tags or []), np.int32)

    def _allowed_tags(self, example: Example) -> np.ndarray:
        has_exact_ends = example.cuts is not None  # as character spans have
        return self.tags.allowed(example.tags or [], example.unknown, has_exact_ends)

    def unlabelled_examples(self, text: Any, longest: int) -> list[Example]:
        parts = sentences_of(self.splitter.split(text))
        return [Example(0, part.tokens[:longest]) for part in parts]

    def _soft_labels(self, scores: Scores) -> list[SoftLabels]:
        assert scores.emissions is not None
        return [{"emissions": one} for one in np.split(scores.emissions, scores.edges[1:-1])]

    def as_student(self, chain: Any) -> Self:
        return dataclasses.replace(self, teachers_chain=Chain(*chain))

    def soft_target(self, labels: SoftLabels) -> Any:
        """A last column of ones marks a teacher's emissions, as `taught_losses` expects."""
        return np.pad(labels["emissions"], [(0, 0), (0, 1)], constant_values=1)

    def gold(self, corpus: Corpus) -> Any:
        return corpus.examples, gold_tags(corpus, self.tags)

    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        examples, tags = gold
        return score_known_tags(tags, self._tags_from_ids(examples, outputs), self.scheme)

    def _tags_from_ids(self, examples: Sequence[Example], paths: Sequence[Any]) -> list[list[str]]:
        """Returns the tags that padded paths of ids give to each example's own tokens."""
        return [
            spread_tags(one, self.tags.user_tags(ids[: len(whole_tokens(one))]), self.scheme)
            for one, ids in zip(examples, paths, strict=True)
        ]

    def to_manifest(self) -> dict[str, Any]:
        return super().to_manifest() | {"scheme": self.scheme, "seen_entities": self.seen}

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        splitter, settings = (
            Splitter.from_config(manifest["text"]),
            manifest["training"]["settings"],
        )
        labels, packed = manifest["labels"], manifest.get("seen_entities", "")
        return cls(splitter, labels, manifest["scheme"], settings["context"], seen=packed)

    def open_network(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> Network:
        return CRFNetwork(folder, manifest, weights, encoders)

    @functools.cached_property
    def lazily(self) -> Self:
        return dataclasses.replace(self, is_lazy=True)

    def _predict_chunk(
        self, network: CRFNetwork, texts: list[SplitText], n_best: int | None, context: bool
    ) -> list[Result]:
        if not any(text.sentence_starts for text in texts):
            return self._tag(network, texts, n_best, context)
        tag = functools.partial(self._tag, network, n_best=n_best, context=self.reads_context)
        keep_apart = self.reads_context and not context
        return by_sentence(texts, tag, n_best, keep_apart, self.scheme)

    def _tag(
        self, network: CRFNetwork, texts: list[SplitText], n_best: int | None, context: bool
    ) -> list[Result]:
        tokens: list[Any] = [text.with_features or text.tokens for text in texts]

        def read(scores: Scores) -> list[Result]:
            return self._results(network, [texts[at] for at in scores.texts], scores, n_best)

        if not context:
            return network.run(tokens, read)
        return run_in_context(network, tokens, len(self.splitter.features), read)

    def _results(
        self, network: CRFNetwork, texts: list[SplitText], scores: Scores, n_best: int | None
    ) -> list[Result]:
        return tagged_results(self.tags, network.chain, texts, scores, n_best, self.is_lazy)

    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        gold = gold_tags(corpus, self.tags)
        results, predicted = self.tag_corpus(corpus, predict)
        mistakes = tag_mistakes(corpus.examples, gold, predicted, self.scheme, self.seen_keys)
        judged = judge_tags(corpus.examples, gold, predicted, results, self.scheme)
        return score_known_tags(gold, predicted, self.scheme) | {
            **explain_tags(corpus.examples, gold, predicted, self.scheme, self.seen_keys),
            "interval": headline_interval(gold, predicted, self.scheme),
            "confidence": describe_confidences(judged, precision),
        }, mistakes

    def tag_corpus(self, corpus: Corpus, predict: Predict) -> tuple[list[Result], list[list[str]]]:
        """Returns the results, and the tags that they give to the corpus's own tokens."""
        texts: list[Any] = []
        for example in corpus.examples:
            texts += [[]] * (self.reads_context and example.opens_document)
            tokens = whole_tokens(example)
            # Raw text is cut into paragraphs and sentences, as it is in use.
            is_raw = example.offsets and self.splitter.tokenizer.split(example.text or "") == tokens
            texts.append(example.text if is_raw else self.splitter.with_own_tokens(example))
        results = [one for one in predict(texts, context=self.reads_context) if one["tokens"]]
        return results, [
            spread_tags(example, [token["tag"] for token in result["tokens"]], self.scheme)
            for example, result in zip(corpus.examples, results, strict=True)
        ]


def _plenty(work: Workload) -> float:
    """Rises from 0 with the amount of data, to 1 at the size of CoNLL-2003."""
    return min(1.0, work.tokens / 200_000) ** 0.5
