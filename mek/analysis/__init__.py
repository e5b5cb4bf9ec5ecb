"""Which tables to combine, why that helps, and whether a gain is more than noise."""

from mek.analysis.ablations import complement, matched, randomized
from mek.analysis.in_context import mix_weights, neighbours_in_context, probe_senses, probe_tags
from mek.analysis.measures import diversity
from mek.analysis.overlap import coverage, neighbor_overlap
from mek.analysis.selection import select_embeddings
from mek.analysis.statistics import Difference, Summary, compare_scores

__all__ = [
    "mix_weights",
    "neighbours_in_context",
    "probe_senses",
    "probe_tags",
    "Difference",
    "Summary",
    "compare_scores",
    "complement",
    "coverage",
    "diversity",
    "matched",
    "neighbor_overlap",
    "randomized",
    "select_embeddings",
]
