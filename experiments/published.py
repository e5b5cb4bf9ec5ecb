"""The figures of Lester et al. (2020), "Multiple Word Embeddings for Increased Diversity of
Representation" (arXiv:2009.14394). Scores are percentages, over ten runs."""

import math
from typing import NamedTuple

from mek.analysis import Summary

RUNS = 10

G6B, G27B, G42B, G840B = "glove-6b-100", "glove-27b-200", "glove-42b-300", "glove-840b-300"
SENNA, NEWS, TWEETS = "senna-50", "googlenews-300", "w2v-30m-150"


class Row(NamedTuple):
    embeddings: tuple[str, ...]
    mean: float
    std: float  # NaN where the printed one is impossible
    parameters: int = 0
    min: float = math.nan
    max: float = math.nan

    @property
    def summary(self) -> Summary:
        return Summary(self.mean, self.std, RUNS)


# With Table 6's parameter counts. The paper prints a std of 9.15 for OntoNotes' first row, whose
# runs lie within 0.5, and repeats SST-2's spread in AG News' first.
TABLE_1 = {
    "conll2003": [
        Row((G6B,), 91.12, 0.21, 3_234_440, 90.62, 91.37),
        Row((SENNA,), 90.48, 0.27, 1_810_690, 90.02, 90.81),
        Row((G6B, SENNA), 91.61, 0.25, 4_658_190, 91.15, 92.00),
    ],
    "wnut17": [
        Row((G27B,), 39.20, 0.71, 3_849_632, 37.98, 40.33),
        Row((G27B, TWEETS), 39.52, 0.83, 6_499_532, 38.09, 40.39),
        Row((G27B, G840B, TWEETS), 40.33, 1.13, 12_090_032, 38.38, 41.99),
    ],
    "ontonotes": [
        Row((G6B,), 87.02, math.nan, 5_569_382, 86.75, 87.24),
        Row((G6B, SENNA), 87.41, 0.16, 7_673_632, 87.14, 87.74),
    ],
    "snips_slots": [
        Row((G6B,), 95.84, 0.29, 1_819_466, 95.39, 96.21),
        Row((NEWS,), 95.28, 0.41, 4_567_066, 94.51, 95.81),
        Row((G6B, NEWS), 96.04, 0.28, 5_940_866, 95.39, 96.35),
    ],
    "twpos": [
        Row((TWEETS,), 89.21, 0.28, 1_241_332, 88.72, 89.74),
        Row((G27B,), 89.63, 0.19, 1_788_982, 89.35, 89.92),
        Row((G27B, TWEETS), 90.35, 0.20, 2_908_132, 89.99, 90.60),
        Row((G27B, G840B, TWEETS), 90.75, 0.14, 5_408_332, 90.53, 91.02),
    ],
    "sst2": [
        Row((G840B,), 88.39, 0.45, 6_456_702, 87.42, 89.07),
        Row((NEWS,), 87.58, 0.54, 6_456_702, 86.16, 88.19),
        Row((G840B, NEWS), 88.57, 0.44, 12_109_002, 87.59, 89.24),
    ],
    "agnews": [
        Row((G840B,), 92.53, math.nan, 20_842_604),
        Row((NEWS,), 92.20, 0.18, 20_842_604, 91.80, 92.40),
        Row((G840B, NEWS), 92.60, 0.20, 41_522_804, 92.30, 92.86),
    ],
    "snips_intent": [
        Row((G840B,), 97.47, 0.33, 4_003_807, 97.01, 97.86),
        Row((NEWS,), 97.40, 0.27, 4_003_807, 97.00, 97.86),
        Row((NEWS, G840B), 97.63, 0.52, 8_005_207, 97.00, 98.29),
    ],
}

# Relative gains, as in Table 3, on private data.
TABLE_2 = {
    "general entities": 0.51,
    "automotive slots": 0.14,
    "cyber security slots": 0.06,
    "customer service slots": 0.34,
    "automotive intents": 0.52,
    "cyber security intents": 0.03,
    "customer service intents": 0.16,
}

