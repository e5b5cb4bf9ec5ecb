"""Measures, without training, what might predict the gain from a pair of tables.

    python -m experiments.pairs

For each task it takes every measure of each pair's diversity, and runs `select`. notebooks/
diversity.ipynb sets these against trained models, and has the sweep that makes those.
"""

import itertools
import json
import time
from typing import Any

import mek.analysis
import mek.vectors
from experiments.catalog import DATA_SETS
from experiments.files import write_whole
from experiments.stand_ins import CRAWL, EXPLOSION, GLOVE
from experiments.sweeps.embeddings import short_name
from experiments.sweeps.records import RESULTS
from mek.analysis.measures import MEASURES
from mek.tasks.settings import DEFAULT_TABLES
from mek.text import Tokenizer, read_corpus

TASKS = ("twpos", "wnut17", "sst2_sentences", "snips_intent")
TABLES = [*map(str, (GLOVE, EXPLOSION, CRAWL)), *DEFAULT_TABLES]
RECORDS = RESULTS / "pairs"
EVIDENCE = RECORDS / "evidence.json"


def measure(data: str) -> dict[str, Any]:
    started = time.process_time()
    corpus = read_corpus(DATA_SETS[data].file("train"), DATA_SETS[data].task)
    selection = mek.analysis.select_embeddings(TABLES, corpus, max_tables=2)
    seconds = time.process_time() - started

    split = Tokenizer().split
    tokens = [word for one in corpus.examples for word in one.tokens or split(one.text or "")]
    pairs = [
        {"tables": [first.name, second.name]}
        | {name: mek.analysis.diversity(first, second, tokens, measure=name) for name in MEASURES}
        for first, second in itertools.permutations(map(mek.vectors.load, TABLES), 2)
    ]
    return {
        "chosen": list(map(short_name, selection["embeddings"])),
        "cpu_seconds": round(seconds, 1),
        "combinations": selection["combinations"],
        "pairs": pairs,
    }


if __name__ == "__main__":
    evidence = {"format_version": 1, "tasks": {data: measure(data) for data in TASKS}}
    write_whole(EVIDENCE, json.dumps(evidence, indent=1) + "\n")
