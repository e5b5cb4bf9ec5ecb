"""WNUT-17: rare and emerging entities in noisy text."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="tagger",
    metric="f1",
    folder="wnut17",
    splits={
        "train": "wnut17train.conll",
        "dev": "emerging.dev.conll",
        "test": "emerging.test.annotated",
    },
    embeddings=["glove-27b-200", "glove-840b-300", "w2v-30m-150"],
    terms="By Derczynski et al. (2017), said to be under CC BY 4.0",
    source="https://raw.githubusercontent.com/leondz/emerging_entities_17/"
    "e52a2d2a71ac1a051ca2d532eef28653c5c02603",
    sha256={
        "emerging.dev.conll": "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
        "emerging.test.annotated": (
            "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0"
        ),
        "wnut17train.conll": "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
    },
    paper_settings={
        "units": 100,
        "word_dropout": 0.0,
        "batch_size": 20,
        "epochs": 60,
        "patience": 20,
    },
)

if __name__ == "__main__":
    launch(DATA_SET)