# The best combination's gain over the best single set, as a percentage of the latter.
TABLE_3 = {
    "conll2003": 0.54,
    "wnut17": 2.88,
    "ontonotes": 0.45,
    "snips_slots": 0.21,
    "twpos": 1.25,
    "sst2": 0.20,
    "agnews": 0.08,
    "snips_intent": 0.16,
}

TABLE_4 = {
    "conll2003": [
        Row((G6B,), 91.12, 0.21, max=91.37),
        Row((G6B, f"random:{SENNA}"), 90.77, 0.17, max=91.11),
        Row((G6B, f"complement:{SENNA}"), 90.73, 0.29, max=91.19),
        Row((G6B, f"matched:{SENNA}"), 91.47, 0.18, max=91.78),
        Row((G6B, SENNA), 91.61, 0.25, max=92.00),
    ],
    "sst2": [
        Row((NEWS,), 87.58, 0.54, max=88.19),
        Row((NEWS, f"random:{G840B}"), 87.62, 0.22, max=88.64),
        Row((NEWS, f"complement:{G840B}"), 87.72, 0.23, max=88.02),
        Row((NEWS, f"matched:{G840B}"), 88.53, 0.55, max=89.45),
        Row((NEWS, G840B), 88.57, 0.44, max=89.24),
    ],
}


class Partner(NamedTuple):
    """A set beside GloVe 6B on CoNLL-2003. Each pair of figures is for train, then dev."""

    overlap: tuple[float, float]
    coverage: tuple[float, float]
    row: Row


TABLE_5 = {
    SENNA: Partner((18.9, 20.8), (74.3, 80.3), Row((G6B, SENNA), 91.610, 0.247)),
    G27B: Partner((24.9, 27.2), (68.1, 76.1), Row((G6B, G27B), 91.098, 0.135)),
    G840B: Partner((41.7, 40.6), (83.2, 88.5), Row((G6B, G840B), 91.011, 0.228)),
    G42B: Partner((45.5, 45.3), (90.4, 93.8), Row((G6B, G42B), 91.163, 0.146)),
    NEWS: Partner((25.2, 26.8), (55.9, 65.1), Row((G6B, NEWS), 90.948, 0.180)),
}


class Sizes(NamedTuple):
    """Solved from Table 6. Rows include 4 special words, and characters 5."""

    rows: int
    labels: int
    characters: int = 0
    web_rows: int = 0  # for w2v-30M, which keeps case


SIZES = {
    "conll2003": Sizes(26_875, 4, 91),
    "wnut17": Sizes(17_835, 6, 201, 16_866),
    "ontonotes": Sizes(40_485, 18, 119),
    "snips_slots": Sizes(12_138, 39, 94),
    "twpos": Sizes(7_534, 25, 186, 6_661),
    "sst2": Sizes(17_241, 2),
    "agnews": Sizes(68_134, 4),
    "snips_intent": Sizes(12_138, 7),
}
# The paper's Snips tagger has only the IOBES tags that occur; mek has all four of each slot.
SNIPS_TAGS = 124

_SNIPS = {"train": (13_084, 117_700), "dev": (700, 6_384), "test": (700, 6_354)}
# Examples and tokens.
TABLE_7 = {
    "conll2003": {"train": (14_987, 204_567), "dev": (3_466, 51_578), "test": (3_674, 46_666)},
    "wnut17": {"train": (3_394, 62_730), "dev": (1_009, 15_733), "test": (1_287, 23_394)},
    "ontonotes": {"train": (59_924, 1_088_503), "dev": (8_528, 147_724), "test": (8_262, 152_728)},
    "snips_slots": _SNIPS,
    "twpos": {"train": (1_000, 14_619), "dev": (327, 4_823), "test": (500, 7_152)},
    "sst2": {"train": (76_961, 717_127), "dev": (872, 17_046), "test": (1_821, 35_023)},
    "agnews": {"train": (110_000, 4_806_909), "dev": (10_000, 433_659), "test": (7_600, 329_617)},
    "snips_intent": _SNIPS,
}
