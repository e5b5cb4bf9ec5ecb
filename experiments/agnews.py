"""AG News: the topics of news items. It has no dev split, so training data is held out."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="classifier",
    metric="accuracy",
    folder="agnews",
    splits={"train": "train.csv", "test": "test.csv"},
    embeddings=["glove-840b-300", "googlenews-300"],
    terms="By Antonio Gulli, and Zhang et al. (2015), for non-commercial use only",
    source="https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/"
    "555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv",
    sha256={
        "train.csv": "76a0a2d2f92b286371fe4d4044640910a04a803fdd2538e0f3f29a5c6f6b672e",
        "test.csv": "521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699",
    },
    reading={"label_column": "1", "text_column": ("2", "3"), "header": False},
    paper_settings={
        "units": 200,
        "dense_units": 0,
        "max_tokens": 100,
        "optimizer": "adadelta",
        "learning_rate": 1.0,
        "weight_decay": 0.0,
        "batch_size": 100,
        "epochs": 10,
    },
)

if __name__ == "__main__":
    launch(DATA_SET)
