"""Scores one tagger on CoNLL-2003 with its contextual encoder in 32 bits, and then in 8.

    python -m experiments.benchmarks.encoder_bits [--source=elmo:PATH]

The tagger learns a sample in 32 bits. Both scores come from its weights, so the seed is no factor.
"""

from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import record
from experiments.benchmarks.defaults.sets import Row, inputs_of, score
from experiments.benchmarks.models import rows_of
from experiments.contextual import BERT, GLOVE
from mek.loading import open_model
from mek.runtime.model import Model

SOURCE = flags.DEFINE_string("source", BERT, "The contextual source.")

SENTENCES = 1500


def tags_in(bits: int, model: Model, rows: list[Row]) -> list[list[str]]:
    reduced = open_model(model.folder, lambda encoder, _: encoder.reduced(bits))
    return [[token.tag for token in one.tokens] for one in reduced.predict(inputs_of(rows))]


def main(_: list[str]) -> None:
    splits = rows_of("conll2003")
    settings: dict[str, Any] = {"encoder_bits": 32, "holdout": 0, "epochs": 8, "seed": 1}
    sample, sources = splits["train"][:SENTENCES], [GLOVE, SOURCE.value]
    model = mek.train("tagger", sample, embeddings=sources, **settings)
    results: dict[str, Any] = {"sentences": SENTENCES}
    for split in ("dev", "test"):
        fine, coarse = (tags_in(bits, model, splits[split]) for bits in (32, 8))
        results[split] = {
            "32_bits": round(100 * score(splits[split], fine), 2),
            "8_bits": round(100 * score(splits[split], coarse), 2),
            "sentences_changed": sum(map(list.__ne__, fine, coarse)),
        }
    record(f"encoder_bits_{SOURCE.value.partition(':')[0]}", results)


if __name__ == "__main__":
    app.run(main)
