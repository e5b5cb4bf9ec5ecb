"""Trains on CoNLL-2003 and on ten times as much, and tags a book that is one line.

    python -m experiments.benchmarks.scale

Each copy of the data after the first gets new spellings for half its rare words, so that the
vocabulary grows as that of real text would. It needs Linux, to read memory.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import FULL_SIZE, record
from experiments.benchmarks.models import model_folder
from experiments.conll2003 import DATA_SET as CONLL
from mek.text import read_corpus, spans_from_tags
from mek.text.corpus import Example

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
COPIES = (1, 10)
EPOCHS = 1


def run_mek(*arguments: object) -> tuple[bytes, dict[str, Any]]:
    """Returns a command's output, its time, and its peak memory with the pages of mapped files."""
    started, command = time.perf_counter(), [sys.executable, "-m", "mek", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    seconds = round(time.perf_counter() - started, 1)
    return output, {"seconds": seconds, "peak_megabytes": usage.ru_maxrss >> 10}


def write_copies(examples: list[Example], copies: int, path: Path) -> None:
    counts = Counter(token for one in examples for token in one.tokens or ())
    rare, chance = [token for token, count in counts.items() if count <= 2], random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            changed = chance.sample(rare, len(rare) // 2) if copy else []
            spellings = {token: token + chr(ord("a") + copy) for token in changed}
            for one in examples:
                pairs = zip(one.tokens or (), one.tags or (), strict=True)
                print(
                    *(f"{spellings.get(word, word)} {tag}\n" for word, tag in pairs),
                    sep="",
                    file=file,
                )


def time_training(examples: list[Example], copies: int, scratch: Path) -> dict[str, Any]:
    data, out = scratch / "train.conll", scratch / "model"
    write_copies(examples, copies, data)
    choices = {"train": data, "dev": CONLL.file("dev"), "out": out, "epochs": EPOCHS, **FULL_SIZE}
    _, cost = run_mek("train", "tagger", *(f"--{name}={value}" for name, value in choices.items()))
    history = json.loads((out / "history.json").read_bytes())
    return {
        "tokens": copies * sum(len(one.tokens or ()) for one in examples),
        "words": len(json.loads((out / "vocabulary.json").read_bytes())["words"]),
        **cost,
        "seconds_of_an_epoch": round(history[-1]["seconds"], 1),
    }


def tag_a_book(scratch: Path) -> dict[str, Any]:
    """The book is the test set ten times over. Its headlines and tables have no stops."""
    test, folder = read_corpus(CONLL.file("test")), model_folder("full_size", MODELS.value)
    words: list[str] = []
    gold = set()
    for one in test.examples * 10:
        spans = spans_from_tags(one.tags or [], str(test.scheme))
        gold |= {(len(words) + start, len(words) + end, label) for start, end, label in spans}
        words += one.tokens or []
    book = " ".join(words)
    (scratch / "book.txt").write_text(book, encoding="utf-8")
    output, cost = run_mek("predict", folder, f"--input={scratch / 'book.txt'}", "--tokenized")
    result = json.loads(output)
    firsts = {token["start"]: at for at, token in enumerate(result["tokens"])}
    stops = {token["end"]: at for at, token in enumerate(result["tokens"], 1)}
    found = {(firsts[one["start"]], stops[one["end"]], one["label"]) for one in result["entities"]}
    pieces = result["tokens"] + result["entities"]
    return {
        "tokens": len(words),
        **cost,
        "wrong_offsets": sum(book[one["start"] : one["end"]] != one["text"] for one in pieces),
        "f1": round(200 * len(gold & found) / (len(gold) + len(found)), 2),
        "f1_given_the_sentences": round(100 * mek.load(folder).evaluate(test)["f1"], 2),
    }


def main(_: list[str]) -> None:
    examples = read_corpus(CONLL.file("train")).examples
    with tempfile.TemporaryDirectory() as scratch:
        training = [time_training(examples, copies, Path(scratch)) for copies in COPIES]
        record("scale", {"epochs": EPOCHS, "training": training, "book": tag_a_book(Path(scratch))})


if __name__ == "__main__":
    app.run(main)
