"""Gives a text its likeliest label, and every label a probability.

With `multi_label`, a result also lists the `labels` that are likelier than not, likeliest first.
"""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mek.confidence.coverage import describe_confidences
from mek.confidence.intervals import bootstrap, macro_f1, share_right
from mek.errors import MekError, file_error
from mek.runtime.dense import softmax
from mek.runtime.evaluation import check_labels
from mek.runtime.manifest import Manifest
from mek.runtime.network import Network, Scores
from mek.runtime.results import Result
from mek.runtime.splitting import Splitter, SplitText
from mek.tasks.base import Evaluation, Predict, Recipe, Workload
from mek.tasks.classifier.class_weights import weigh_classes
from mek.tasks.classifier.word_weights import WordWeights
from mek.tasks.settings import LINEAR, Settings
from mek.tasks.text_task import NARROW_TABLES, SMALL_NETWORK, SoftLabels, TextTask
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.text.parsing.input_file import listing
from mek.text.scoring import score_label_sets, score_labels
from mek.text.writers.layout import Layout

_LIKELY = 0.5  # a probability, whose logit is 0
_FEW_A_CLASS = 20  # examples
_FEW_EXAMPLES = 2000  # their batches are smaller, so fewer epochs give enough steps
_TOKENS_TO_LEARN = 1_000_000  # over all epochs; about a minute of one core


