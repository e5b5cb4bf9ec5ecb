"""Times CoNLL-2003 taggers with each kind of vectors, and ELMo and CoVe at their published sizes.

    python -m experiments.benchmarks.contextual_speed --spacy_python=PYTHON --torch_python=PYTHON

The timed taggers have had one epoch. The plot takes its scores from the records of whole runs of
the same models.
"""

import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import mek
from experiments import stand_ins
from experiments.benchmarks.common import record, run_peer
from experiments.benchmarks.models import model_folder
from experiments.benchmarks.speed_plot import DOCS, plot
from experiments.conll2003 import DATA_SET as CONLL
from experiments.contextual import EXPLOSION, GLOVE, QUICKER
from experiments.machine import peak_megabytes
from experiments.reports.contextual import static_f1, study_scores
from mek.contextual.cove_files import write_cove
from mek.contextual.elmo_files import ElmoOptions, write_elmo
from mek.runtime.folder import read_manifest
from mek.text import read_corpus
from mek.training.prepare.holdout import document_groups
from mek.vectors.alignment import Lookup

SPACY = flags.DEFINE_string("spacy_python", None, "A Python with en_core_web_lg.", required=True)
TORCH = flags.DEFINE_string("torch_python", None, "A Python with transformers.", required=True)
MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")

TITLES = {
    "one_table": "One table",
    "two_tables": "Two tables",
    "cove": "+ small CoVe",
    "elmo": "+ small ELMo",
    "bert": "+ BERT",
    "bert_8_bits": "+ BERT\nin 8 bits",
    "bert_8_blocks": "+ 8 of its blocks",
    "minilm": "+ MiniLM",
}
_MOST_PASSES, _ENOUGH_SECONDS = 5, 8
_EVERY_NTH_DOCUMENT, _EVERY_NTH_AT_FULL_SIZE = 4, 10


def tokens_a_second(folder: Path, documents: list[list[list[str]]]) -> int:
    """Each pass is the first of a newly loaded model, once its encoder has started."""
    context = bool(read_manifest(folder)["training"]["settings"]["context"])
    texts = [text for document in documents for text in [*[[]] * context, *document]]
    passes: list[float] = []
    while len(passes) < _MOST_PASSES and sum(passes) < _ENOUGH_SECONDS:
        model = mek.load(folder)
        model.predict(["qxzv"])
        started = time.perf_counter()
        model.predict(texts, context=context)
        passes.append(time.perf_counter() - started)
    return round(sum(map(len, texts)) / statistics.median(passes))


def peers(sentences: list[list[str]]) -> dict[str, int]:
    job, speeds = {"sentences": sentences, "alone": sentences[:1], "repeats": 3}, {}
    for name, python in (("bert", TORCH.value), ("spacy", SPACY.value)):
        seconds = run_peer(str(python), f"{name}_prediction.py", job)["seconds"]
        speeds[name] = round(sum(map(len, sentences)) / statistics.median(seconds))
    return speeds


def scores() -> dict[str, float]:
    contextual = study_scores("taggers", "transformer", "quicker").loc["CoNLL-2003"]
    found = [static_f1(GLOVE), static_f1(GLOVE, EXPLOSION)]
    found.extend(contextual[["+ CoVe", "+ ELMo", "+ BERT", *QUICKER]])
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


def run_encoder(source: str, bits: int, sentences: list[list[str]]) -> dict[str, Any]:
    started = time.perf_counter()
    encoder = mek.encoders.load(source).reduced(bits)
    encoder.encode([["qxzv"]])
    ready = time.perf_counter()
    encoder.encode(sentences)
    return {
        "seconds_to_start": round(ready - started, 1),
        "tokens_a_second": round(sum(map(len, sentences)) / (time.perf_counter() - ready)),
        "peak_megabytes": peak_megabytes(),
    }


def at_full_size(kind: str, sentences: list[list[str]]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        found: dict[str, Any] = {"weights": write_random(kind, Path(folder))}
        for bits in (32, 8):
            with multiprocessing.get_context("spawn").Pool(1) as new:
                found[f"{bits}_bits"] = new.apply(
                    run_encoder, (f"{kind}:{folder}", bits, sentences)
                )
        return found


def draw(results: dict[str, Any]) -> None:
    points = {TITLES[name]: point for name, point in results["taggers"].items()}
    plot(points, DOCS / "contextual.png")


def main(_: list[str]) -> None:
    test, f1 = read_corpus(CONLL.file("test")), scores()
    folders = {name: model_folder(name, MODELS.value) for name in TITLES}
    sentences = [one.tokens or [] for one in test.examples]
    groups = document_groups(test)[::_EVERY_NTH_DOCUMENT]
    documents = [[sentences[at] for at in group] for group in groups]
    results = {
        "taggers": {
            name: {"tokens_a_second": tokens_a_second(folder, documents), "f1": f1[name]}
            for name, folder in folders.items()
        },
        "peers": peers([sentence for document in documents for sentence in document]),
        "full_size": {
            kind: at_full_size(kind, sentences[::_EVERY_NTH_AT_FULL_SIZE])
            for kind in ("elmo", "cove")
        },
    }
    record("contextual_speed", results)
    draw(results)


if __name__ == "__main__":
    app.run(main)
