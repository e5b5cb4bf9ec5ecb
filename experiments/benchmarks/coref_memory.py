"""Measures `mek predict`'s memory and time on a chapter and on a book, each as one text.

    python -m experiments.benchmarks.coref_memory

The book is LitBank's hundred excerpts, end to end. The model has the usual sizes, but is trained
only briefly. It needs Linux, to read memory.
"""

import tempfile
import time
from pathlib import Path

from absl import app

import mek
from experiments.benchmarks.common import record
from experiments.benchmarks.memory import peaks_of_predict
from experiments.catalog import DATA_SETS
from experiments.stand_ins import GLOVE
from mek.text import read_corpus


def main(_: list[str]) -> None:
    files = DATA_SETS["coref"].files()
    documents = [one for path in files.values() for one in read_corpus(path, "coref").examples]
    words = [word for one in documents for word in one.tokens or ()]
    model = mek.train("coref", files["dev"], embeddings=[GLOVE], epochs=2, holdout=0, seed=1)
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        for count in (len(words) // 10, len(words)):
            (book := Path(scratch, "book.txt")).write_text(" ".join(words[:count]), "utf-8")
            started = time.perf_counter()
            peak = peaks_of_predict(model.folder, f"--input={book}")["peak_megabytes"]
            seconds = round(time.perf_counter() - started)
            runs.append({"tokens": count, "peak_megabytes": peak, "seconds": seconds})
    record("coref_memory", {"runs": runs})


if __name__ == "__main__":
    app.run(main)
