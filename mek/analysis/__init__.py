"""Why a combination of tables helps, and whether a gain is more than noise."""

from mek.analysis.ablations import complement, matched, randomized
from mek.analysis.overlap import coverage, neighbor_overlap
from mek.analysis.statistics import Difference, Summary, compare_scores

__all__ = [
    "Difference",
    "Summary",
    "compare_scores",
    "complement",
    "coverage",
    "matched",
    "neighbor_overlap",
    "randomized",
]
