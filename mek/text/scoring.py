"""Accuracy, precision, recall and F1. Span scores equal seqeval's in its default mode."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from mek.errors import MekError
from mek.text.schemes import OUTSIDE, canonical_scheme, spans_from_tags

__all__ = ["score_labels", "score_tags"]

_MEASURES = ("precision", "recall", "f1")


def score_tags(
    gold: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]], scheme: str
) -> dict[str, Any]:
    """Scores tagged sentences.

    Returns `examples`, token `accuracy`, the `precision`, `recall` and `f1` of whole spans (None
    for plain tags), `per_label` scores, and `confusion[gold][predicted]`. Spans are paired by
    their exact extent, and one without a partner is confused with "O".
    """
    scheme = canonical_scheme(scheme)
    _check_lengths(gold, predicted, "hold the same number of sentences")
    tag_pairs: Counter[tuple[str, str]] = Counter()
    for index, (gold_tags, predicted_tags) in enumerate(zip(gold, predicted, strict=True)):
        _check_lengths(gold_tags, predicted_tags, f"hold the same number of tags at index {index}")
        tag_pairs.update(zip(gold_tags, predicted_tags, strict=True))

    scores = {"examples": len(gold), "accuracy": _accuracy(tag_pairs)}
    if scheme == "plain":
        return scores | dict.fromkeys(_MEASURES) | _breakdown(tag_pairs)

    def extents(tags: Sequence[str]) -> dict[Hashable, str]:
        return {(start, end): label for start, end, label in spans_from_tags(tags, scheme)}

    return scores | score_extents(list(map(extents, gold)), list(map(extents, predicted)))


def score_extents(
    gold: Sequence[Mapping[Hashable, str]], predicted: Sequence[Mapping[Hashable, str]]
) -> dict[str, Any]:
    """Scores each example's labels, given by the extent that they are on."""
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    for wanted, found in zip(gold, predicted, strict=True):
        pairs.update((wanted.get(extent), found.get(extent)) for extent in {**wanted, **found})
    return {"examples": len(gold)} | _pooled(pairs) | _breakdown(pairs)


def score_labels(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Scores a classifier, with the keys of `score_tags`.

    `precision`, `recall` and `f1` are macro means over the labels that are gold or predicted.
    """
    _check_lengths(gold, predicted, "hold the same number of labels")
    pairs = Counter(zip(gold, predicted, strict=True))
    return {"examples": len(gold), "accuracy": _accuracy(pairs)} | _with_means(_breakdown(pairs))


def score_label_sets(
    gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> dict[str, Any]:
    """Scores texts that have any number of labels, with the keys of `score_labels` and `micro_f1`.

    A text counts toward `accuracy` if it has exactly the right labels. `confusion` is empty.
    """
    _check_lengths(gold, predicted, "hold the same number of texts")
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    exact = 0
    for wanted, found in zip(map(set, gold), map(set, predicted), strict=True):
        exact += wanted == found
        for label in wanted | found:
            pairs[label if label in wanted else None, label if label in found else None] += 1
    overall = {"accuracy": _share(exact, len(gold)), "micro_f1": _pooled(pairs)["f1"]}
    return {"examples": len(gold)} | overall | _with_means(_breakdown(pairs)) | {"confusion": {}}


def _with_means(breakdown: dict[str, Any]) -> dict[str, Any]:
    rows = breakdown["per_label"].values()
    means = {name: _share(sum(row[name] for row in rows), len(rows)) for name in _MEASURES}
    return means | breakdown


def _pooled(pairs: Counter[tuple[str | None, str | None]]) -> dict[str, float]:
    return measures(
        right=sum(count for (a, b), count in pairs.items() if a == b),
        found=sum(count for (_, b), count in pairs.items() if b is not None),
        wanted=sum(count for (a, _), count in pairs.items() if a is not None),
    )


def _check_lengths(gold: Sequence[object], predicted: Sequence[object], rule: str) -> None:
    if len(gold) != len(predicted):
        raise MekError(
            f"`gold` and `predicted` must {rule}. Received: {len(gold)} and {len(predicted)}."
        )


def _breakdown(pairs: Counter[Any]) -> dict[str, Any]:
    """Turns counts of (gold, predicted), where None is no label, into per-label tables."""
    wanted: Counter[str] = Counter()
    found: Counter[str] = Counter()
    confusion: dict[str, dict[str, int]] = {}
    for (gold, predicted), count in sorted(pairs.items(), key=lambda item: str(item[0])):
        wanted[gold] += count
        found[predicted] += count
        row = confusion.setdefault(OUTSIDE if gold is None else gold, {})
        row[OUTSIDE if predicted is None else predicted] = count
    per_label = {
        label: measures(pairs[label, label], found[label], wanted[label])
        | {"support": wanted[label]}
        for label in sorted(label for label in wanted | found if label is not None)
    }
    return {"per_label": per_label, "confusion": confusion}


def _accuracy(pairs: Counter[tuple[str, str]]) -> float:
    return _share(sum(count for (a, b), count in pairs.items() if a == b), pairs.total())


def measures(right: int, found: int, wanted: int) -> dict[str, float]:
    return {
        "precision": _share(right, found),
        "recall": _share(right, wanted),
        "f1": _share(2 * right, found + wanted),
    }


def _share(part: float, whole: int) -> float:
    return part / whole if whole else 0.0
