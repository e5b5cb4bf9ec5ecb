"""Which tables to combine, why that helps, and whether a gain is more than noise."""

from mek.analysis.ablations import complement, matched, randomized
from mek.analysis.in_context import (
    mix_weights,
    neighbors,
    neighbors_in_context,
    probe_senses,
    probe_tags,
)
from mek.analysis.measures import diversity
from mek.analysis.overlap import coverage, neighbor_overlap
from mek.analysis.selection import select_embeddings
from mek.analysis.statistics import Difference, Summary, compare_scores

__all__ = [
    "Difference",
    "Summary",
    "compare_scores",
    "complement",
    "coverage",
    "diversity",
    "matched",
    "mix_weights",
    "neighbor_overlap",
    "neighbors",
    "neighbors_in_context",
    "probe_senses",
    "probe_tags",
    "randomized",
    "select_embeddings",
]
