"""Turns a tagger's emissions into results: tags, entities and their confidences."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mek.runtime.chain import Chain, Posterior
from mek.runtime.network import Scores
from mek.runtime.results import LazySlice, Result, records
from mek.runtime.splitting import SplitText
from mek.runtime.tag_set import TagSet

_end_to_end = itertools.chain.from_iterable


def tagged_results(
    tag_set: TagSet,
    chain: Chain,
    texts: list[SplitText],
    scores: Scores,
    n_best: int | None,
    is_lazy: bool,
) -> list[Result]:
    """Decodes a batch's emissions, and returns each text's tokens and entities."""
    edges, emissions = scores.edges, scores.emissions
    assert emissions is not None
    keep_within_paragraphs(tag_set, texts, edges, emissions)
    if n_best:
        paths, counts, posterior = chain.n_best(emissions, edges, n_best)
        path = paths[0]
    else:
        path, posterior = chain.decode(emissions, edges)
    entities = _entities(tag_set, texts, edges, path, posterior)
    results = results_of_path(tag_set, texts, edges, path, posterior, entities, is_lazy)
    if n_best:
        ranked = (_taggings(tag_set, texts, edges, one, posterior) for one in paths)
        for result, count, *taggings in zip(results, counts.tolist(), *ranked, strict=True):
            result["n_best"] = taggings[:count]
    return results


def results_of_path(
    tag_set: TagSet,
    texts: list[SplitText],
    edges: np.ndarray,
    path: np.ndarray,
    posterior: Posterior,
    entities: list[list[Result]],
    is_lazy: bool,
) -> list[Result]:
    columns = tag_set, texts, edges, path, tag_set.confidences(posterior, path, edges)
    runs = itertools.pairwise(edges.tolist())
    tokens: list[Sequence[Result]]
    if is_lazy:
        make = functools.cache(functools.partial(_tokens, *columns))
        tokens = [LazySlice(make, *run) for run in runs]
    else:
        made = _tokens(*columns)
        tokens = [made[first:stop] for first, stop in runs]
    return records(text=[text.text for text in texts], tokens=tokens, entities=entities)


def keep_within_paragraphs(
    tag_set: TagSet, texts: list[SplitText], edges: np.ndarray, emissions: np.ndarray
) -> None:
    for text, start in zip(texts, edges.tolist(), strict=False):
        for first in text.paragraph_starts:
            emissions[start + first, tag_set.continues] = -np.inf


def _tokens(
    tag_set: TagSet,
    texts: list[SplitText],
    edges: np.ndarray,
    path: np.ndarray,
    confidences: np.ndarray,
) -> list[Result]:
    return records(
        text=_end_to_end([text.tokens for text in texts]),
        start=_end_to_end([text.starts for text in texts]),
        end=_end_to_end([text.ends for text in texts]),
        tag=tag_set.user_tags(path, edges),
        confidence=confidences.tolist(),
    )


def _entities(
    tag_set: TagSet,
    texts: list[SplitText],
    edges: np.ndarray,
    path: np.ndarray,
    posterior: Posterior,
) -> list[list[Result]]:
    firsts, stops, labels = tag_set.spans(path)
    chances = posterior.of_runs(path, firsts, stops)
    return entities_by_text(texts, edges, firsts, stops, labels, chances)


def entities_by_text(
    texts: list[SplitText],
    edges: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
    labels: Sequence[str],
    chances: np.ndarray,
) -> list[list[Result]]:
    """Takes spans whose tokens are counted from the start of the batch."""
    entities: list[list[Result]] = [[] for _ in texts]
    if not labels:
        return entities
    owners = edges.searchsorted(firsts, side="right") - 1
    offsets = edges[owners]
    columns = (part.tolist() for part in (owners, firsts - offsets, stops - offsets, chances))
    for label, owner, first, stop, confidence in zip(labels, *columns, strict=True):
        text = texts[owner]
        start, end = text.starts[first], text.ends[stop - 1]
        words = text.text[start:end]
        entities[owner].append(
            Result(text=words, label=label, start=start, end=end, confidence=confidence)
        )
    return entities


def _taggings(
    tag_set: TagSet,
    texts: list[SplitText],
    edges: np.ndarray,
    path: np.ndarray,
    posterior: Posterior,
) -> Iterator[Result]:
    """Describes each text's part of a path."""
    tags, has_tokens = tag_set.user_tags(path, edges), np.diff(edges) > 0
    chances = np.ones(len(texts))
    chances[has_tokens] = posterior.of_runs(path, edges[:-1][has_tokens], edges[1:][has_tokens])
    entities = _entities(tag_set, texts, edges, path, posterior)
    for (start, end), found, chance in zip(
        itertools.pairwise(edges.tolist()), entities, chances.tolist(), strict=True
    ):
        yield Result(tags=tags[start:end], entities=found, probability=chance)
