"""Finds one factor for all levels, which makes the entities' summed confidences true.

A factor for each level would count an entity at the wrong level as a mistake. It would then be too
small, and push right entities below the least chance that is given.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mek.confidence.temperature import binary_loss, fit_scale
from mek.runtime.chain import Posterior
from mek.runtime.tag_set import TagSet
from mek.tasks.spans.decoding import choose_entities, summed_chances
from mek.tasks.tagger.calibration import scaled_posterior, usable_examples
from mek.text.corpus import Example
from mek.text.schemes import spans_from_tags

_SUREST = 0.999  # a sum may reach 1, and one such mistake must not outweigh all else


def shared_scale(
    tags: TagSet,
    chains: Mapping[str, Mapping[str, np.ndarray]],
    examples: Sequence[Example],
    gold: Sequence[list[str]],
    emissions: Sequence[Mapping[str, np.ndarray]],
) -> float:
    """`chains`, and each example's padded `emissions`, are by level, from the outermost."""
    usable, edges = usable_examples(tags, examples, gold)
    if not usable:
        return 1.0
    scores = {
        name: np.concatenate([emissions[at][name][: len(gold[at])] for at in usable], dtype="f4")
        for name in chains
    }
    wanted = {
        (first + start, first + end, label)
        for at, first in zip(usable, edges.tolist(), strict=False)
        for start, end, label in (*spans_from_tags(gold[at], tags.scheme), *examples[at].inner)
    }

    def levels(scale: float) -> list[Posterior]:
        return [scaled_posterior(chains[name], scores[name], edges, scale) for name in chains]

    found, _ = choose_entities(tags, levels(1.0))
    are_right = np.array([span in wanted for span in found], bool)

    def loss(scale: float) -> float:
        totals, _ = summed_chances(tags, levels(scale))
        return binary_loss(np.minimum([totals[span] for span in found], _SUREST), are_right)

    return fit_scale(loss)
