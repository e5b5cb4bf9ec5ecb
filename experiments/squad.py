"""SQuAD 1.1: questions on Wikipedia's paragraphs, by the attentive reader.

Its test set is not public, so the official dev set is scored as "test", and training articles are
held out to pick the best epoch.
"""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="qa",
    metric="f1",
    folder="squad",
    splits={"train": "train-v1.1.json", "test": "dev-v1.1.json"},
    embeddings=["glove-840b-300"],
    terms="By Rajpurkar et al. (2016), under CC BY-SA 4.0",
    source="https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/"
    "eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset",
    sha256={
        "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
        "train-v1.1.json": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    },
    settings={"holdout": 0.05},
)

if __name__ == "__main__":
    launch(DATA_SET)
