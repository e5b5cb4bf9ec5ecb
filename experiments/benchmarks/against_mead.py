"""Checks the paper's recipe against the authors' framework, on the same files and vectors.

    python -m experiments.sweep --tables=1 --stand_ins --seeds=3
    python -m experiments.benchmarks.against_mead --peer_python=.venv-mead/bin/python

The sweep makes mek's runs. This makes MEAD's that have no record yet, and draws both.
"""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from absl import app, flags
from gensim.models import KeyedVectors
from matplotlib.figure import Figure

import mek.vectors
from experiments.benchmarks.common import RESULTS, run_peer
from experiments.catalog import DATA_SETS, TITLES
from experiments.files import write_whole
from experiments.stand_ins import CRAWL, GLOVE
from experiments.sweeps import records
from experiments.sweeps.identity import ROOT
from mek.text import ReadOptions, read_corpus
from mek.text.cleaning import clean_tokens
from mek.text.corpus import Corpus, Example
from mek.training.prepare.holdout import hold_out

PAIR = (GLOVE, CRAWL)
_LOWER = {"transform": "baseline.lowercase"}
# The paper's settings. Its configs name TensorFlow, where MEAD drops out a classifier's embeddings
# but no characters.
_CHARACTERS = {
    "name": "char",
    "vectorizer": {"type": "dict2d"},
    "embeddings": {"dsz": 30, "wsz": 30, "type": "char-conv", "pdrop": 0},
}
_CLASSIFIER = {"task": "classify", "unif": 0.25, "loader": {"reader_type": "default"}}
_DROPOUTS = {"dropout": 0.5, "embeddings_dropout": 0.5}
CONFIGS: dict[str, dict[str, Any]] = {
    "twpos": {
        "task": "tagger",
        "unif": 0.1,
        "loader": {"reader_type": "default", "named_fields": {"0": "text", "-1": "y"}},
        "model": {"hsz": 200, "dropout": 0.5, "rnntype": "blstm", "layers": 1, "crf": True},
        "train": {"optim": "sgd", "eta": 0.01, "mom": 0.9, "clip": 5.0, "span_type": "token"}
        | {"batchsz": 20, "test_batchsz": 20, "epochs": 40, "patience": 20},
    },
    "snips_intent": _CLASSIFIER
    | {
        "model": {"filtsz": [3, 4, 5], "cmotsz": 100, **_DROPOUTS},
        "train": {"optim": "adadelta", "eta": 1.0, "batchsz": 50, "epochs": 2},
    },
    "sst2": _CLASSIFIER
    | {
        "model": {"model_type": "lstm", "hsz": 400, **_DROPOUTS},
        "train": {"optim": "adamw", "eta": 8e-4, "weight_decay": 1e-5, "batchsz": 50, "epochs": 5},
    },
    "agnews": _CLASSIFIER
    | {
        "model": {"model_type": "lstm", "rnnsz": 200, **_DROPOUTS},
        "train": {"optim": "adadelta", "eta": 1.0, "batchsz": 100, "epochs": 10},
    },
}

PEER_PYTHON = flags.DEFINE_string("peer_python", None, "The Python that has mead-baseline.")
DATA = flags.DEFINE_list("data", list(CONFIGS), "The data sets to run MEAD on.")
SEEDS = flags.DEFINE_integer("seeds", 3, "Run seeds 1 to this.")


def tokens_of(example: Example, name: str) -> list[str]:
    """MEAD would split a token that is a no-break space, as four of TW-POS's are."""
    if example.tokens:
        return ["".join(token.split()) or "_" for token in example.tokens]
    if name == "snips_intent":
        return (example.text or "").split()
    return clean_tokens(example.text or "")[: DATA_SETS[name].paper_settings.get("max_tokens")]


def read_splits(name: str, seed: int) -> list[Corpus]:
    """Returns the training, dev and test data. Dev data that mek would hold out is held out."""
    data_set = DATA_SETS[name]
    options = ReadOptions(**data_set.reading)
    train, *others = (read_corpus(one, data_set.task, options) for one in data_set.files().values())
    if "dev" in data_set.splits:
        return [train, *others]
    return [*hold_out(train, data_set.choices("paper")["holdout"], seed), *others]


