"""The CoNLL-2003 taggers, and the Snips classifier, that the benchmarks of prediction run."""

from pathlib import Path
from typing import Any

import mek
from experiments.conll2003 import DATA_SET as CONLL
from experiments.snips_intent import DATA_SET as INTENTS
from experiments.stand_ins import CRAWL, EXPLOSION, GLOVE

# One epoch makes a model no faster or slower. Only the default one is scored.
_CHOICES: dict[str, dict[str, Any]] = {
    "default": {},
    "one_table": {"embeddings": [GLOVE], "epochs": 1},
    "three_tables": {"embeddings": [GLOVE, EXPLOSION, CRAWL], "epochs": 1},
    "classifier": {"epochs": 1},
}


def model_folder(name: str, parent: str) -> Path:
    """Trains the model, unless it is there already."""
    if not (folder := Path(parent, name)).exists():
        data = INTENTS if name == "classifier" else CONLL
        files = data.files()
        mek.train(data.task, files["train"], dev=files["dev"], out=folder, seed=1, **_CHOICES[name])
    return folder
