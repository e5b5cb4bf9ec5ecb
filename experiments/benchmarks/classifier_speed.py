"""Times the default classifier on raw text, beside scikit-learn's TF-IDF pipeline and fastText.

    python -m experiments.benchmarks.classifier_speed --sklearn_python=PY --fasttext_python=PY

All learn from the same rows, and then read the test texts in one call. Each of mek's passes is the
first of a newly loaded model.
"""

import statistics
from typing import Any

from absl import app, flags

from experiments.benchmarks.common import load_cold, record, run_peer, seconds
from experiments.benchmarks.defaults.sets import inputs_of
from experiments.benchmarks.models import model_folder, rows_of

SKLEARN = flags.DEFINE_string("sklearn_python", None, "A Python with scikit-learn.", required=True)
FASTTEXT = flags.DEFINE_string("fasttext_python", None, "A Python with fastText.", required=True)
MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")

SETS = ("banking77_10", "sst2_500", "agnews_1000", "imdb_1000")
MOST_CHARACTERS = 1_000_000
REPEATS = 3


def compare(name: str) -> dict[str, Any]:
    folder, rows = model_folder(name, MODELS.value), rows_of(name)
    texts = inputs_of(rows["test"])
    texts = texts[: len(texts) * MOST_CHARACTERS // sum(map(len, texts))]
    job = {"rows": rows["train"], "texts": texts, "repeats": REPEATS}
    passes: dict[str, list[float]] = {"mek": []}
    for peer, python in (("sklearn", SKLEARN.value), ("fasttext", FASTTEXT.value)):
        passes["mek"] += [seconds(load_cold(folder), texts) for _ in range(REPEATS)]
        passes |= run_peer(str(python), "classifier_prediction.py", job | {"peer": peer})
    speeds = {who: round(len(texts) / statistics.median(times)) for who, times in passes.items()}
    return {"texts": len(texts), "texts_a_second": speeds}


def main(_: list[str]) -> None:
    record("classifier_speed", {name: compare(name) for name in SETS})


if __name__ == "__main__":
    app.run(main)
