"""Times tagging of the CoNLL-2003 test sentences, beside spaCy, Flair and BERT, and draws the plot.

    python -m experiments.benchmarks.prediction_speed --spacy_python=PYTHON --torch_python=PYTHON

All may use every core. mek and spaCy get each sentence as one string, and the others its tokens.
Each of mek's passes is the first of a newly loaded model. It needs Linux, to read memory.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from absl import app, flags

import mek
from experiments.benchmarks.common import load_cold, record, run_peer, seconds
from experiments.benchmarks.models import model_folder
from experiments.benchmarks.speed_plot import draw
from experiments.conll2003 import DATA_SET as CONLL
from mek import native
from mek.export.reader import Export
from mek.text.corpus import Corpus, read_corpus
from mek.text.schemes import convert_tags, tags_from_spans
from mek.text.scoring import score_tags

SPACY = flags.DEFINE_string("spacy_python", None, "A Python with en_core_web_lg.", required=True)
TORCH = flags.DEFINE_string("torch_python", None, "A Python with Flair.", required=True)
MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
REPEATS = flags.DEFINE_integer("repeats", 5, "Timed passes on each side of the peers' turn.")

EVERY_NTH_ALONE = 10
OTHER_KERNELS = ("avx2", "sse2", "numpy")
SPACY_TYPES = {"PERSON": "PER", "ORG": "ORG"} | dict.fromkeys(("GPE", "LOC", "FAC"), "LOC")
SPACY_TYPES |= dict.fromkeys(("NORP", "EVENT", "LANGUAGE", "PRODUCT", "WORK_OF_ART"), "MISC")


def time_ours(sentences: list[list[str]], training: list[list[str]]) -> dict[str, list[float]]:
    default = model_folder("default", MODELS.value)
    texts = list(map(" ".join, sentences))
    cases: dict[str, tuple[Path, list[Any]]] = {
        "default": (default, texts),
        "from_tokens": (default, sentences),
        **dict.fromkeys(OTHER_KERNELS, (default, texts)),
        "one_table": (model_folder("one_table", MODELS.value), texts),
        "three_tables": (model_folder("three_tables", MODELS.value), texts),
        "a_tenth": (default, training[::10]),
        "ten_tenths": (default, training),
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(REPEATS.value):
        for name, (folder, inputs) in cases.items():
            with mock.patch.dict(os.environ, MEK_KERNELS=name * (name in OTHER_KERNELS)):
                times[name].append(seconds(load_cold(folder), inputs))
            time.sleep(0.2 * (name == "numpy"))  # BLAS's threads spin for a while
    model = load_cold(default)
    return times | {"alone": [seconds(model, [one]) for one in texts[::EVERY_NTH_ALONE]]}


def run_command(folder: Path, sentences: list[list[str]]) -> dict[str, float]:
    """Returns how soon `mek predict` gives its first line, and the most private memory it takes."""
    with tempfile.TemporaryFile() as lines:
        lines.write("".join(" ".join(tokens) + "\n" for tokens in sentences).encode())
        lines.seek(0)
        started, first, kilobytes = time.perf_counter(), 0.0, 0
        command = [sys.executable, "-m", "mek", "predict", str(folder)]
        with subprocess.Popen(command, stdin=lines, stdout=subprocess.PIPE) as process:
            while process.stdout and os.read(process.stdout.fileno(), 1 << 16):
                first = first or time.perf_counter() - started
                status = Path(f"/proc/{process.pid}/status").read_text(encoding="ascii")
                kilobytes = max([kilobytes, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
    return {"seconds_to_first": round(first, 2), "private_megabytes": kilobytes >> 10}


def keras_tags(folder: Path, sentences: list[list[str]]) -> list[list[str]]:
    """Runs the Keras model in float32, as a SavedModel, which has rows for the test words."""
    with tempfile.TemporaryDirectory() as out:
        export = ["export", str(folder), "--format=savedmodel", f"--out={out}"]
        subprocess.run([sys.executable, "-m", "mek", *export], check=True)
        return [result["tags"] for result in Export(out).predict(sentences)]


def f1(test: Corpus, predicted: list[list[str]]) -> float:
    gold = [convert_tags(one.tags or [], str(test.scheme), "bio") for one in test.examples]
    return round(100 * score_tags(gold, predicted, "bio")["f1"], 2)


def summary(tokens: int, passes: list[float], alone: list[float]) -> dict[str, Any]:
    return {
        "tokens_a_second": round(tokens / statistics.median(passes)),
        "mean_milliseconds_alone": round(1000 * statistics.mean(alone), 3),
        "seconds": [round(one, 3) for one in passes],
    }


def main(_: list[str]) -> None:
    test, train = (read_corpus(CONLL.file(split)) for split in ("test", "train"))
    sentences, training = ([one.tokens or [] for one in part.examples] for part in (test, train))
    tokens, folder = sum(map(len, sentences)), model_folder("default", MODELS.value)
    job = {"sentences": sentences, "alone": sentences[::EVERY_NTH_ALONE], "repeats": REPEATS.value}

    before = time_ours(sentences, training)
    spacy = run_peer(str(SPACY.value), "spacy_prediction.py", job | {"as_strings": True})
    ours = {name: before[name] + after for name, after in time_ours(sentences, training).items()}
    commands = {"one_line": sentences[:1], "test": sentences, "ten_times_test": sentences * 10}
    processes = {}
    for name, lines in commands.items():
        runs = [run_command(folder, lines) for _ in range(3)]
        processes[name] = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    flair, bert = (run_peer(str(TORCH.value), f"{n}_prediction.py", job) for n in ("flair", "bert"))

    spacy["tags"] = [
        tags_from_spans(
            [(start, end, SPACY_TYPES[kind]) for start, end, kind in spans if kind in SPACY_TYPES],
            len(words),
            "bio",
        )
        for words, spans in zip(sentences, spacy["entities"], strict=True)
    ]
    systems = {"mek": summary(tokens, ours["default"], ours.pop("alone"))}
    systems["mek"]["f1"] = round(100 * mek.load(folder).evaluate(test)["f1"], 2)
    for name, peer in {"spaCy": spacy, "Flair": flair, "BERT": bert}.items():
        systems[name] = summary(tokens, peer["seconds"], peer["seconds_alone"])
        systems[name] |= {"f1": "tags" in peer and f1(test, peer["tags"]) or None}
        systems[name] |= {"versions": peer["versions"]}
    medians = {name: round(statistics.median(times), 4) for name, times in ours.items()}
    results = {
        "tokens": tokens,
        "kernels": native.kind(),
        "systems": systems,
        "median_seconds": medians,
        "training_tokens": [sum(map(len, part)) for part in (training[::10], training)],
        "mek_predict": processes,
        "keras_f1": f1(test, keras_tags(folder, sentences)),
    }
    record("prediction_speed", results)
    draw(results)


if __name__ == "__main__":
    app.run(main)
