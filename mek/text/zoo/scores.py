"""The scores of answers, semantic roles and coreference, as their shared tasks define them."""

import re
import string
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from mek.text.schemes import Span
from mek.text.scoring import score_extents

Clusters = Sequence[Collection[Hashable]]

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_CONTINUED = "C-"


def score_answers(gold: Sequence[Sequence[str]], predicted: Sequence[str]) -> dict[str, Any]:
    """SQuAD 1.1's exact match and F1 of words, each against the closest of the right answers."""
    exact = overlap = 0.0
    for answers, answer in zip(gold, predicted, strict=True):
        wanted, found = list(map(answer_words, answers)), answer_words(answer)
        exact += found in wanted
        overlap += max(_word_f1(words, found) for words in wanted)
    return {"examples": len(gold), "exact_match": exact / len(gold), "f1": overlap / len(gold)}


def answer_words(answer: str) -> list[str]:
    return _ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def _word_f1(wanted: list[str], found: list[str]) -> float:
    shared = (Counter(wanted) & Counter(found)).total()
    return 2 * shared / (len(wanted) + len(found)) if shared else 0.0


def score_roles(
    gold: Sequence[Iterable[Span]], predicted: Sequence[Iterable[Span]], on_spans: bool
) -> dict[str, Any]:
    """Labelled precision, recall and F1 of each predicate's roles.

    Among spans, as in CoNLL-2005, `C-ARG1` is a further piece of the `ARG1` before it, and an
    argument is right only if all its pieces are.
    """

    def arguments(roles: Iterable[Span]) -> dict[Hashable, str]:
        found: list[tuple[str, list[tuple[int, int]]]] = []
        for start, end, label in sorted(roles):
            whole = label.removeprefix(_CONTINUED) if on_spans else label
            earlier = [pieces for other, pieces in found if other == whole and whole != label]
            if earlier:
                earlier[-1].append((start, end))
            else:
                found.append((whole, [(start, end)]))
        return {tuple(pieces): label for label, pieces in found}

    return score_extents(list(map(arguments, gold)), list(map(arguments, predicted)))


def score_clusters(gold: Sequence[Clusters], predicted: Sequence[Clusters]) -> dict[str, Any]:
    """MUC, B³ and CEAF-φ4 by scorch, and as `f1` the mean of their F1s.

    As in the CoNLL-2012 scorer, the documents' counts are pooled, not their scores.
    """
    from scorch import scores

    measures = {
        "muc": (scores.muc, lambda clusters: sum(len(one) - 1 for one in clusters)),
        "b_cubed": (scores.b_cubed, lambda clusters: sum(map(len, clusters))),
        "ceaf": (scores.ceaf_e, len),
    }
    groups = [one for pair in zip(gold, predicted, strict=True) for one in _touching(*pair)]
    found = {}
    for name, (measure, size) in measures.items():
        right, whole = [0.0, 0.0], [0, 0]
        for sides in groups:
            shares = measure(*sides)[:2] if all(sides) else (0, 0)
            for at, (share, side) in enumerate(zip(shares, sides, strict=True)):
                right[at] += float(share) * size(side)
                whole[at] += size(side)
        recall, precision = (part / max(total, 1) for part, total in zip(right, whole, strict=True))
        f1 = 2 * precision * recall / (precision + recall) if recall else 0.0
        found[name] = {"precision": precision, "recall": recall, "f1": f1}
    return {"f1": sum(one["f1"] for one in found.values()) / len(found), **found}


def _touching(gold: Clusters, predicted: Clusters) -> Iterator[list[list[set]]]:
    """Yields the groups of clusters that share mentions, each as its gold and its predicted ones.

    No measure counts across groups. scorch takes quadratic time, and fails if nothing is shared.
    """
    from scipy.cluster.hierarchy import DisjointSet

    sides = (gold, predicted)
    groups = DisjointSet((side, at) for side in (0, 1) for at in range(len(sides[side])))
    owners = {mention: at for at, cluster in enumerate(gold) for mention in cluster}
    for at, cluster in enumerate(predicted):
        for mention in owners.keys() & set(cluster):
            groups.merge((0, owners[mention]), (1, at))
    for group in map(sorted, groups.subsets()):
        yield [[set(sides[side][at]) for own, at in group if own == side] for side in (0, 1)]
