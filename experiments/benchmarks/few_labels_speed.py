"""Times students, and taggers with term lists, against the plain models and SetFit on raw text.

python -m experiments.benchmarks.few_labels_speed --setfit_python=PY
"""

import random
import statistics
import time
import warnings
from pathlib import Path
from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import load_cold, record, run_peer, seconds
from experiments.benchmarks.defaults.sets import inputs_of
from experiments.benchmarks.few_labels import arguments, find_set
from mek.runtime.model import Model

SETFIT = flags.DEFINE_string("setfit_python", None, "A Python with SetFit.", required=True)

_MANY_TERMS = 1_000_000
_ROUNDS = 9


def time_against_plain(models: dict[str, Model], texts: list[str]) -> dict[str, float]:
    if models["student"].scores["teaching"]["kept"] != "student":
        raise SystemExit("The plain model was kept, so there is no student to time.")
    times = [
        {name: seconds(load_cold(model.folder), texts) for name, model in models.items()}
        for _ in range(_ROUNDS)
    ]
    return {
        name: round(statistics.median(one[name] / one["plain"] for one in times), 2)
        for name in models
    }


def time_classifiers() -> dict[str, Any]:
    data_set, folder = find_set("banking77_10"), Path(flags.FLAGS.data_dir)
    splits, whole = data_set.draw(1, folder), data_set.read("train", folder)
    rows, texts = splits["train"], inputs_of(splits["test"])
    with_raw = arguments("raw", rows, whole, 1)
    models = {
        "plain": mek.train("classifier", rows, seed=1),
        "student": mek.train("classifier", **with_raw, dev=splits["dev"][:500], seed=1),
    }
    job = {"peer": "setfit", "rows": rows, "texts": texts, "repeats": 3}
    passes = run_peer(str(SETFIT.value), "classifier_prediction.py", job)
    passes["student"] = [seconds(load_cold(models["student"].folder), texts) for _ in range(3)]
    speeds = {who: round(len(texts) / statistics.median(times)) for who, times in passes.items()}
    return {"time_against_plain": time_against_plain(models, texts), "texts_a_second": speeds}


def time_taggers() -> dict[str, Any]:
    data_set, folder = find_set("conll2003_500"), Path(flags.FLAGS.data_dir)
    splits, whole = data_set.draw(1, folder), data_set.read("train", folder)
    with_terms, with_raw = (arguments(way, splits["train"], whole, 1) for way in ("terms", "raw"))
    # A model's speed does not depend on how well it is trained, nor a student's on its teacher.
    brief: dict[str, Any] = {"epochs": 2, "dev": splits["dev"][:200]}
    models: dict[str, Model] = {"plain": mek.train("tagger", splits["train"], **brief)}
    teacher = mek.train("tagger", splits["train"])
    models["student"] = mek.train("tagger", **with_raw, teacher=teacher, **brief)
    models["terms"] = mek.train("tagger", **with_terms, **brief)
    # Made of the corpus's own words, so that nearly every token starts some term.
    chance, words = random.Random(0), sorted({word for row in whole for word in row["tokens"]})
    made_up = (
        (" ".join(chance.choices(words, k=chance.randint(2, 4))), "ORG") for _ in range(_MANY_TERMS)
    )
    models["many terms"] = mek.replace_lexicon(models["terms"], [*with_terms["lexicon"], *made_up])

    texts = [" ".join(row["tokens"]) for row in splits["test"]]
    started = time.perf_counter()
    mek.load(models["many terms"].folder)
    return {
        "terms": len(with_terms["lexicon"]),
        "made_up_terms": _MANY_TERMS,
        "seconds_to_load_many_terms": round(time.perf_counter() - started, 1),
        "time_against_plain": time_against_plain(models, texts),
    }


def main(_: list[str]) -> None:
    warnings.simplefilter("ignore", mek.MekWarning)
    record("few_labels_speed", {"tagger": time_taggers(), "classifier": time_classifiers()})


if __name__ == "__main__":
    app.run(main)
