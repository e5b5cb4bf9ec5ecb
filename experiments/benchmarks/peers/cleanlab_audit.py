"""cleanlab's ranking of wrong labels, from the out-of-fold probabilities of the usual baselines.

    python cleanlab_audit.py JOB.json

The job has `rows`, and for a tagger the `entities` to rank, each as (sentence, start, end).
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from cleanlab.token_classification.rank import get_label_quality_scores as get_token_scores
from crfsuite_tagger import features
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_union
from sklearn_crfsuite import CRF


def class_qualities(rows: list[Any]) -> Any:
    vectoriser = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True, min_df=2),
    )
    _, labels = np.unique([row["label"] for row in rows], return_inverse=True)
    inputs = vectoriser.fit_transform([row["text"] for row in rows]).astype(np.float32)
    model = LogisticRegression(C=3, solver="newton-cg")
    probabilities = cross_val_predict(model, inputs, labels, cv=5, method="predict_proba")
    return get_label_quality_scores(labels, probabilities)


def entity_qualities(rows: list[Any], entities: list[list[int]]) -> Any:
    """As cleanlab's tutorial does, it merges B and I. An entity gets its worst token's score."""
    types = sorted({tag[2:] for row in rows for tag in row["tags"]})
    inputs, probabilities = [features(row["tokens"]) for row in rows], {}
    for learnt, held in KFold(3).split(rows):
        model = CRF(algorithm="lbfgs", c1=0.1, c2=0.1, max_iterations=100)
        model.fit([inputs[at] for at in learnt], [rows[at]["tags"] for at in learnt])
        members = np.array([[tag[2:] == one for one in types] for tag in model.classes_])
        for at in held:
            marginals = model.predict_marginals_single(inputs[at])
            probabilities[at] = (
                np.array([[m[t] for t in model.classes_] for m in marginals]) @ members
            )
    labels = [[types.index(tag[2:]) for tag in row["tags"]] for row in rows]
    _, scores = get_token_scores(labels, [probabilities[at] for at in range(len(rows))])
    return [scores[at].iloc[start:end].min() for at, start, end in entities]


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_bytes())
    entities = job.get("entities")
    found = entity_qualities(job["rows"], entities) if entities else class_qualities(job["rows"])
    ranking = np.argsort(found, kind="stable").tolist()
    print(json.dumps({"ranking": ranking, "version": version("cleanlab")}))
