"""SST-5: five grades of sentiment, by the biattentive classifier, trained on phrases."""

import dataclasses

from experiments import sst2
from experiments.launcher import launch

DATA_SET = dataclasses.replace(
    sst2.DATA_SET,
    folder="sst5",
    splits={"train": "stsa.fine.phrases.train", "dev": "stsa.fine.dev", "test": "stsa.fine.test"},
    embeddings=["glove-840b-300"],
    sha256={
        "stsa.fine.dev": "b2f76c62b960f9fda5c6d751edb125abab4f878eb94a8754239b7f4af647f4c3",
        "stsa.fine.phrases.train": (
            "1aab94031aba8fbe204d0c92744e1ce7952836a1f699846a0de4abb6452d12cd"
        ),
        "stsa.fine.test": "0e2ebb450c231f7b3d67fc932066e7bb26ae7bad8c88488f45ed44ef02eb3c73",
    },
    settings={"encoder": "bcn"},
)

if __name__ == "__main__":
    launch(DATA_SET)
