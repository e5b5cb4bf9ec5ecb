"""Scores a tagger, and describes its mistakes. A gold tag of None is unknown."""

import itertools
import operator
from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

from mek.confidence.coverage import Judged
from mek.confidence.intervals import bootstrap, pooled_f1, share_right
from mek.runtime.evaluation import token_confidences
from mek.runtime.results import Result
from mek.tasks.tagger.entities import Compared, explain_errors
from mek.text.corpus import Example
from mek.text.schemes import OUTSIDE, spans_from_tags
from mek.text.scoring import score_tags


def score_known_tags(
    gold: Sequence[Sequence[str | None]], predicted: Sequence[Sequence[str]], scheme: str
) -> dict[str, Any]:
    """Scores tags. An unknown one is left out of accuracy, and is `O` on both sides for spans."""
    if not any(None in tags for tags in gold):
        return score_tags(cast(Sequence[Sequence[str]], gold), predicted, scheme)
    pairs = list(zip(gold, predicted, strict=True))
    wanted = [[tag for tag in tags if tag is not None] for tags in gold]
    found = [[b for a, b in zip(*pair, strict=True) if a is not None] for pair in pairs]
    by_token = score_tags(wanted, found, "plain")
    if scheme == "plain":
        return by_token
    blanked = [blank_unknown(*pair) for pair in pairs]
    by_span = score_tags([pair[0] for pair in blanked], [pair[1] for pair in blanked], scheme)
    return by_span | {"accuracy": by_token["accuracy"]}


def headline_interval(
    gold: Sequence[Sequence[str | None]], predicted: Sequence[Sequence[str]], scheme: str
) -> dict[str, Any]:
    """Resamples the sentences."""
    pairs = zip(gold, predicted, strict=True)
    if scheme == "plain":
        counts = ((sum(map(operator.eq, a, b)), len(a) - a.count(None)) for a, b in pairs)
        return bootstrap("accuracy", itertools.starmap(share_right, counts))
    spans = ([spans_from_tags(tags, scheme) for tags in blank_unknown(*pair)] for pair in pairs)
    return bootstrap("f1", itertools.starmap(pooled_f1, spans))


def judge_tags(
    examples: Sequence[Example],
    gold: Sequence[Sequence[str | None]],
    predicted: Sequence[Sequence[str]],
    results: Sequence[Result],
    scheme: str,
) -> Iterator[Judged]:
    """Yields the confidence of each entity or plain tag, unless its gold tags are unknown."""
    for example, wanted, found, result in zip(examples, gold, predicted, results, strict=True):
        if scheme == "plain":
            tokens = zip(wanted, found, token_confidences(example, result), strict=True)
            yield from ((confidence, a == b) for a, b, confidence in tokens if a is not None)
        elif result["entities"]:
            right = set(spans_from_tags([tag or OUTSIDE for tag in wanted], scheme))
            for span, entity in zip(
                spans_from_tags(found, scheme), result["entities"], strict=True
            ):
                if None not in wanted[span.start : span.end]:
                    yield entity["confidence"], span in right


def blank_unknown(
    gold: Sequence[str | None], predicted: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Returns both sequences with `O` wherever the gold tag is unknown."""
    found = [OUTSIDE if a is None else b for a, b in zip(gold, predicted, strict=True)]
    return [tag or OUTSIDE for tag in gold], found


def tag_mistakes(
    examples: Sequence[Example],
    gold: Sequence[list[str | None]],
    predicted: Sequence[list[str]],
    scheme: str,
    seen: Collection[int],
) -> Iterator[dict[str, Any]]:
    """Describes each sentence that is tagged wrongly."""
    for example, wanted, found in zip(examples, gold, predicted, strict=True):
        compared = blank_unknown(wanted, found)
        if compared[0] == compared[1]:
            continue
        tokens = example.tokens or []
        mistake = {"line": example.line, "tokens": tokens, "gold": wanted, "predicted": found}
        if scheme != "plain":
            mistake |= _compared(example, wanted, found, scheme).describe(seen)
        yield mistake


def explain_tags(
    examples: Sequence[Example],
    gold: Sequence[list[str | None]],
    predicted: Sequence[list[str]],
    scheme: str,
    seen: Collection[int],
) -> dict[str, Any]:
    """Returns what `explain_errors` does, or nothing for plain tags."""
    rows = zip(examples, gold, predicted, strict=True)
    return {} if scheme == "plain" else explain_errors([_compared(*r, scheme) for r in rows], seen)


def _compared(
    example: Example, gold: Sequence[str | None], predicted: Sequence[str], scheme: str
) -> Compared:
    return Compared(
        example, *(set(spans_from_tags(one, scheme)) for one in blank_unknown(gold, predicted))
    )
