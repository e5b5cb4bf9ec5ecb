"""Finds likely wrong labels: those that a model which never saw them is sure are something else."""

from collections.abc import Iterator, Mapping
from typing import Any

from mek.errors import MekError
from mek.loop.folds import DEFAULT_FOLDS, read_labelled, train_on_folds
from mek.notebook import default_reporter
from mek.reporting import Reporter
from mek.runtime.evaluation import found_entities, place_of, token_confidences
from mek.runtime.mistakes.kinds import pair_errors
from mek.runtime.model import Model
from mek.runtime.results import Result
from mek.settings import declaring
from mek.tasks.settings import LINEAR, Settings
from mek.text.corpus import Corpus, Example
from mek.text.parsing.nesting import entities_of
from mek.text.schemes import Span
from mek.text.several_files import LabelledData
from mek.text.task_table import find_task
from mek.training.choices import check_task

Suspect = dict[str, Any]
_AtToken = tuple[int | None, Suspect]  # None for a class

_FOLDS_FOR_TAGS = 3
_TOKENS_TO_LEARN = 1_000_000  # over all epochs; longer training also learns the wrong labels
_EPOCHS = range(4, 25)


def audit(
    task: str,
    data: LabelledData,
    *,
    folds: int | None = None,
    reporter: Reporter | None = None,
    **settings: Any,
) -> list[Suspect]:
    """Returns the labels that models of the rest of the data disagree with, likeliest first.

    Each has its `line`, its `text`, the `given` label, the `suggested` one, and a `score` from 0
    to 1. For data in memory it also has its `row`, which counts from 0. An entity or a tag also
    has its first `token`, from 0, and its `context`.

    Args:
        task: "classifier", "tagger", "joint" or "spans".
        data: Anything that `mek.train` takes.
        folds: How many models to train: by default 5 for a classifier, and otherwise 3.
        reporter: Receives notes and progress. By default, only a notebook shows them.
        **settings: Any other argument of `mek.train`. The default models are quick ones.
    """
    check_task(task)
    if find_task(task).runs_in_keras:
        raise MekError(f"an audit is for taggers and classifiers, not for {task}.")
    settings = {name: value for name, value in settings.items() if value is not None}
    corpus = read_labelled(task, data, settings)
    if folds is None:
        folds = _FOLDS_FOR_TAGS if corpus.has_tags else DEFAULT_FOLDS
    settings = _quick_settings(corpus, settings) | settings
    trained = train_on_folds(corpus, folds, reporter or default_reporter(), settings)
    found = [one for model, held_out in trained for one in _suspects(model, held_out)]
    return sorted(found, key=lambda one: (-one["score"], one["line"]))


def _quick_settings(corpus: Corpus, given: Mapping[str, Any]) -> dict[str, Any]:
    quick = {"calibrate": False, "holdout": 0.0}
    if corpus.has_tags:
        epochs = _TOKENS_TO_LEARN // sum(len(one.tokens or ()) for one in corpus.examples)
        return quick | {"epochs": min(max(epochs, _EPOCHS[0]), _EPOCHS[-1])}
    for_networks = {*vars(Settings()), "start_from"} - set(declaring(Settings, "linear"))
    return quick | ({"encoder": LINEAR} if for_networks.isdisjoint(given) else {})


def _suspects(model: Model, corpus: Corpus) -> Iterator[Suspect]:
    task: Any = model._task
    if corpus.has_tags:
        results, tags = task.tag_corpus(corpus, model.predict)
    else:
        results = model.predict([one.text for one in corpus.examples])
    for at, (example, result) in enumerate(zip(corpus.examples, results, strict=True)):
        found = list(_wrong_classes(example, result)) if task.has_classes else []
        if task.layout.has_plain_tags:
            found += _wrong_tags(example, tags[at], result)
        elif task.layout.has_spans:
            found += _wrong_entities(example, entities_of(example, str(corpus.scheme)), result)
        for token, suspect in found:
            within = {} if token is None else {"token": token}
            yield place_of(corpus, example, token or 0) | within | suspect


def _wrong_classes(example: Example, result: Result) -> Iterator[_AtToken]:
    """A class that no other fold has may be mistyped, so it competes with all the others."""
    scores, shown = result.scores, {"text": example.text or example.texts[0]}
    if "labels" in result:
        given = [label for label in example.classes if label in scores]
        if wrong := {*given} ^ {*result.labels}:
            score = max(abs(scores[label] - (label in given)) for label in wrong)
            labels = {"given": list(example.classes), "suggested": result.labels}
            yield None, shown | labels | {"score": score}
    elif example.label != result.label:
        own = scores.get(example.label, 1 - result.confidence)
        score = result.confidence / (result.confidence + own)
        yield None, shown | {"given": example.label, "suggested": result.label, "score": score}


def _wrong_tags(example: Example, tags: list[str], result: Result) -> Iterator[_AtToken]:
    tokens = example.tokens or []
    parts = zip(example.tags or [], tags, token_confidences(example, result), strict=True)
    for at, (given, suggested, score) in enumerate(parts):
        if given != suggested and at not in example.unknown:
            labels = {"given": given, "suggested": suggested, "score": score}
            yield at, {"text": tokens[at], **labels, "context": _context(tokens, at, at + 1)}


def _wrong_entities(example: Example, given: list[Span], result: Result) -> Iterator[_AtToken]:
    tokens, of_tokens = example.tokens or [], token_confidences(example, result)
    confidences = found_entities(result, example)
    for own, other in pair_errors(given, confidences):
        start, end, _ = own or other or (0, 0, "")
        if example.unknown.isdisjoint(range(start, end)):
            suspect = {
                "text": " ".join(tokens[start:end]),
                "given": own and own.label,
                "suggested": other and other.label,
                "score": confidences[other] if other else min(of_tokens[start:end]),
                "context": _context(tokens, start, end),
            }
            if other and other[:2] != (start, end):
                suspect["suggested_text"] = " ".join(tokens[other.start : other.end])
            yield start, suspect


def _context(tokens: list[str], start: int, end: int, reach: int = 5) -> str:
    marked = f"[{' '.join(tokens[start:end])}]"
    return " ".join([*tokens[max(0, start - reach) : start], marked, *tokens[end : end + reach]])
