"""TREC: six kinds of question, by the biattentive classifier. --nocoarse_labels gives all fifty."""

from experiments import sst2
from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="classifier",
    metric="accuracy",
    folder="trec",
    splits={"train": "TREC.train", "test": "TREC.test"},
    embeddings=["glove-840b-300"],
    terms="By Li and Roth (2002), distributed for research",
    source=f"{sst2.DATA_SET.source}/raw",
    sha256={
        "TREC.test": "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e",
        "TREC.train": "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3",
    },
    reading={"coarse_labels": True},
    settings={"encoder": "bcn"},
)

if __name__ == "__main__":
    launch(DATA_SET)
