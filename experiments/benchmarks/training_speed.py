"""Times training of the paper's CoNLL tagger, against MEAD's PyTorch layers.

    python -m experiments.benchmarks.training_speed --peer_python=PYTHON

Both sides get the same length-sorted batches and tables of the same size, and take turns. The
tables are random and 100 and 50 wide, as GloVe 6B and Senna are; their values do not bear on speed.
mek's time includes padding each batch, and MEAD's does not. Neither includes the first steps.

It also times `mek train` with no flags, from its start to the end of its first step.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import mek.vectors
from experiments.benchmarks.common import HERE, record, run_peer
from experiments.benchmarks.defaults.sets import SETS, write_rows
from experiments.benchmarks.models import rows_of
from experiments.conll2003 import DATA_SET as CONLL
from mek.devices import start_tensorflow
from mek.reporting import SILENT
from mek.text.corpus import ReadOptions
from mek.text.schemes import convert_tags, tag_inventory
from mek.training.fit.strategies import Place, start_replicas
from mek.training.prepare.data import Data, read_data
from mek.training.prepare.preparation import prepare
from mek.training.prepare.request import Request

WIDTHS = (100, 50)
WARM_UP_BATCHES = 10
TIMED_SENTENCES = 2560

PEER = flags.DEFINE_string("peer_python", None, "A Python that has mead-baseline.", required=True)
ROUNDS = flags.DEFINE_integer("rounds", 3, "How many turns each side takes.")


def compare(data: Data, batch_size: int) -> dict[str, Any]:
    from mek.training.fit.trainer import Trainer

    examples = data.training.examples
    both = [*examples, *(data.dev.examples if data.dev else ())]
    words = sorted({word.lower() for example in both for word in example.tokens or ()})
    random = np.random.default_rng(0)
    tables = [
        mek.vectors.from_arrays(words, random.normal(0, 0.3, (len(words), w))) for w in WIDTHS
    ]
    job = prepare(data, Request("paper", {"batch_size": batch_size}, tables), SILENT)
    batches = job.training.epoch(1, job.settings)[: WARM_UP_BATCHES + TIMED_SENTENCES // batch_size]
    timed = batches[WARM_UP_BATCHES:]
    tokens = int(sum(job.training.lengths[batch].sum() for batch in timed))

    scheme = str(data.training.scheme)
    sentences = [
        {"tokens": e.tokens, "tags": convert_tags(e.tags or [], scheme, "iobes")} for e in examples
    ]
    peer_job = {
        "batches": [[sentences[index] for index in batch] for batch in batches],
        "warmup": WARM_UP_BATCHES,
        "tags": tag_inventory(job.task.labels, "iobes"),
        "vocabulary": words,
        "characters": job.features.alphabet.words,
        "widths": WIDTHS,
    }
    trainer = Trainer(job, start_replicas("one_device", Place(), SILENT))
    trainer.learn(batches[:WARM_UP_BATCHES], lambda _: None)
    ours, theirs = [], []
    for _ in range(ROUNDS.value):
        started = time.perf_counter()
        trainer.learn(timed, lambda _: None)
        ours.append(round(tokens / (time.perf_counter() - started)))
        peer = run_peer(str(PEER.value), "mead_training.py", peer_job)
        theirs.append(round(peer["tokens"] / peer["seconds"]))
    return {
        "batch_size": batch_size,
        "tokens": tokens,
        "mek_tokens_a_second": ours,
        "mead_tokens_a_second": theirs,
        "ratio_of_medians": round(statistics.median(ours) / statistics.median(theirs), 2),
        "peer_versions": peer["versions"],
    }


def seconds_to_learn(name: str) -> float:
    """The first run is not counted, since it may fill the cache or compile Python's modules."""
    times, variables = [], os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as scratch:
        train = write_rows(Path(scratch, "train.jsonl"), rows_of(name)["train"])
        command = [sys.executable, str(HERE / "peers/mek_start.py"), "train", SETS[name].task]
        for turn in range(1 + ROUNDS.value):
            started, files = time.perf_counter(), [f"--train={train}", f"--out={scratch}/{turn}"]
            subprocess.run([*command, *files], env=variables, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    return round(statistics.median(times[1:]), 1)


def main(_: list[str]) -> None:
    starts = {name: seconds_to_learn(name) for name in ("conll2003_500", "sst2_500")}
    start_tensorflow()
    data = read_data(CONLL.task, CONLL.file("train"), CONLL.file("dev"), None, ReadOptions())
    results = [compare(data, size) for size in (10, 32)]
    record("training_speed", {"results": results, "seconds_to_learn": starts})


if __name__ == "__main__":
    app.run(main)
