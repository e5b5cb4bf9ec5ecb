"""spaCy's `spancat`, from its default config with static vectors. See steps.py.

The job also names the `language` and the pipeline that has its `vectors`. By default spancat sees
only spans of up to three tokens, so here it gets the lengths of 95% of the training spans, if those
are longer. A tenth of the training file is held out, to stop training and to pick the best step.
"""

import math
import shutil
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train as train_pipeline
from spacy.tokens import Doc, DocBin, Span
from steps import Job, Row, hold_out, run_step
from thinc.api import NumpyOps, set_current_ops

KEY = "sc"
COVERED = 0.95
LEAST_SCORE = 0.05


def train(job: Job, rows: list[Row], out: Path) -> None:
    scratch, vocab = Path(job["scratch"]), spacy.blank(job["language"]).vocab
    lengths = sorted(end - start for row in rows for start, end, _ in row["spans"])
    longest = max(3, lengths[math.ceil(COVERED * len(lengths)) - 1])
    overrides = {
        "system.seed": job["seed"],
        "paths.vectors": job["vectors"],
        "components.tok2vec.model.embed.include_static_vectors": True,
        "components.spancat.suggester.sizes": list(range(1, longest + 1)),
    }
    for split, part in zip(("train", "dev"), hold_out(rows), strict=True):
        docs = [Doc(vocab, words=row["tokens"]) for row in part]
        for doc, row in zip(docs, part, strict=True):
            doc.spans[KEY] = [Span(doc, *one) for one in row["spans"]]
        DocBin(docs=docs).to_disk(path := scratch / f"{split}.spacy")
        overrides[f"paths.{split}"] = str(path)
    init_config(lang=job["language"], pipeline=["spancat"]).to_disk(
        config := scratch / "config.cfg"
    )
    set_current_ops(NumpyOps(use_blis=False))  # BLIS is slow on processors that it does not know
    train_pipeline(config, scratch / "trained", overrides=overrides)
    shutil.copytree(scratch / "trained" / "model-best", out, dirs_exist_ok=True)


def predict(sentences: list[list[str]], out: Path) -> list[list[tuple]]:
    """Returns spans with their scores, so that a threshold can be chosen afterwards."""
    nlp = spacy.load(out)
    spancat: Any = nlp.get_pipe("spancat")
    spancat.cfg["threshold"] = LEAST_SCORE
    docs = nlp.pipe((Doc(nlp.vocab, words=tokens) for tokens in sentences), batch_size=64)
    return [
        [
            (one.start, one.end, one.label_, float(score))
            for one, score in zip(spans, spans.attrs.get("scores", ()), strict=True)
        ]
        for spans in (doc.spans[KEY] for doc in docs)
    ]


if __name__ == "__main__":
    run_step(["spacy"], train, predict)
