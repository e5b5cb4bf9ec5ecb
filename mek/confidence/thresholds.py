"""Leaves out of a result what the model is not sure of."""

import bisect
import numbers
from typing import Any

from mek.errors import MekError
from mek.text.parsing.nesting import outer_and_inner
from mek.text.schemes import Span
from mek.text.writers.layout import Layout


def check_share(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise MekError(f"`{name}` must be from 0 to 1, such as 0.9. Received: {name}={value!r}")


def check_trimming(task: str, layout: Layout, threshold: Any, top: Any) -> None:
    if threshold is not None:
        check_share("threshold", threshold)
        if not any(layout):
            raise MekError(f"a threshold is for taggers and classifiers, not for {task}.")
    if top is not None:
        if not isinstance(top, numbers.Integral) or int(top) < 1:
            raise MekError(f"`top` must be a whole number, at least 1. Received: top={top!r}")
        if not layout.has_classes:
            hint = " For its likeliest taggings, use n_best." * any(layout)
            raise MekError(f"`top` is for classifiers, not for {task}.{hint}")


def abstain(result: dict[str, Any], threshold: float, has_spans: bool) -> None:
    """Drops each class, entity or plain tag whose confidence is lower, or makes it None."""
    if "scores" in result:
        scores = result["scores"]
        if "labels" in result:
            result["labels"] = [label for label in _ranked(scores) if scores[label] >= threshold]
        if result["confidence"] < threshold:
            result["label"] = None
    if has_spans:
        _drop_entities(result, threshold)
        return
    for token in result.get("tokens", ()):
        if token["confidence"] < threshold:
            token["tag"] = None


def _drop_entities(result: dict[str, Any], threshold: float) -> None:
    entities = result["entities"]
    result["entities"] = [one for one in entities if one["confidence"] >= threshold]
    if len(result["entities"]) == len(entities):
        return
    tokens = result["tokens"]
    starts = [token["start"] for token in tokens]
    confidences = {Span(e["start"], e["end"], e["label"]): e["confidence"] for e in entities}
    # The tags are those of the outer entities, so they stay when an inner one goes.
    for span in (one for one in outer_and_inner(confidences)[0] if confidences[one] < threshold):
        first, stop = (bisect.bisect_left(starts, edge) for edge in span[:2])
        for token in tokens[first:stop]:
            token["tag"] = None


def keep_top(result: dict[str, Any], count: int) -> None:
    scores = result["scores"]
    result["scores"] = {label: scores[label] for label in _ranked(scores)[:count]}


def _ranked(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=scores.__getitem__, reverse=True)
