"""Measures what raw text, a teacher and a term list add to a few labels.

    python -m experiments.benchmarks.few_labels --sets=banking77_10 --ways=plain,raw

The samples are those of the defaults benchmark, and the rest of a training set is the raw text.
A run that has a record is not made again. It prints the means of all records.
"""

import dataclasses
import itertools
import json
import random
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from absl import app, flags

import mek
from experiments import stand_ins
from experiments.benchmarks.common import RESULTS
from experiments.benchmarks.defaults.sets import SETS, BenchmarkSet, Row, inputs_of
from experiments.files import write_whole
from experiments.launcher import define_data_dir
from mek.text.schemes import spans_from_tags

FORMAT_VERSION = 1
WAYS = {
    "plain": (),
    "raw": ("unlabelled",),
    "copies": ("teacher",),
    "terms": ("terms",),
    "terms_raw": ("terms", "unlabelled"),
    "own_terms": ("own_terms",),
    "own_terms_unguarded": ("own_terms", "unguarded"),
    "random_terms": ("random_terms",),
    "no_labels": ("terms", "unlabelled", "no_labels"),
    "news": ("news",),
}

NAMES = flags.DEFINE_list("sets", [], "Sets of the defaults benchmark, each perhaps as SET@N.")
CHOSEN = flags.DEFINE_list("ways", ["plain", "raw"], f"Any of: {', '.join(WAYS)}.")
SEEDS = flags.DEFINE_list("seeds", ["1", "2", "3"], "The seeds.")
SHOWN = flags.DEFINE_enum("show", "test", ["dev", "test"], "The scores to show. Tune on dev.")
RECORDS = flags.DEFINE_string("results", str(RESULTS / "few_labels"), "Holds the records.")
QUICK = flags.DEFINE_boolean(
    "quick", False, "Give at most 1,500 raw texts, and 100 dev examples in place of a trial."
)
define_data_dir(flags.FLAGS)


def find_set(name: str) -> BenchmarkSet:
    """`SET@N` has N examples in all, or of each class if `SET` is drawn by class."""
    name, _, size = name.partition("@")
    changed: Any = {"per_class" if SETS[name].per_class else "size": int(size)} if size else {}
    return dataclasses.replace(SETS[name], **changed)


def mentions(rows: list[Row]) -> list[tuple[str, str]]:
    found = (
        (" ".join(row["tokens"][start:end]), label)
        for row in rows
        for start, end, label in spans_from_tags(row["tags"], "bio")
    )
    return sorted(set(found))


def arguments(way: str, train: list[Row], whole: list[Row], seed: int) -> dict[str, Any]:
    """The list of `terms` stands in for a user's: it has the mentions that the sample left over."""
    own = set(map(str, inputs_of(train)))
    rest = [row for row, text in zip(whole, inputs_of(whole), strict=True) if str(text) not in own]
    chosen: dict[str, Any] = {"train": train}
    for part in WAYS[way]:
        match part:
            case "unlabelled":
                chosen["unlabelled"] = inputs_of(rest)
            case "news":
                news = SETS["agnews_1000"].read("train", Path(flags.FLAGS.data_dir))
                tables = [str(stand_ins.GLOVE), str(stand_ins.EXPLOSION)]
                chosen |= {"unlabelled": inputs_of(news), "embeddings": tables}
            case "teacher":
                chosen["teacher"] = "auto"
            case "terms" | "own_terms":
                chosen["lexicon"] = mentions(rest if part == "terms" else train)
            case "random_terms":
                words = sorted({word for row in whole for word in row["tokens"]})
                count = min(len(mentions(rest)), len(words))
                chosen["lexicon"] = random.Random(seed).sample(words, count)
            case "unguarded":
                chosen["term_dropout"] = 0.0
            case "no_labels":
                # Half the terms, or the list would give away every label of the raw text.
                terms = chosen["lexicon"]
                chosen |= {
                    "train": None,
                    "lexicon": random.Random(seed).sample(terms, len(terms) // 2),
                }
    return chosen


def measure(name: str, way: str, seed: int) -> dict[str, Any]:
    data_set, folder = find_set(name), Path(flags.FLAGS.data_dir)
    splits = data_set.draw(seed, folder)
    scored = {str(text) for split in ("dev", "test") for text in inputs_of(splits[split])}
    whole = [row for row in data_set.read("train", folder) if str(*inputs_of([row])) not in scored]
    chosen = arguments(way, splits["train"], whole, seed)
    if not data_set.is_small:
        chosen["dev"] = splits["dev"]
    if QUICK.value:
        chosen["dev"] = random.Random(seed).sample(splits["dev"], 100)
    if QUICK.value and (raw := chosen.get("unlabelled")):
        chosen["unlabelled"] = random.Random(seed).sample(raw, min(len(raw), 1500))
    started = time.process_time()
    model = mek.train(data_set.task, seed=seed, **chosen)
    seconds, metric = time.process_time() - started, model._task.metric
    return {
        "format_version": FORMAT_VERSION,
        "data": data_set.title,
        "way": way,
        "seed": seed,
        **{split: model.evaluate(splits[split])[metric] for split in ("dev", "test")},
        "cpu_seconds": round(seconds),
        "terms": len(chosen.get("lexicon", ())),
        "teaching": model.scores.get("teaching"),
    }


def summary(records: pd.DataFrame, split: str) -> pd.DataFrame:
    """A way's gain is over the plain models of the same seeds."""
    records = records.assign(score=100 * records[split]).set_index(["data", "seed"])
    plain = records[records.way == "plain"].score.rename("plain")
    records = records.join(plain).assign(gain=lambda table: table.score - table.plain)
    return records.groupby(["data", "way"]).agg(
        seeds=("score", "size"),
        mean=("score", "mean"),
        std=("score", "std"),
        gain=("gain", "mean"),
        cpu_seconds=("cpu_seconds", "mean"),
    )


def main(_: list[str]) -> None:
    warnings.simplefilter("ignore", mek.MekWarning)  # of the public sets' known quirks
    folder = Path(RECORDS.value, "quick" if QUICK.value else "")
    for seed, name, way in itertools.product(map(int, SEEDS.value), NAMES.value, CHOSEN.value):
        if not (path := folder / f"{name}-{way}-{seed}.json").exists():
            write_whole(path, json.dumps(measure(name, way, seed)) + "\n")
    if records := [json.loads(path.read_bytes()) for path in folder.glob("*.json")]:
        print(summary(pd.DataFrame(records), SHOWN.value).round(2).to_string())


if __name__ == "__main__":
    app.run(main)
