"""Where the public data sets and the stand-in vectors are found."""

import os
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("MEK_DATA", Path(__file__).parents[2] / "shared" / "data"))
VECTORS = Path(os.environ.get("MEK_TEST_VECTORS", "~/.cache/mek-test-vectors")).expanduser()

GLOVE = VECTORS / "glove.6B.100d.txt"
EXPLOSION = VECTORS / "explosion.300d.bin"


class DataSet(NamedTuple):
    task: str
    metric: str
    train: Path
    dev: Path
    test: Path


def _data_set(task: str, metric: str, folder: str, *names: str) -> DataSet:
    return DataSet(task, metric, *(DATA / folder / name for name in names))


DATA_SETS = {
    "conll2003": _data_set("tagger", "f1", "conll2003", "eng.train.gz", "eng.testa", "eng.testb"),
    "twpos": _data_set("tagger", "accuracy", "twpos", "oct27.train", "oct27.dev", "oct27.test"),
    "snips_slots": _data_set("tagger", "f1", "snips", "train", "valid", "test"),
    "snips_intent": _data_set("classifier", "accuracy", "snips", "train", "valid", "test"),
    "sst2": _data_set(
        "classifier",
        "accuracy",
        "sst2",
        "stsa.binary.phrases.train.gz",
        "stsa.binary.dev",
        "stsa.binary.test",
    ),
}
