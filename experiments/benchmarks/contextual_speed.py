"""Times CoNLL-2003 taggers with each kind of vectors, and ELMo and CoVe at their published sizes.

    python -m experiments.benchmarks.contextual_speed [MODELS]

The timed taggers have had one epoch, and are kept in the folder MODELS. The plot takes its scores
from the records of whole runs of the same models.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import mek
from experiments import stand_ins
from experiments.benchmarks.common import record
from experiments.benchmarks.models import model_folder
from experiments.benchmarks.speed_plot import DOCS, plot
from experiments.conll2003 import DATA_SET as CONLL
from experiments.contextual import EXPLOSION, GLOVE
from experiments.machine import peak_megabytes
from experiments.reports.contextual import static_f1, study_scores
from mek.contextual.cove_files import write_cove
from mek.contextual.elmo_files import ElmoOptions, write_elmo
from mek.text import read_corpus
from mek.text.corpus import Corpus
from mek.vectors.alignment import Lookup

TITLES = {
    "one_table": "One table",
    "two_tables": "Two tables",
    "cove": "One table\n+ small CoVe",
    "elmo": "One table\n+ small ELMo",
    "bert": "Two tables\n+ BERT",
}
_MOST_PASSES, _ENOUGH_SECONDS = 5, 15
_EVERY_NTH_AT_FULL_SIZE = 5


def tokens_a_second(folder: Path, test: Corpus, context: bool) -> int:
    """Each pass is the first of a newly loaded model, once its encoder has started."""
    texts: list[list[str]] = []
    for example in test.examples:
        texts += [[]] * (context and example.opens_document) + [example.tokens or []]
    passes: list[float] = []
    while len(passes) < _MOST_PASSES and sum(passes) < _ENOUGH_SECONDS:
        model = mek.load(folder)
        model.predict(["qxzv"])
        started = time.perf_counter()
        model.predict(texts, context=context)
        passes.append(time.perf_counter() - started)
    return round(sum(map(len, texts)) / statistics.median(passes))


def scores() -> dict[str, float]:
    contextual = study_scores("taggers", "transformer").loc["CoNLL-2003"]
    found = [static_f1(GLOVE), static_f1(GLOVE, EXPLOSION)]
    found.extend(contextual[["+ CoVe", "+ ELMo", "+ BERT"]])
    return {name: round(f1, 2) for name, f1 in zip(TITLES, found, strict=True)}


def write_random(kind: str, folder: Path) -> int:
    """Writes an encoder of the published size, and returns its number of weights."""
    if kind == "elmo":
        random = np.random.default_rng(0)
        shapes = ElmoOptions().shapes().items()
        tensors = {name: 0.02 * random.standard_normal(size, np.float32) for name, size in shapes}
        write_elmo(folder, ElmoOptions(), tensors)
    else:
        layer = mek.layers.CoVe()
        layer.build((None, None, 300))
        write_cove(folder, tensors := layer.tensors(), Lookup(mek.vectors.load(stand_ins.CRAWL)))
    return sum(tensor.size for tensor in tensors.values())


def run_encoder(source: str, sentences: list[list[str]]) -> dict[str, Any]:
    started = time.perf_counter()
    encoder = mek.encoders.load(source)
    encoder.encode([["qxzv"]])
    ready = time.perf_counter()
    encoder.encode(sentences)
    return {
        "seconds_to_start": round(ready - started, 1),
        "tokens_a_second": round(sum(map(len, sentences)) / (time.perf_counter() - ready)),
        "peak_megabytes": peak_megabytes(),
    }


def at_full_size(kind: str, sentences: list[list[str]]) -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1) as new,
    ):
        weights = write_random(kind, Path(folder))
        return {"weights": weights} | new.apply(run_encoder, (f"{kind}:{folder}", sentences))


def draw(results: dict[str, Any]) -> None:
    points = {TITLES[name]: point for name, point in results["taggers"].items()}
    plot(points, DOCS / "contextual.png")


def main(models: str = "runs/benchmarks") -> None:
    test, f1 = read_corpus(CONLL.file("test")), scores()
    folders = {name: model_folder(name, models) for name in TITLES}
    sample = [one.tokens or [] for one in test.examples[::_EVERY_NTH_AT_FULL_SIZE]]
    results = {
        "taggers": {
            name: {"tokens_a_second": tokens_a_second(folder, test, name == "bert"), "f1": f1[name]}
            for name, folder in folders.items()
        },
        "full_size": {kind: at_full_size(kind, sample) for kind in ("elmo", "cove")},
    }
    record("contextual_speed", results)
    draw(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
