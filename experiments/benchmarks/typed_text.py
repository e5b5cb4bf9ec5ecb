"""Scores the full-size CoNLL-2003 tagger on text as written, in small letters and in capitals.

    python -m experiments.benchmarks.typed_text

Beside it is the same recipe with no copies in other cases. Models that are there are kept, so a
stopped run carries on.
"""

import dataclasses
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import FULL_SIZE, record
from experiments.conll2003 import DATA_SET as CONLL
from mek.runtime.model import Model
from mek.text.corpus import Corpus, read_corpus

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
SEEDS = (1, 2, 3)
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "no_copies": {"lower_copies": 0, "upper_copies": 0},
}
CASES: dict[str, Callable[[str], str]] = {"written": str, "lower": str.lower, "upper": str.upper}
TEXTS = [
    "maria lopez flew to new york on monday.",
    "MARIA LOPEZ FLEW TO NEW YORK ON MONDAY.",
    "It doesn\u2019t matter to Peter\u2019s team.",
    "She lives in&nbsp;Rome",
    "She lives in \u200eRome\u200e.",
    "She lives in \uff32\uff4f\uff4d\uff45.",
    "We visited France\n\nGermany was next.",
]


def trained(recipe: str, seed: int) -> Model:
    if (folder := Path(MODELS.value, f"conll-{recipe}-{seed}")).exists():
        return mek.load(folder)
    train, dev = CONLL.file("train"), CONLL.file("dev")
    return mek.train("tagger", train, dev=dev, out=folder, seed=seed, **FULL_SIZE | RECIPES[recipe])


def f1(model: Model, corpus: Corpus, recase: Callable[[str], str]) -> float:
    examples = [
        dataclasses.replace(one, tokens=list(map(recase, one.tokens or ())))
        for one in corpus.examples
    ]
    return round(100 * model.evaluate(dataclasses.replace(corpus, examples=examples))["f1"], 2)


def main(_: list[str]) -> None:
    results: dict[str, Any] = {"seeds": SEEDS}
    for recipe in RECIPES:
        models = [trained(recipe, seed) for seed in SEEDS]
        results[recipe] = {}
        for split in ("dev", "test"):
            corpus = read_corpus(CONLL.file(split))
            for case, recase in CASES.items():
                scores = [f1(model, corpus, recase) for model in models]
                mean = round(statistics.mean(scores), 2)
                results[recipe][f"{split}, {case}"] = {"mean": mean, "f1": scores}
        results[recipe]["entities"] = {
            text: [
                ", ".join(f"{one.text} {one.label}" for one in model.predict([text])[0].entities)
                for model in models
            ]
            for text in TEXTS
        }
    record("typed_text", results)


if __name__ == "__main__":
    app.run(main)
