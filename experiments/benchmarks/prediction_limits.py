"""Measures `mek predict`'s memory on long lines, and what `n_best=5` costs in time.

    python -m experiments.benchmarks.prediction_limits

The tagger with 199 types is trained for one epoch, on CoNLL-2003 with each name's type drawn from
its spelling. It needs Linux, to read memory.
"""

import json
import statistics
import tempfile
import time
import zlib
from pathlib import Path

from absl import app, flags

import mek
from experiments.benchmarks.common import FULL_SIZE, record
from experiments.benchmarks.memory import peaks_of_predict, reviews
from experiments.benchmarks.models import model_folder
from experiments.conll2003 import DATA_SET as CONLL
from mek.runtime.model import Model
from mek.text import read_corpus, spans_from_tags
from mek.text.schemes import Span, tags_from_spans

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
LINES, LINE_BYTES = 2000, 20_000
TYPES = 199
SENTENCES_TIMED = 500
REPEATS = 5


def write_long_lines(path: Path) -> None:
    text = " ".join(" ".join(reviews()).split())
    with path.open("w", encoding="utf-8") as file:
        for line in range(LINES):
            start = line * LINE_BYTES % (len(text) - LINE_BYTES)
            file.write(text[start : start + LINE_BYTES] + "\n")


def with_many_types(scratch: Path) -> Model:
    if (folder := Path(MODELS.value, "many_types")).exists():
        return mek.load(folder)
    with (data := scratch / "many_types.jsonl").open("w", encoding="utf-8") as file:
        for one in read_corpus(CONLL.file("dev")).examples:
            tokens = one.tokens or []
            spans = [
                Span(start, end, f"T{zlib.crc32(tokens[start].encode()) % TYPES}")
                for start, end, _ in spans_from_tags(one.tags or [], "iob1")
            ]
            row = {"tokens": tokens, "tags": tags_from_spans(spans, len(tokens), "bio")}
            file.write(json.dumps(row) + "\n")
    return mek.train("tagger", data, out=folder, epochs=1, holdout=0, **FULL_SIZE)


def time_n_best(model: Model) -> dict[str, float]:
    sentences = [one.tokens for one in read_corpus(CONLL.file("test")).examples[:SENTENCES_TIMED]]
    seconds: dict[int | None, list[float]] = {None: [], 5: []}
    for n_best in [*seconds] * REPEATS:
        started = time.perf_counter()
        model.predict(sentences, n_best=n_best)
        seconds[n_best].append(time.perf_counter() - started)
    best, five = map(statistics.median, seconds.values())
    times = {"best_path_seconds": round(best, 3), "n_best_seconds": round(five, 3)}
    return {"types": len(model.labels), **times, "ratio": round(five / best, 2)}


def main(_: list[str]) -> None:
    folders = {name: model_folder(name, MODELS.value) for name in ("full_size", "classifier")}
    with tempfile.TemporaryDirectory() as scratch:
        write_long_lines(lines := Path(scratch, "lines.txt"))
        memory = {
            name: peaks_of_predict(folder, f"--input={lines}") for name, folder in folders.items()
        }
        taggers = [mek.load(folders["full_size"]), with_many_types(Path(scratch))]
    record("prediction_limits", {"memory": memory, "n_best": list(map(time_n_best, taggers))})


if __name__ == "__main__":
    app.run(main)
