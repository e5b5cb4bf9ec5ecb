"""Measures calibration, `mek.audit` and `mek.suggest`, all with no flags.

    python -m experiments.benchmarks.labelling_loop calibration audit suggestions \
        --peer_python=.venv-sklearn/bin/python
"""

import functools
import itertools
import random
import statistics
import warnings
from typing import Any

from absl import app, flags

import mek
from experiments.benchmarks.common import record, run_peer
from experiments.benchmarks.defaults.sets import SETS, Row
from experiments.data_set import default_data_dir
from experiments.sweeps.identity import ROOT
from mek.text import spans_from_tags

PEER_PYTHON = flags.DEFINE_string("peer_python", None, "The Python that has cleanlab.")

SEEDS = (1, 2, 3)
CALIBRATED = {  # with the seeds of each
    "banking77_10": SEEDS,
    **dict.fromkeys(("sst2_500", "conll2003_500", "banking77", "conll2003"), SEEDS[:1]),
}
CHANGED_SHARE = 0.05
FIRST_LABELS, EACH_ROUND, SUGGESTED_LABELS, RANDOM_LABELS = 200, 200, 1400, 2000


def draw(name: str, seed: int) -> dict[str, list[Row]]:
    return SETS[name].draw(seed, default_data_dir())


def calibration() -> dict[str, Any]:
    """The threshold for 90% precision is found on dev data, which training does not see."""
    trivia = [row["text"] for row in draw("trec", 1)["test"]]
    found = {}
    for name, seed in ((name, seed) for name, seeds in CALIBRATED.items() for seed in seeds):
        rows, out = draw(name, seed), ROOT / "runs" / f"calibration-{name}-{seed}"
        model = mek.train(SETS[name].task, rows["train"], seed=seed, out=out)
        dev, test = (model.evaluate(rows[split])["confidence"] for split in ("dev", "test"))
        figures = {"dev_error": dev["calibration_error"], "error": test["calibration_error"]}
        if name == "banking77_10":
            threshold = dev["wanted"]["threshold"]
            results = model.predict([row["text"] for row in rows["test"]], threshold=threshold)
            pairs = zip(results, rows["test"], strict=True)
            right = [one.label == row["label"] for one, row in pairs if one.label]
            passed = [bool(one.label) for one in model.predict(trivia, threshold=threshold)]
            figures |= {
                "threshold": threshold,
                "precision": statistics.mean(right),
                "coverage": len(right) / len(results),
                "trivia_passed": statistics.mean(passed),
            }
        found[f"{name}, seed {seed}"] = {key: round(one, 4) for key, one in figures.items()}
        print(found, flush=True)
    return found


def audit() -> dict[str, Any]:
    """Gives the share of changed labels among as many suspects as there are changes."""
    return {"seed": SEEDS[0], "banking77": _audit_classes(), "conll2003": _audit_entities()}


def _audit_classes() -> dict[str, Any]:
    rows, chance = draw("banking77", SEEDS[0])["train"], random.Random(SEEDS[0])
    classes = {row["label"] for row in rows}
    changed = chance.sample(range(len(rows)), round(CHANGED_SHARE * len(rows)))
    for at in changed:
        rows[at]["label"] = chance.choice(sorted(classes - {rows[at]["label"]}))
    ours = [one["row"] for one in mek.audit("classifier", rows)]
    return _compare(changed, ours, {"rows": rows})


def _audit_entities() -> dict[str, Any]:
    """Changes entities' types. mek also ranks missing entities, which count against it here."""
    rows, chance = draw("conll2003", SEEDS[0])["train"], random.Random(SEEDS[0])
    spans = [
        (at, *one) for at, row in enumerate(rows) for one in spans_from_tags(row["tags"], "bio")
    ]
    types = {label for *_, label in spans}
    changed = chance.sample(range(len(spans)), round(CHANGED_SHARE * len(spans)))
    places = {}
    for number, (at, start, end, label) in enumerate(spans):
        if number in changed:
            label = chance.choice(sorted(types - {label}))
            rows[at]["tags"][start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
        places[at, start] = number
    ours = [places.get((one["row"], one["token"])) for one in mek.audit("tagger", rows)]
    return _compare(changed, ours, {"rows": rows, "entities": [one[:3] for one in spans]})


def _compare(changed: list[int], ours: list[Any], job: dict[str, Any]) -> dict[str, Any]:
    def share(ranking: list[Any]) -> float:
        return round(len(set(ranking[: len(changed)]) & set(changed)) / len(changed), 4)

    found = {"changed": len(changed), "mek": share(ours)}
    print(found, flush=True)
    if PEER_PYTHON.value:
        theirs = run_peer(PEER_PYTHON.value, "cleanlab_audit.py", job)
        found[f"cleanlab {theirs['version']}"] = share(theirs["ranking"])
    return found


def suggestions() -> dict[str, Any]:
    """The linear classifier and the default one each make their own suggestions."""
    found: dict[str, list[float]] = {}
    for seed, encoder in itertools.product(SEEDS, ("linear", None)):
        rows = draw("banking77", seed)
        train = functools.partial(mek.train, "classifier", encoder=encoder, seed=seed)
        pool, labelled = rows["train"], rows["train"][:FIRST_LABELS]
        texts = [row["text"] for row in pool]
        while len(labelled) < SUGGESTED_LABELS:
            chosen = mek.suggest(train(labelled), texts, EACH_ROUND, labelled=labelled)
            labelled += [pool[one.row] for one in chosen]
        for way, own in (("suggested", labelled), ("random", pool[:RANDOM_LABELS])):
            model = train(own)
            for split in ("dev", "test"):
                scores = found.setdefault(f"{len(own)} {way}, {encoder or 'default'}, {split}", [])
                scores.append(round(100 * model.evaluate(rows[split])["accuracy"], 2))
        print(found, flush=True)
    means = {
        name: {"mean": round(statistics.mean(own), 2), "by_seed": own}
        for name, own in found.items()
    }
    return {"seeds": SEEDS, **means}


def main(argv: list[str]) -> None:
    parts = {one.__name__: one for one in (calibration, audit, suggestions)}
    if not argv[1:] or not set(argv[1:]) <= set(parts):
        raise app.UsageError(f"Name any of: {', '.join(parts)}.")
    warnings.simplefilter("ignore", mek.MekWarning)
    for name in argv[1:]:
        record(f"loop_{name}", parts[name]())


if __name__ == "__main__":
    app.run(main)
