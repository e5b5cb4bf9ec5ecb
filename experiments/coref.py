"""LitBank: coreference in the openings of a hundred novels, by span ranking.

Of every ten documents, in the order of their names, the ninth is for dev and the tenth for test.
The paper's recipe drops singletons, and the others learn and score them.
"""

from pathlib import Path

from experiments.data_set import DataSet
from experiments.joining import join_documents
from experiments.launcher import launch
from mek.reporting import Reporter

_SPLITS = [*["train"] * 8, "dev", "test"]


def documents_of(folder: Path, pattern: str, split: str) -> list[Path]:
    found = {path.name.removesuffix(".gz"): path for path in folder.glob(pattern)}
    return [found[name] for at, name in enumerate(sorted(found)) if _SPLITS[at % 10] == split]


def gather(folder: Path, split: str, reporter: Reporter) -> Path | None:
    own = documents_of(folder, "coref/conll/*.conll*", split)
    return join_documents(own, "coref", split, reporter) if own else None


DATA_SET = DataSet(
    task="coref",
    metric="f1",
    folder="litbank",
    splits={"train": "train", "dev": "dev", "test": "test"},
    embeddings=["glove-840b-300"],
    terms="Clone github.com/dbamman/litbank there, or set --data_dir. It is by Bamman, Lewke and "
    "Mansoor (2020), under CC BY 4.0",
    gather=gather,
)

if __name__ == "__main__":
    launch(DATA_SET)
