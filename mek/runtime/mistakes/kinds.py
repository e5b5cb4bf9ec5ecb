"""Pairs the wrong entities of a text, and counts each kind of error."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mek.text.schemes import Span
from mek.text.tokenizer.unspaced import join_tokens

KINDS = ("wrong_boundary", "wrong_type", "missed", "spurious")


class Pair(NamedTuple):
    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        if not (self.gold and self.predicted):
            return "missed" if self.gold else "spurious"
        return "wrong_type" if self.gold[:2] == self.predicted[:2] else "wrong_boundary"


def pair_errors(gold: Iterable[Span], predicted: Iterable[Span]) -> list[Pair]:
    """Puts each wrong entity in one pair, in the text's order. The most alike are paired first."""
    wanted, found = set(gold), set(predicted)
    wanted, found = wanted - found, found - wanted
    found_at = defaultdict(list)
    for span in found:
        for at in range(span.start, span.end):
            found_at[at].append(span)
    shared = Counter(
        (one, other) for one in wanted for at in range(*one[:2]) for other in found_at[at]
    )

    def likeness(pair: tuple[Span, Span]) -> tuple[Any, ...]:
        one, other = pair
        extent = max(one.end, other.end) - min(one.start, other.start)
        return one[:2] == other[:2], one.label == other.label, shared[pair] / extent, pair

    pairs = []
    for one, other in sorted(shared, key=likeness, reverse=True):
        if one in wanted and other in found:
            wanted.remove(one)
            found.remove(other)
            pairs.append(Pair(one, other))
    pairs += [*(Pair(one, None) for one in wanted), *(Pair(None, one) for one in found)]
    return sorted(pairs, key=lambda pair: pair.gold or pair.predicted or ())


def describe_entity(tokens: Sequence[str], span: Span) -> dict[str, Any]:
    return {"text": join_tokens(tokens[span.start : span.end])[0], "label": span.label}


def describe_error(tokens: Sequence[str], pair: Pair) -> dict[str, Any]:
    """Each side is None, or has its `text`, its `label`, and the range of its `tokens`."""
    sides = {
        side: span and describe_entity(tokens, span) | {"tokens": [span.start, span.end]}
        for side, span in pair._asdict().items()
    }
    return {"kind": pair.kind, **sides}


def commonest_errors(mistakes: Iterable[Mapping[str, Any]], count: int) -> dict[str, Any]:
    """Returns, for each kind, the errors that were made most often."""
    counts: dict[str, Counter[Any]] = {kind: Counter() for kind in KINDS}
    for error in (error for mistake in mistakes for error in mistake.get("errors", ())):
        sides = (error[side] for side in Pair._fields)
        counts[error["kind"]][tuple(one and (one["text"], one["label"]) for one in sides)] += 1
    return {
        kind: [
            {
                side: one and {"text": one[0], "label": one[1]}
                for side, one in zip(Pair._fields, sides, strict=True)
            }
            | {"count": times}
            for sides, times in counts[kind].most_common(count)
        ]
        for kind in KINDS
    }
