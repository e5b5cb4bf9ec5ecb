"""Finds the factor for a CRF's scores that makes its entities' confidences true."""

from collections.abc import Mapping, Sequence

import numpy as np

from mek.confidence.temperature import binary_loss, fit_scale
from mek.runtime.chain import Chain, Posterior
from mek.runtime.tag_set import TagSet
from mek.text.corpus import Example
from mek.text.schemes import spans_from_tags

_MOST_SUMS = 50_000_000  # tokens times tags squared, in one pass over the data


def usable_examples(
    tags: TagSet, examples: Sequence[Example], gold: Sequence[list[str]]
) -> tuple[list[int], np.ndarray]:
    """Returns the places of the examples to fit to, and their edges when laid end to end."""
    usable = [at for at, one in enumerate(examples) if not (one.unknown or one.cuts)]
    edges = np.cumsum([0, *(len(gold[at]) for at in usable)])
    edges = edges[: max(2, edges.searchsorted(_MOST_SUMS / len(tags.names) ** 2))]
    return usable[: len(edges) - 1], edges


def scaled_posterior(
    chain: Mapping[str, np.ndarray], scores: np.ndarray, edges: np.ndarray, scale: float
) -> Posterior:
    scaled = Chain(**{name: scale * one for name, one in chain.items()})
    return scaled.posterior(scale * scores, edges)


def chain_scale(
    tags: TagSet,
    chain: Mapping[str, np.ndarray],
    examples: Sequence[Example],
    gold: Sequence[list[str]],
    emissions: Sequence[np.ndarray],
) -> float:
    """Takes each example's padded emissions. With plain tags, it is the tags that are judged."""
    usable, edges = usable_examples(tags, examples, gold)
    if not usable:
        return 1.0
    scores = np.concatenate([emissions[at][: len(gold[at])] for at in usable], dtype=np.float32)
    path, _ = Chain(**chain).decode(scores, edges)
    if tags.scheme == "plain":
        starts = np.arange(len(path))
        stops = starts + 1
        are_right = np.equal(tags.user_tags(path), [tag for at in usable for tag in gold[at]])
    else:
        starts, stops, labels = tags.spans(path)
        wanted = {
            (first + start, first + end, label)
            for at, first in zip(usable, edges.tolist(), strict=False)
            for start, end, label in spans_from_tags(gold[at], tags.scheme)
        }
        found = zip(starts.tolist(), stops.tolist(), labels, strict=True)
        are_right = np.array([span in wanted for span in found], bool)

    def loss(scale: float) -> float:
        posterior = scaled_posterior(chain, scores, edges, scale)
        return binary_loss(posterior.of_runs(path, starts, stops), are_right)

    return fit_scale(loss)
