"""Scores mek with no flags, and spaCy's spancat, on nested entities and on other languages.

    python -m experiments.benchmarks.corpora.scores --spacy_python=.venv-spacy/bin/python

A run that has a record is not made again, nor a spancat model that is kept. It prints the
means of all records. spaCy needs `en_core_web_lg` and `de_core_news_lg`, for their vectors.
"""

import itertools
import json
import random
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from absl import app, flags

import mek
from experiments.benchmarks.common import RESULTS, run_peer
from experiments.benchmarks.corpora.sets import file_of, rows_of
from experiments.benchmarks.defaults.sets import write_rows
from experiments.files import write_whole
from mek.runtime.model import Model
from mek.tasks.spans.scores import score_spans
from mek.tasks.tagger.entities import Compared
from mek.text import read_corpus, score_tags
from mek.text.parsing.nesting import entities_of
from mek.text.schemes import Span

FORMAT_VERSION = 1
_RUNS = [
    *(f"{name}-{system}" for name in ("litbank", "germeval") for system in ("spans", "spancat")),
    *("conll2003-spans", "conll2003-tagger", "resume-tagger"),
]
_THRESHOLDS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6)
_LANGUAGES = {
    "litbank": {"language": "en", "vectors": "en_core_web_lg"},
    "germeval": {"language": "de", "vectors": "de_core_news_lg"},
}

RUNS = flags.DEFINE_list("runs", _RUNS, "Each is DATA-TASK, or DATA-spancat.")
SEEDS = flags.DEFINE_list("seeds", ["1", "2", "3"], "The seeds.")
SHOWN = flags.DEFINE_enum("show", "test", ["dev", "test"], "The scores to show. Tune on dev.")
RECORDS = flags.DEFINE_string("results", str(RESULTS / "corpora"), "Holds the records.")
MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
SPACY = flags.DEFINE_string("spacy_python", "python", "A Python with spaCy and its vectors.")


def folder_of(name: str, system: str, seed: int) -> Path:
    return Path(MODELS.value, f"{name}-{system}-{seed}").absolute()


def kept_model(name: str, system: str, seed: int) -> Path:
    """Trains it if need be: a run that has a record may have been made on another machine."""
    if not (folder := folder_of(name, system, seed)).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        measure(name, system, seed)
    return folder


def headline(scores: dict[str, Any]) -> dict[str, float]:
    apart = {name: scores[name]["f1"] for name in ("outer", "inner") if name in scores}
    return {name: scores[name] for name in ("f1", "precision", "recall")} | apart


def score_mek(model: Model, name: str, split: str) -> dict[str, float]:
    """`first_level` counts an inner entity as a mistake, as GermEval's outer score does."""
    corpus = read_corpus(path := file_of(name, split), "spans")
    results = model.predict([one.tokens for one in corpus.examples])
    tags = [[token["tag"] for token in result["tokens"]] for result in results]
    gold = [one.tags or [] for one in corpus.examples]
    scores = {"first_level": score_tags(gold, tags, str(corpus.scheme))["f1"]}
    if name == "resume":
        raw = model.predict(["".join(one.tokens or ()) for one in corpus.examples])
        agree = [
            one["entities"] == other["entities"] for one, other in zip(results, raw, strict=True)
        ]
        scores["same_from_raw_text"] = sum(agree) / len(agree)
    return headline(model.evaluate(path)) | scores


def measure_mek(name: str, task: str, seed: int) -> dict[str, Any]:
    started, folder = time.process_time(), folder_of(name, task, seed)
    model = mek.train(task, file_of(name, "train"), out=folder, seed=seed)
    return {
        "cpu_seconds": round(time.process_time() - started),
        "megabytes": round(sum(one.stat().st_size for one in folder.rglob("*")) / 1e6),
        **{split: score_mek(model, name, split) for split in ("dev", "test")},
    }


def measure_spancat(name: str, seed: int) -> dict[str, Any]:
    """Its threshold is the best on the dev data, since its default of 0.5 favours precision."""
    job = {"seed": seed, "out": str(folder := folder_of(name, "spancat", seed))} | _LANGUAGES[name]
    if not (folder / "config.cfg").exists():
        rows = rows_of(name, "train")
        with tempfile.TemporaryDirectory() as scratch:
            path = write_rows(
                Path(scratch, "train.jsonl"), random.Random(seed).sample(rows, len(rows))
            )
            run_peer(
                SPACY.value,
                "spacy_spancat.py",
                job | {"train": str(path), "scratch": scratch},
                "train",
            )
    scores: dict[str, dict[float, dict[str, float]]] = {"dev": {}, "test": {}}
    for split, by_threshold in scores.items():
        examples = read_corpus(file_of(name, split), "spans").examples
        job["inputs"] = [one.tokens for one in examples]
        answer = run_peer(SPACY.value, "spacy_spancat.py", job, "predict")
        for least in _THRESHOLDS:
            guesses = (
                {Span(*span) for *span, score in found if score >= least}
                for found in answer["predictions"]
            )
            gold = ({*entities_of(one, "bio")} for one in examples)
            by_threshold[least] = headline(score_spans([*map(Compared, examples, gold, guesses)]))
    best = max(_THRESHOLDS, key=lambda least: scores["dev"][least]["f1"])
    record = {split: own[best] | {"f1_by_default": own[0.5]["f1"]} for split, own in scores.items()}
    return record | {"threshold": best, "versions": answer["versions"]}


def measure(name: str, system: str, seed: int) -> dict[str, Any]:
    return measure_spancat(name, seed) if system == "spancat" else measure_mek(name, system, seed)


def main(_: list[str]) -> None:
    warnings.simplefilter("ignore", mek.MekWarning)  # of the public sets' known quirks
    Path(MODELS.value).mkdir(parents=True, exist_ok=True)
    for seed, run in itertools.product(map(int, SEEDS.value), RUNS.value):
        if not (path := Path(RECORDS.value, f"{run}-{seed}.json")).exists():
            name, system = run.split("-")
            record = {"format_version": FORMAT_VERSION, "run": run, "seed": seed}
            record |= measure(name, system, seed)
            write_whole(path, json.dumps(record) + "\n")
    records = [json.loads(path.read_bytes()) for path in Path(RECORDS.value).glob("*.json")]
    scores = 100 * pd.DataFrame(
        [one[SHOWN.value] for one in records], [one["run"] for one in records]
    )
    runs = scores.groupby(level=0)
    print(runs.mean().assign(std=runs.f1.std(), seeds=runs.size()).round(2).to_string())


if __name__ == "__main__":
    app.run(main)
