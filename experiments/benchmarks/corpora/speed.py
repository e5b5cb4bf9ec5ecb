"""Times `spans` against spancat on raw test sentences, with one seed's models of `scores`.

taskset -c 0 python -m experiments.benchmarks.corpora.speed --spacy_python=.venv-spacy/bin/python
"""

import statistics
from typing import Any

from absl import app

from experiments.benchmarks.common import load_cold, record, run_peer, seconds
from experiments.benchmarks.corpora.scores import SEEDS, SPACY, kept_model
from experiments.benchmarks.corpora.sets import rows_of

_REPEATS = 3


def compare(name: str, seed: int) -> dict[str, Any]:
    sentences = [row["tokens"] for row in rows_of(name, "test")]
    job = {"sentences": sentences, "alone": [], "repeats": _REPEATS, "as_strings": True}
    job["model"] = str(kept_model(name, "spancat", seed))
    peers = {
        system: run_peer(SPACY.value, "spacy_prediction.py", job | {"use_blis": use_blis})
        for system, use_blis in [("spancat", True), ("spancat_on_numpy", False)]
    }
    texts, folder = list(map(" ".join, sentences)), kept_model(name, "spans", seed)
    times = {system: peer["seconds"] for system, peer in peers.items()}
    times["spans"] = [seconds(load_cold(folder), texts) for _ in range(_REPEATS)]
    tokens = sum(map(len, sentences))
    rates = {system: round(tokens / statistics.median(own)) for system, own in times.items()}
    return {
        "tokens_a_second": rates,
        "times_as_fast_as": {system: round(rates["spans"] / rates[system], 1) for system in peers},
        "versions": peers["spancat"]["versions"],
    }


def main(_: list[str]) -> None:
    seed = int(SEEDS.value[0])
    record("spans_speed", {name: compare(name, seed) for name in ("litbank", "germeval")})


if __name__ == "__main__":
    app.run(main)