@dataclass(frozen=True)
class Classifier(TextTask):
    """Only training sets `weights` and `log_odds`, which have a value for each label."""

    name = "classifier"
    summary = "gives a text a class, or several"
    has_classes = True
    needs_offsets = False
    settings = (
        *TextTask.settings,
        *("filter_widths", "filters", "clean", "max_tokens", "class_weights", "dense_units"),
        "blend",
    )
    architectures = ("bilstm", "lstm", "conv", "bcn", LINEAR)
    sentence_encoder = "transformer:sentence-transformers/all-MiniLM-L6-v2"
    # The first is better at sentiment and topics, and the second at intents.
    teachers: ClassVar[dict[str, int]] = {
        "transformer:intfloat/e5-small-v2": 0,
        sentence_encoder: 0,
    }

    multi_label: bool = False
    weights: np.ndarray | None = None  # in the loss
    log_odds: np.ndarray | None = None  # with `multi_label`, each label's prior
    is_student: bool = False  # whether its targets are probabilities

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @property
    def metric(self) -> str:
        """With class weights it is F1, since accuracy would favour the common classes."""
        return "f1" if self.multi_label or self.weights is not None else "accuracy"

    @property
    def layout(self) -> Layout:
        return Layout(has_classes=True, multi_label=self.multi_label)

    @classmethod
    def fast(cls, work: Workload) -> Recipe:
        if work.encoder == LINEAR:
            tables = NARROW_TABLES if work.has_default_tables else {}
            return tables | {"holdout": 0.0, "mix": ("last",)}
        is_large = work.examples > 30_000
        recipe = super().fast(work) | {
            "blend": not (work.encoder or work.encoders),
            "table_std": (0.3,),
            "dropout": 0.25,
            "locked_dropout": True,
            "output_dropout": 0.2,
            "learning_rate": 0.002 if is_large or work.encoder == "bcn" else 0.004,
            "weight_decay": 0.03,
            "batch_size": 64 if is_large else work.batch_size(32),
            "epochs": work.epochs(9, 200_000, 3, 20),
        }
        if work.encoder not in (None, "bilstm") or not work.has_default_tables:
            return recipe
        usual = work.epochs(4 if work.examples < _FEW_EXAMPLES else 7, 200_000, 3, 20)
        epochs = min(usual, max(3, _TOKENS_TO_LEARN // (work.tokens or 1)))
        return recipe | SMALL_NETWORK | {"epochs": epochs}

    @classmethod
    def needs_no_network(cls, training: Corpus) -> bool:
        return len(training.examples) <= _FEW_A_CLASS * len(count_labels(training))

    @classmethod
    def paper(cls, work: Workload) -> Recipe:
        """Lester et al. (2020): as for SST-2, or with the conv encoder as for Snips intents."""
        if work.encoder == LINEAR:
            raise MekError("--encoder=linear has no paper's recipe. Leave --recipe out.")
        if work.encoder == "bcn":
            return published_bcn(work)
        shared = super().paper(work) | {"random_range": 0.25, "output_dropout": 0.5}
        if work.encoder == "conv":
            schedule = {"learning_rate": 1.0, "batch_size": 50, "epochs": 2}
            return shared | schedule | {"optimizer": "adadelta"}
        schedule = {"learning_rate": 0.0008, "weight_decay": 1e-5, "batch_size": 50, "epochs": 5}
        sizes = {"encoder": "lstm", "units": 400, "dense_units": 400}
        return shared | schedule | sizes | {"clean": True}

    @classmethod
    def fit(
        cls, training: Corpus, splitter: Splitter, settings: Settings, base: Mapping[str, Any]
    ) -> Self:
        found, multi_label = count_labels(training), training.examples[0].label is None
        labels = sorted({*base.get("labels", ()), *found})
        if len(labels) < (1 if multi_label else 2):
            problem = "no text has a label" if multi_label else "every text has the same class"
            raise file_error(
                training.path,
                f"{problem}, so there is nothing to learn",
                "Add texts of another class, or set --label_column",
            )
        counts = {label: found.get(label, 0) for label in labels}
        if not multi_label:
            return cls(splitter, labels, weights=weigh_classes(settings.class_weights, counts))
        total, sizes = len(training.examples), np.array(list(counts.values()))
        weights = weigh_classes(settings.class_weights, counts, total)
        odds = (1 if weights is None else weights) * (sizes + 1) / (total - sizes + 1)
        return cls(splitter, labels, multi_label, weights, np.log(odds))

    def words(self, example: Example) -> list[str]:
        text = example.text or ""
        return self.splitter.words_to_classify(text, self.splitter.tokenizer.split(text))

    def target(self, example: Example) -> np.ndarray:
        if not (self.multi_label or self.is_student):
            return np.array(self._ids[example.label or ""], np.int32)
        row = np.zeros(len(self.labels), np.float32)
        row[[self._ids[label] for label in example.classes]] = 1
        return row

    def unlabelled_examples(self, text: Any, longest: int) -> list[Example]:
        split = self.splitter.split(text)
        is_long = len(split.tokens) > longest
        return [Example(0, text=split.text[: split.ends[longest - 1] if is_long else None])]

    def _soft_labels(self, scores: Scores) -> list[SoftLabels]:
        return [
            {"probabilities": one}
            for one in _probabilities(scores.trusted_logits, self.multi_label)
        ]

    def as_student(self, chain: Any) -> Self:
        return dataclasses.replace(self, is_student=True)

    def soft_target(self, labels: SoftLabels) -> np.ndarray:
        return labels["probabilities"].astype(np.float32)

    def gold(self, corpus: Corpus) -> list[Any]:
        check_labels(corpus, self.labels)
        if self.multi_label:
            return [sorted(example.classes) for example in corpus.examples]
        return [example.label or "" for example in corpus.examples]

    def score_outputs(self, gold: Any, outputs: Sequence[Any]) -> dict[str, Any]:
        if not self.multi_label:
            return score_labels(gold, [self.labels[row.argmax()] for row in outputs])
        predicted = [list(itertools.compress(self.labels, row > 0)) for row in outputs]
        return score_label_sets(gold, predicted)

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        multi_label = bool(manifest["reading"].get("multi_label"))
        return cls(Splitter.from_config(manifest["text"]), manifest["labels"], multi_label)

    def _predict_chunk(
        self, network: Network, texts: list[SplitText], n_best: int | None, context: bool
    ) -> list[Result]:
        words = [self.splitter.words_to_classify(text.text, text.tokens) for text in texts]
        described = network.run(
            words,
            lambda scores: describe_classes(self.labels, scores.trusted_logits, self.multi_label),
        )
        results = [
            Result(text=text.text, **classes)
            for text, classes in zip(texts, described, strict=True)
        ]
        for result in results if self.multi_label else ():
            likely = (label for label in self.labels if result.scores[label] > _LIKELY)
            result["labels"] = sorted(likely, key=result.scores.get, reverse=True)
        return results

    def evaluate(
        self, corpus: Corpus, predict: Predict, network: Any, precision: float
    ) -> Evaluation:
        if not self.multi_label and corpus.examples[0].label is None:
            raise file_error(
                corpus.path, "the model gives each text one class", "Leave --multi_label out"
            )
        gold = self.gold(corpus)
        results = predict([example.text or "" for example in corpus.examples])
        predicted: list[Any] = [
            sorted(one.labels) if self.multi_label else one.label for one in results
        ]
        mistakes = (
            {
                "line": example.line,
                "text": result.text,
                "gold": wanted,
                "predicted": found,
                "confidence": result.confidence,
            }
            for example, wanted, found, result in zip(
                corpus.examples, gold, predicted, results, strict=True
            )
            if wanted != found
        )
        return self.score_results(gold, results, precision), mistakes

    def score_results(
        self, gold: Sequence[Any], results: Sequence[Result], precision: float
    ) -> dict[str, Any]:
        """Returns the scores, the headline one's interval, and how good the confidences are."""
        pairs = list(zip(gold, results, strict=True))
        if self.multi_label:
            scores = score_label_sets(gold, [one.labels for one in results])
            interval = bootstrap("f1", (macro_f1(wanted, one.labels) for wanted, one in pairs))
            judged = [(one.scores[x], x in wanted) for wanted, one in pairs for x in one.labels]
        else:
            scores = score_labels(gold, [one.label for one in results])
            judged = [(one.scores[one.label], one.label == wanted) for wanted, one in pairs]
            interval = bootstrap("accuracy", (share_right(is_right) for _, is_right in judged))
        return scores | {
            "interval": interval,
            "confidence": describe_confidences(judged, precision, 0.5 * self.multi_label),
        }

    def fit_scale(self, logits: np.ndarray, gold: Sequence[Any]) -> float:
        """Returns the factor that calibrates held-out logits."""
        from mek.confidence.temperature import class_scale

        known, targets = self.known_targets(gold)
        return class_scale(logits[known], targets, self.weights)

    def known_targets(self, gold: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Returns which of `gold` the model could get right, and the targets of those."""
        if self.multi_label:
            return np.ones(len(gold), bool), np.array([np.isin(self.labels, one) for one in gold])
        known = np.isin(gold, self.labels)
        return known, np.searchsorted(self.labels, gold)[known]

    def explain(self, network: Any, text: Any, label: str | None, top: int) -> dict[str, Any]:
        self._check_explainable(label, top)
        split = self.splitter.split(text)
        (result,) = self._predict_chunk(network, [split], None, False)
        label = result.label if label is None else label
        words = self.splitter.words_to_classify(split.text, split.tokens)
        weighted = WordWeights(network, self.multi_label).in_text(words, self._ids[label], top)
        return {"label": label, "confidence": result.scores[label], "words": weighted}

    def top_words(self, network: Any, label: str | None, top: int) -> dict[str, Any]:
        self._check_explainable(label, top)
        found = WordWeights(network, self.multi_label).for_each_class(top)
        return {name: found[at] for name, at in self._ids.items() if label in (None, name)}

    def _check_explainable(self, label: str | None, top: int) -> None:
        if label is not None and label not in self.labels:
            raise MekError(f"there is no class {label!r}. The classes are {listing(self.labels)}.")
        if not isinstance(top, int) or top < 1:
            raise MekError(f"`top` must be a whole number, at least 1. Received: top={top!r}")


def published_bcn(work: Workload) -> Recipe:
    """As AllenNLP trained it on SST-5. Long reviews come in smaller batches, to fit in memory."""
    return {
        "units": 300,
        "dropout": 0.5 if "elmo" in work.encoders else 0.25,
        "output_dropout": 0.1,
        "clip_norm": 5.0,
        "batch_size": 100,
        "batch_tokens": 20_000,
        "epochs": 40,
        "patience": 5,
    }


def _probabilities(logits: Any, multi_label: bool) -> np.ndarray:
    logits = np.asarray(logits, np.float64)
    return np.exp(-np.logaddexp(0, -logits)) if multi_label else softmax(logits)


def describe_classes(
    labels: Sequence[str], logits: Any, multi_label: bool = False
) -> list[dict[str, Any]]:
    """Returns the `label`, `confidence` and `scores` of each text."""
    probabilities = _probabilities(logits, multi_label)
    rows = zip(probabilities.tolist(), probabilities.argmax(axis=1).tolist(), strict=True)
    return [
        {
            "label": labels[best],
            "confidence": row[best],
            "scores": dict(zip(labels, row, strict=True)),
        }
        for row, best in rows
    ]
