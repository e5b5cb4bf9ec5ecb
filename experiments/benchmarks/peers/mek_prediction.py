"""Prints a saved model's tags or labels for a job's inputs, with the mek on `PYTHONPATH`.

It also times them: all in one call, and then some alone. Each time is of a newly loaded model.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import mek

ALONE, PASSES = 200, 3


def timed(folder: str, calls: list[list[Any]]) -> float:
    """Returns the mean milliseconds for a text."""
    model = mek.load(folder)
    model.predict([["qxzv"]])  # subword tokenisers are parsed on first use
    started = time.perf_counter()
    count = sum(len(model.predict(texts)) for texts in calls)
    return 1000 * (time.perf_counter() - started) / count


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_bytes())
    ways = {"together": [job["inputs"]], "alone": [[one] for one in job["inputs"][-ALONE:]]}
    milliseconds = {
        way: round(statistics.median(timed(job["out"], calls) for _ in range(PASSES)), 4)
        for way, calls in (ways.items() if job["is_timed"] else ())
    }
    results = mek.load(job["out"]).predict(job["inputs"])
    if job["task"] == "tagger":
        predictions = [[token["tag"] for token in result["tokens"]] for result in results]
    else:
        predictions = [result["label"] for result in results]
    print(json.dumps({"predictions": predictions, "milliseconds": milliseconds}))
