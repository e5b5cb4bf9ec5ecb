"""Compares the entities that a model found with the gold ones, example by example."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from mek.runtime.mistakes.kinds import KINDS, describe_entity, describe_error, pair_errors
from mek.tasks.tagger.seen import entity_key
from mek.text.corpus import Example
from mek.text.schemes import Span
from mek.text.scoring import measures


class Compared(NamedTuple):
    """One example's entities, on its own tokens."""

    example: Example
    gold: Collection[Span]
    predicted: Collection[Span]

    def describe(self, seen: Collection[int]) -> dict[str, Any]:
        """Returns the keys of a mistake's record that are about entities."""
        tokens, errors = self.example.tokens or [], []
        for pair in pair_errors(self.gold, self.predicted):
            span = pair.gold or pair.predicted
            novelty = {"seen": entity_key(tokens, span) in seen} if seen and span else {}
            errors.append(describe_error(tokens, pair) | novelty)
        missed, spurious = (
            [describe_entity(tokens, one) for one in sorted({*these} - {*others})]
            for these, others in ((self.gold, self.predicted), (self.predicted, self.gold))
        )
        return {"missed": missed, "spurious": spurious, "errors": errors}


def explain_errors(compared: Sequence[Compared], seen: Collection[int]) -> dict[str, Any]:
    """Returns the count of each kind of error, and the scores of seen and of new entities."""
    counts = Counter(pair.kind for one in compared for pair in pair_errors(*one[1:]))

    def seen_ones(example: Example, spans: Collection[Span]) -> set[Span]:
        return {one for one in spans if entity_key(example.tokens or (), one) in seen}

    novelty = score_apart(compared, seen_ones, "seen", "new") if seen else {}
    return {"errors": {kind: counts[kind] for kind in KINDS}} | novelty


def score_apart(
    compared: Sequence[Compared],
    choose: Callable[[Example, Collection[Span]], set[Span]],
    *names: str,
) -> dict[str, Any]:
    """Scores the chosen entities, and then the others. A right one counts where gold has it."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    for example, gold, predicted in compared:
        of_gold, of_found = choose(example, gold), choose(example, predicted)
        for span in gold:
            is_found = span in predicted
            counts[names[span not in of_gold]].update(wanted=1, right=is_found, found=is_found)
        for span in (one for one in predicted if one not in gold):
            counts[names[span not in of_found]].update(found=1)
    return {
        name: measures(own["right"], own["found"], own["wanted"]) | {"support": own["wanted"]}
        for name, own in counts.items()
    }
