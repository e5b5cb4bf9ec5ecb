"""Chooses the texts most worth labelling: those that a model is unsure of, but not all alike."""

import heapq
import itertools
import warnings
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mek.errors import MekError
from mek.runtime.model import Model
from mek.runtime.results import Result, Results
from mek.text.cleaning import text_key
from mek.text.corpus import read_corpus
from mek.text.several_files import LabelledData

Note = TypeVar("Note")

MOST_SUGGESTED = 5000

_CANDIDATES_FOR_EACH = 5
_TEXTS_AT_ONCE = 500


class _Candidate(NamedTuple):
    doubt: float
    place: int
    result: Result
    note: Any


def suggest(
    model: Model, texts: Any, count: int = 100, *, labelled: LabelledData | None = None
) -> list[Result]:
    """Returns the model's results for the texts most worth labelling, the least sure first.

    Each also has its `row`: its place among the texts, from 0.

    Args:
        model: A tagger, classifier or joint model.
        texts: Anything that its `predict` takes.
        count: How many to choose, up to 5,000.
        labelled: Anything that `mek.train` takes. Its texts are never chosen.
    """
    if not isinstance(model, Model):
        raise MekError(f"`model` must be from mek.train or mek.load. Received: {model!r:.80}.")
    if isinstance(texts, str | dict):
        model.predict(texts)  # which says what to pass
    chosen = choose(model, zip(model._inputs(texts, False), itertools.count()), count, labelled)
    return Results(Result(row=row, **result) for result, row in chosen)


def choose(
    model: Model,
    inputs: Iterable[tuple[Any, Note]],
    count: int,
    labelled: LabelledData | None,
    tokenized: bool = False,
) -> list[tuple[Result, Note]]:
    """Streams the inputs. Each text comes with a note, which is returned with its result."""
    if not any(model._task.layout):
        raise MekError(f"suggestions are for taggers and classifiers, not for {model.task}.")
    if not isinstance(count, int | np.integer) or not 1 <= count <= MOST_SUGGESTED:
        raise MekError(f"`count` must be from 1 to {MOST_SUGGESTED:,}. Received: count={count!r}.")
    done = set() if labelled is None else set(_labelled_keys(model, labelled))
    candidates = _least_sure(model, iter(inputs), _CANDIDATES_FOR_EACH * count, done, tokenized)
    if len(candidates) > count:
        candidates = [candidates[at] for at in _unlike_one_another(model, candidates, count)]
    return [(one.result, one.note) for one in candidates]


def _labelled_keys(model: Model, labelled: LabelledData) -> Iterator[str]:
    tokenizer = model._task.splitter.tokenizer
    corpus = read_corpus(labelled, model.task, model._read_options, tokenizer, role="train")
    return (text_key(one.text or one.texts[0]) for one in corpus.examples)


def _least_sure(
    model: Model, inputs: Iterator[Any], most: int, done: Collection[str], tokenized: bool
) -> list[_Candidate]:
    kept: dict[str, _Candidate] = {}
    places = itertools.count()
    while chunk := list(itertools.islice(inputs, _TEXTS_AT_ONCE)):
        results = model.predict([text for text, _ in chunk], tokenized=tokenized)
        for result, (_, note) in zip(results, chunk, strict=True):
            if (key := text_key(result.text)) and key not in done:
                kept.setdefault(key, _Candidate(_doubt(result), next(places), result, note))
        if len(kept) > 2 * most:
            kept = dict(heapq.nlargest(most, kept.items(), key=lambda pair: pair[1].doubt))
    return heapq.nlargest(most, kept.values(), key=lambda one: one.doubt)


def _doubt(result: Result) -> float:
    """Is 1 where the model cannot choose between two answers, and 0 where it is certain."""
    doubts = [min(1, 2 * (1 - token.confidence)) for token in result.get("tokens", ())]
    if "labels" in result:
        doubts += [1 - abs(2 * score - 1) for score in result.scores.values()]
    elif "scores" in result:
        first, second = heapq.nlargest(2, result.scores.values())
        doubts.append(1 - (first - second))
    return max(doubts, default=0)


def _unlike_one_another(model: Model, candidates: list[_Candidate], count: int) -> list[int]:
    """Clusters the texts' mean vectors, and takes the text nearest to each centre."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.preprocessing import normalize

    split = model._task.splitter.tokenizer.split
    vectors = model._network.mean_vectors([split(one.result.text) for one in candidates])
    if not vectors.size:  # the model has only a contextual source
        return list(range(count))
    vectors, weights = normalize(vectors - vectors.mean(axis=0)), [one.doubt for one in candidates]
    with warnings.catch_warnings(action="ignore"):  # of texts that have the same vector
        clusters = KMeans(count, max_iter=10, random_state=0)
        labels = clusters.fit_predict(vectors, sample_weight=np.add(weights, 1e-6))
    distances = np.linalg.norm(vectors - clusters.cluster_centers_[labels], axis=1)
    nearest = {labels[at]: at for at in np.argsort(-distances, kind="stable").tolist()}
    chosen = dict.fromkeys([*nearest.values(), *range(len(candidates))])
    return sorted(itertools.islice(chosen, count))
