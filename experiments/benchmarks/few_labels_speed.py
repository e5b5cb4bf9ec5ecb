"""Times a student, and taggers with term lists, against the plain model on unseen raw text.

python -m experiments.benchmarks.few_labels_speed
"""

import random
import statistics
import time
import warnings
from pathlib import Path
from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import load_cold, record, seconds
from experiments.benchmarks.few_labels import arguments, find_set
from mek.runtime.model import Model

_MANY_TERMS = 1_000_000
_ROUNDS = 5


def main(_: list[str]) -> None:
    warnings.simplefilter("ignore", mek.MekWarning)
    data_set, folder = find_set("conll2003_500"), Path(flags.FLAGS.data_dir)
    splits, whole = data_set.draw(1, folder), data_set.read("train", folder)
    with_terms, with_raw = (arguments(way, splits["train"], whole, 1) for way in ("terms", "raw"))
    # A model's speed does not depend on how well it is trained, nor a student's on its teacher.
    brief: dict[str, Any] = {"epochs": 2, "dev": splits["dev"][:200]}
    models: dict[str, Model] = {"plain": mek.train("tagger", splits["train"], **brief)}
    teacher = mek.train("tagger", splits["train"])
    models["student"] = mek.train("tagger", **with_raw, teacher=teacher, **brief)
    if models["student"].scores["teaching"]["kept"] != "student":
        raise SystemExit("The plain model was kept, so there is no student to time.")
    models["terms"] = mek.train("tagger", **with_terms, **brief)
    # Made of the corpus's own words, so that nearly every token starts some term.
    chance, words = random.Random(0), sorted({word for row in whole for word in row["tokens"]})
    made_up = (
        (" ".join(chance.choices(words, k=chance.randint(2, 4))), "ORG") for _ in range(_MANY_TERMS)
    )
    models["many terms"] = mek.replace_lexicon(models["terms"], [*with_terms["lexicon"], *made_up])

    texts = [" ".join(row["tokens"]) for row in splits["test"]]
    times = [
        {name: seconds(load_cold(model.folder), texts) for name, model in models.items()}
        for _ in range(_ROUNDS)
    ]
    started = time.perf_counter()
    mek.load(models["many terms"].folder)
    results = {
        "terms": len(with_terms["lexicon"]),
        "made_up_terms": _MANY_TERMS,
        "seconds_to_load_many_terms": round(time.perf_counter() - started, 1),
        "time_against_plain": {
            name: round(statistics.median(one[name] / one["plain"] for one in times), 2)
            for name in models
        },
    }
    record("few_labels_speed", results)


if __name__ == "__main__":
    app.run(main)
