"""Probes each layer of the small ELMo, the small CoVe and BERT, and finds the neighbours of "play".

    python -m experiments.probes

It needs `ud-ewt` and `wic` in the data folder. notebooks/contextual.ipynb shows the results.
"""

import dataclasses
import json
from typing import Any

import mek
from experiments.contextual import BERT, COVE, ELMO, GLOVE, RECORDS
from experiments.data_set import default_data_dir
from experiments.files import write_whole
from mek.analysis.in_context import Pair
from mek.text import read_corpus
from mek.text.corpus import Corpus

EVIDENCE = RECORDS / "probes.json"

_EVERY_NTH_SENTENCE = 6  # of the training text, or BERT would take a quarter of an hour
_QUERIES = [
    "The shortstop made a fine play to end the inning .",
    "The actors rehearsed a new play for the festival .",
    "The children like to play in the garden .",
]
_SENTENCES = [
    "The quarterback called a running play on third down .",
    "That play by the goalkeeper saved the match .",
    "She wrote a short play about her father .",
    "The play opened at the old theatre last night .",
    "Dogs often play with each other in the park .",
    "We could play outside after lunch .",
]


def read_wic(split: str) -> list[Pair]:
    rows, answers = (
        (default_data_dir() / "wic" / f"{split}.{part}.txt").read_text("utf-8").splitlines()
        for part in ("data", "gold")
    )
    pairs: list[Pair] = []
    for row, answer in zip(rows, answers, strict=True):
        _, _, places, *texts = row.split("\t")
        first, second = zip(map(str.split, texts), map(int, places.split("-")), strict=True)
        pairs.append((first, second, answer == "T"))
    return pairs


def read_ewt(split: str) -> Corpus:
    return read_corpus(next(default_data_dir().glob(f"ud-ewt/*-{split}.conllu*")))


def probe(source: str) -> dict[str, Any]:
    encoder, train = mek.encoders.load(source), read_ewt("train")
    sample = dataclasses.replace(train, examples=train.examples[::_EVERY_NTH_SENTENCE])
    nearest, sentences = {}, list(map(str.split, _SENTENCES))
    for query in _QUERIES:
        use = query.split(), query.split().index("play")
        (found,) = mek.analysis.neighbors_in_context(encoder, use, sentences, count=1)
        nearest[query] = found | {"sentence": " ".join(found["sentence"])}
    return {
        "name": encoder.name,
        "tags": mek.analysis.probe_tags(encoder, sample, read_ewt("test")),
        "senses": mek.analysis.probe_senses(encoder, read_wic("dev"), read_wic("test")),
        "nearest": nearest,
    }


if __name__ == "__main__":
    evidence = {
        "format_version": 1,
        "static": mek.analysis.neighbors(mek.vectors.load(GLOVE), "play", 8),
        "encoders": [probe(source) for source in (ELMO, COVE, BERT)],
    }
    write_whole(EVIDENCE, json.dumps(evidence, indent=1) + "\n")
