"""The CoNLL-2003 taggers, and the Snips classifier, that the benchmarks of prediction run."""

from pathlib import Path
from typing import Any

import mek
from experiments import contextual
from experiments.benchmarks.common import FULL_SIZE
from experiments.conll2003 import DATA_SET as CONLL
from experiments.snips_intent import DATA_SET as INTENTS
from experiments.stand_ins import CRAWL, EXPLOSION, GLOVE

# One epoch makes a model no faster or slower. Only the default one is scored.
_CHOICES: dict[str, dict[str, Any]] = {
    "default": FULL_SIZE,
    "one_table": {"embeddings": [GLOVE], "epochs": 1},
    "three_tables": {"embeddings": [GLOVE, EXPLOSION, CRAWL], "epochs": 1},
    "classifier": FULL_SIZE | {"epochs": 1},
    "two_tables": {"embeddings": [GLOVE, EXPLOSION], "epochs": 1},
    "cove": {"embeddings": [GLOVE, contextual.COVE], "epochs": 1},
    "elmo": {"embeddings": [GLOVE, contextual.ELMO], "epochs": 1},
    # BERT takes nearly all of the time, so the size of the vocabulary does not matter.
    "bert": {
        "embeddings": [GLOVE, EXPLOSION, contextual.BERT],
        "recipe": "best",
        "epochs": 1,
        "dev": None,
        "holdout": 0.005,
        "train_share": 0.01,
    },
}


def model_folder(name: str, parent: str) -> Path:
    """Trains the model, unless it is there already."""
    if not (folder := Path(parent, name)).exists():
        data = INTENTS if name == "classifier" else CONLL
        files = data.files()
        choices: dict[str, Any] = {"dev": files["dev"]} | _CHOICES[name]
        mek.train(data.task, files["train"], out=folder, seed=1, **choices)
    return folder