def write_inputs(name: str, seed: int, folder: Path) -> dict[str, Any]:
    """Writes the data in MEAD's plain formats, and the vectors of its words."""
    files, words = {}, set[str]()
    for key, corpus in zip(("train", "valid", "test"), read_splits(name, seed), strict=True):
        lines = []
        for one in corpus.examples:
            words.update(map(str.lower, tokens := tokens_of(one, name)))
            if one.tags:
                lines += [*map(" ".join, zip(tokens, one.tags, strict=True)), ""]
            elif tokens:
                lines.append(" ".join([one.label or "", *tokens]))
        write_whole(folder / key, "\n".join(lines) + "\n")
        files[f"{key}_file"] = str(folder / key)
    vectors: list[dict[str, Any]] = []
    for table in map(mek.vectors.load, PAIR):
        known = [word for word in sorted(words) if table.contains([word])[0]]
        subset = KeyedVectors(table.dim)
        subset.add_vectors(known, table.lookup(known))
        subset.save_word2vec_format(file := str(folder / f"{len(vectors)}.bin"), binary=True)
        vectors.append({"label": table.name, "file": file, "dsz": table.dim})
    return {"files": files, "vectors": vectors}


def run_mead(name: str, seed: int) -> dict[str, Any]:
    is_tagger, config = DATA_SETS[name].task == "tagger", CONFIGS[name]
    reader = {"type": "dict1d", "fields": "text"} if is_tagger else {"type": "token1d"}
    features: list[Any] = [
        {"name": f"word{at}", "vectorizer": reader | _LOWER, "embeddings": {"label": path.name}}
        for at, path in enumerate(PAIR)
    ]
    train = config["train"] | {"early_stopping_metric": "acc"}
    config = config | {"features": features + [_CHARACTERS] * is_tagger, "train": train}
    with tempfile.TemporaryDirectory() as scratch:
        job = {"config": config, "seed": seed, **write_inputs(name, seed, Path(scratch))}
        return run_peer(str(PEER_PYTHON.value), "mead_run.py", job)


def runs_of(name: str) -> dict[str, list[tuple[list[float], float]]]:
    """Returns each system's runs, as their dev scores by epoch and their test score."""
    wanted: Any = (name, "paper", {}, [path.name for path in PAIR])
    ours = [
        (one["dev_by_epoch"], one["scores"]["test"]["accuracy"])
        for one in records.read_records(records.RESULTS)
        if (one["data"], one["recipe"], one["overrides"], one["embeddings"]) == wanted
    ]
    stored = (json.loads(path.read_bytes()) for path in (RESULTS / "mead").glob(f"{name}-*.json"))
    return {"mek": ours, "MEAD": [(one["dev_by_epoch"], one["test"]) for one in stored]}


def report(path: Path) -> None:
    shown = {name: both for name in CONFIGS if all((both := runs_of(name)).values())}
    figure = Figure((3.4 * len(shown), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        for (system, runs), colour in zip(shown[name].items(), ("#0072b2", "#d55e00"), strict=True):
            for at, (curve, _) in enumerate(runs):
                style = {"color": colour, "linewidth": 0.9, "label": None if at else system}
                axes.plot(range(1, len(curve) + 1), [100 * one for one in curve], **style)
            tests = [100 * test for _, test in runs]
            spread = f"{min(tests):.2f} to {max(tests):.2f}, {len(tests)} seeds"
            print(f"{TITLES[name]}, {system}: {statistics.mean(tests):.2f} ({spread})")
        axes.set(title=TITLES[name], xlabel="epoch", ylabel="dev accuracy")
        axes.locator_params(axis="x", integer=True)
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=100)


def main(_: list[str]) -> None:
    for seed in range(1, SEEDS.value + 1) if PEER_PYTHON.value else ():
        for name in DATA.value:
            if not (path := RESULTS / "mead" / f"{name}-{seed}.json").exists():
                write_whole(path, json.dumps(run_mead(name, seed)) + "\n")
    report(ROOT / "docs" / "mead.png")


if __name__ == "__main__":
    app.run(main)
