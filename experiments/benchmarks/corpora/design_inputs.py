"""Writes what `designs` trains on, so that it can run on a machine that has only Keras.

python -m experiments.benchmarks.corpora.design_inputs FOLDER
"""

import json
import random
from pathlib import Path

import numpy as np
from absl import app

import mek
from experiments.benchmarks.corpora.sets import file_of, rows_of

_MOST_SENTENCES = 7051  # as many as LitBank has


def main(arguments: list[str]) -> None:
    for name in ("litbank", "germeval"):
        train = rows_of(name, "train")
        splits = {"train": random.Random(0).sample(train, _MOST_SENTENCES)}
        splits["dev"] = rows_of(name, "dev")
        words = sorted({word for rows in splits.values() for row in rows for word in row["tokens"]})
        # Any model of this data has the tables as the default recipe narrows and scales them.
        model = mek.train("spans", file_of(name, "dev"), epochs=1, train_share=0.1, holdout=0)
        tables = model._network._features.embeddings
        tenths = np.round(10 * np.hstack([table.unseen_vectors(words) for table in tables]))
        np.savez_compressed(
            Path(arguments[1], f"{name}.npz"),
            tenths=tenths.clip(-127, 127).astype(np.int8),
            text=json.dumps(splits | {"words": words}).encode(),
        )


if __name__ == "__main__":
    app.run(main)
