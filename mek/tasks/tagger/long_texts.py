"""Tags a long text sentence by sentence, and joins the results into one."""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.text.schemes import OUTSIDE

_NOTHING = SplitText("", [], (), ())


def by_sentence(
    texts: Sequence[SplitText],
    predict: Callable[[list[SplitText]], list[Result]],
    n_best: int | None,
    keep_apart: bool,
    scheme: str,
) -> list[Result]:
    """With `keep_apart`, an empty text follows each text's sentences, to end their document."""
    groups = list(map(sentences_of, texts))
    gap = [_NOTHING] * keep_apart
    results = iter(predict([part for group in groups for part in (*group, *gap)]))
    joined = []
    for group in groups:
        parts = list(itertools.islice(results, len(group) + len(gap)))[: len(group)]
        joined.append(_join(parts, n_best, scheme) if len(parts) > 1 else parts[0])
    return joined


def sentences_of(text: SplitText) -> list[SplitText]:
    """Splits a text into sentences. Each keeps the whole text, so offsets stay valid."""
    if not text.sentence_starts:
        return [text]
    edges = itertools.pairwise([*text.sentence_starts, len(text.tokens)])
    return [
        SplitText(text.text, text.tokens[a:b], text.starts[a:b], text.ends[a:b]) for a, b in edges
    ]


def _join(parts: list[Result], n_best: int | None, scheme: str) -> Result:
    result = Result(text=parts[0].text, **_end_to_end(parts, "tokens", "entities"))
    tokens = result["tokens"]
    lengths = (len(part["tokens"]) for part in parts[:-1])
    seams = list(itertools.accumulate(lengths)) if scheme == "iob1" else []
    for at in seams:
        tokens[at]["tag"] = _after(tokens[at - 1]["tag"], tokens[at]["tag"])
    if n_best:
        result["n_best"] = [
            Result(**_end_to_end(choices, "tags", "entities"), probability=math.exp(score))
            for score, choices in _best_combinations([part.n_best for part in parts], n_best)
        ]
        for tags, at in itertools.product((one["tags"] for one in result["n_best"]), seams):
            tags[at] = _after(tags[at - 1], tags[at])
    return result


def _after(last: str, first: str) -> str:
    """Returns a sentence's first tag in IOB1, which has `B` straight after a span of its type."""
    return f"B{first[1:]}" if OUTSIDE not in (last, first) and last[1:] == first[1:] else first


def _end_to_end(parts: Sequence[Result], *names: str) -> dict[str, list[Any]]:
    return {name: [item for part in parts for item in part[name]] for name in names}


def _best_combinations(
    rankings: list[list[Result]], count: int
) -> list[tuple[float, list[Result]]]:
    """Returns the likeliest ways to take one tagging of each sentence, by log probability."""
    best: list[tuple[float, Any]] = [(0.0, None)]  # the choices are linked, the last one first
    for ranking in rankings:
        scores = [math.log(max(one.probability, math.ulp(0))) for one in ranking]
        longer = (
            (total + score, (choice, previous))
            for total, previous in best
            for score, choice in zip(scores, ranking, strict=True)
        )
        best = heapq.nlargest(count, longer, key=lambda pair: pair[0])
    return [(score, _unlink(linked)) for score, linked in best]


def _unlink(linked: Any) -> list[Result]:
    choices = []
    while linked:
        choice, linked = linked
        choices.append(choice)
    return choices[::-1]
