"""Times `spans` against spancat on raw test sentences, with the first seed's models of `scores`.

python -m experiments.benchmarks.corpora.speed --spacy_python=.venv-spacy/bin/python
"""

import statistics
from typing import Any

from absl import app

from experiments.benchmarks.common import load_cold, record, run_peer, seconds
from experiments.benchmarks.corpora.scores import SPACY, folder_of
from experiments.benchmarks.corpora.sets import rows_of

_REPEATS = 3


def compare(name: str) -> dict[str, Any]:
    sentences = [row["tokens"] for row in rows_of(name, "test")]
    job = {"sentences": sentences, "alone": [], "repeats": _REPEATS, "as_strings": True}
    job["model"] = str(folder_of(name, "spancat", 1))
    peer, texts = run_peer(SPACY.value, "spacy_prediction.py", job), list(map(" ".join, sentences))
    own = [seconds(load_cold(folder_of(name, "spans", 1)), texts) for _ in range(_REPEATS)]
    tokens = sum(map(len, sentences))
    ours, theirs = (tokens / statistics.median(one) for one in (own, peer["seconds"]))
    return {
        "tokens_a_second": {"spans": round(ours), "spancat": round(theirs)},
        "ratio": round(ours / theirs, 1),
        "spancat": {key: peer[key] for key in ("batch_size", "versions")},
    }


def main(_: list[str]) -> None:
    record("spans_speed", {name: compare(name) for name in ("litbank", "germeval")})


if __name__ == "__main__":
    app.run(main)
