"""Trains scikit-learn's, fastText's or SetFit's classifier, and times its prediction.

    python classifier_prediction.py JOB.json

The job holds the `peer`, the training `rows`, the `texts` and `repeats`. The last line of output
has the seconds of each pass, for each pipeline.
"""

import json
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from steps import Row

Pipelines = dict[str, Callable[[list[str]], Any]]


def scikit_learn(rows: list[Row], scratch: Path) -> Pipelines:
    """The peer that is scored has character n-grams. The usual one has only words."""
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC
    from svm_classifier import train

    train({"seed": 1}, rows, scratch)
    plain = make_pipeline(TfidfVectorizer(), LinearSVC())
    plain.fit([row["text"] for row in rows], [row["label"] for row in rows])
    return {"svm": joblib.load(scratch / "model.joblib").predict, "svm_on_words": plain.predict}


def fast_text(rows: list[Row], scratch: Path) -> Pipelines:
    import fasttext
    from fasttext_classifier import THREADS, normalise, write

    model = fasttext.train_supervised(write(scratch / "train.txt", rows), thread=THREADS)
    return {"fasttext": lambda texts: model.predict(list(map(normalise, texts)))}


def set_fit(rows: list[Row], scratch: Path) -> Pipelines:
    """One step of training leaves it as fast as many would."""
    from setfit import SetFitModel
    from setfit_classifier import train

    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    train({"model": encoder, "steps": 1, "seed": 1, "scratch": str(scratch)}, rows, scratch)
    return {"setfit": SetFitModel.from_pretrained(str(scratch)).predict}


if __name__ == "__main__":
    job = json.loads((path := Path(sys.argv[1])).read_bytes())
    fit = {"sklearn": scikit_learn, "fasttext": fast_text, "setfit": set_fit}[job["peer"]]
    passes = {
        name: timeit.repeat(partial(run, job["texts"]), number=1, repeat=job["repeats"])
        for name, run in fit(job["rows"], path.parent).items()
    }
    print(f"\n{json.dumps(passes)}")
