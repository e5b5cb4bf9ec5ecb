"""Scores the same models on dev data with the LSTM's recurrence in 8 bits and in 16.

    python -m experiments.benchmarks.lstm_bits

It needs an x86-64 processor with AVX2. The SSE2 kernels, which have no 8 bits, give the 16.
"""

import os
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from absl import app, flags

import mek
from experiments.benchmarks.common import record
from experiments.benchmarks.defaults.sets import Row, inputs_of, score
from experiments.benchmarks.models import model_folder, rows_of

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")

_OF_CONLL = ("default", "one_table", "three_tables")
_SETS = ("conll2003_500", "ncbi_disease_400", "wnut17", "mit_restaurant")
_CLASSIFIERS = ("banking77_10", "sst2_500", "agnews_1000", "imdb_1000")


def answers(folder: Path, rows: list[Row], kernels: str) -> tuple[float, np.ndarray, np.ndarray]:
    """Returns the score, and each tag or class with its confidence."""
    with mock.patch.dict(os.environ, MEK_KERNELS=kernels):
        results = mek.load(folder).predict(inputs_of(rows))
    if "tags" in rows[0]:
        predicted = [[token.tag for token in one.tokens] for one in results]
        parts = [token for one in results for token in one.tokens]
    else:
        predicted, parts = [one.label for one in results], results
    labels = np.array([one.get("tag") or one.label for one in parts])
    return 100 * score(rows, predicted), labels, np.array([one.confidence for one in parts])


def compare(name: str) -> dict[str, Any]:
    folder = model_folder(name, MODELS.value)
    rows = rows_of("conll2003" if name in _OF_CONLL else name)["dev"]
    coarse, fine = (answers(folder, rows, kernels) for kernels in ("avx2", "sse2"))
    agree = coarse[1] == fine[1]
    return {
        "8_bits": round(coarse[0], 3),
        "16_bits": round(fine[0], 3),
        "answers": len(agree),
        "answers_changed": int((~agree).sum()),
        "largest_change_of_confidence": round(np.abs(coarse[2] - fine[2])[agree].max(), 4),
    }


def main(_: list[str]) -> None:
    record("lstm_bits", {name: compare(name) for name in (*_OF_CONLL, *_SETS, *_CLASSIFIERS)})


if __name__ == "__main__":
    app.run(main)
