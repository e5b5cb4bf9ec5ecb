"""The models that the benchmarks of prediction run. Most are CoNLL-2003 taggers."""

from pathlib import Path
from typing import Any

import mek
from experiments import contextual
from experiments.benchmarks.common import FULL_SIZE
from experiments.benchmarks.defaults.sets import SETS, Row
from experiments.conll2003 import DATA_SET as CONLL
from experiments.data_set import default_data_dir
from experiments.snips_intent import DATA_SET as INTENTS
from experiments.stand_ins import CRAWL, EXPLOSION, GLOVE

# An encoder takes most of the time, so the size of the vocabulary hardly matters.
_BRIEF: dict[str, Any] = {"epochs": 1, "dev": None, "holdout": 0.005, "train_share": 0.01}


def _with_transformer(source: str, settings: dict[str, int]) -> dict[str, Any]:
    return _BRIEF | settings | {"embeddings": [GLOVE, EXPLOSION, source], "recipe": "best"}


# One epoch makes a model no faster or slower. Only the first two are scored.
_CHOICES: dict[str, dict[str, Any]] = {
    "default": {},
    "full_size": FULL_SIZE,
    "one_table": {"embeddings": [GLOVE], "epochs": 1},
    "three_tables": {"embeddings": [GLOVE, EXPLOSION, CRAWL], "epochs": 1},
    "classifier": FULL_SIZE | {"epochs": 1},
    "two_tables": {"embeddings": [GLOVE, EXPLOSION], "epochs": 1},
    "cove": _BRIEF | {"embeddings": [GLOVE, contextual.COVE], "encoder_bits": 32},
    "elmo": _BRIEF | {"embeddings": [GLOVE, contextual.ELMO], "encoder_bits": 32},
    "bert": _with_transformer(contextual.BERT, {"encoder_bits": 32}),
    "bert_8_bits": _with_transformer(*contextual.QUICKER["+ BERT in 8 bits"]),
    "bert_8_blocks": _with_transformer(*contextual.QUICKER["+ 8 of its blocks"]),
    "minilm": _with_transformer(*contextual.QUICKER["+ MiniLM in 8 bits"]),
}


def rows_of(name: str) -> dict[str, list[Row]]:
    """Returns the splits that seed 1 gets in the benchmark of defaults."""
    return SETS[name].draw(1, default_data_dir())


def model_folder(name: str, parent: str) -> Path:
    """Trains the model, unless it is there already. One that is named for a set has no flags."""
    if (folder := Path(parent, name)).exists():
        return folder
    if name in SETS:
        mek.train(SETS[name].task, rows_of(name)["train"], out=folder, seed=1)
    else:
        data = INTENTS if name == "classifier" else CONLL
        files = data.files()
        choices: dict[str, Any] = {"dev": files["dev"]} | _CHOICES[name]
        mek.train(data.task, files["train"], out=folder, seed=1, **choices)
    return folder
