"""TW-POS: parts of speech in tweets, with the oct27 split."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="tagger",
    metric="accuracy",
    folder="twpos",
    splits={"train": "oct27.train", "dev": "oct27.dev", "test": "oct27.test"},
    embeddings=["glove-27b-200", "glove-840b-300", "w2v-30m-150"],
    terms="By Gimpel et al. (2011) and Owoputi et al. (2013), said to be under CC BY",
    source="https://raw.githubusercontent.com/brendano/ark-tweet-nlp/"
    "72755ccd1b29ba8e1dbbb49efe57ba9723c0013b/data/twpos-data-v0.3/oct27.splits",
    sha256={
        "oct27.dev": "046e9c57ed2549b4dec08a9a7bccf8ec7f742faaa7b55d840408f2dfd1356851",
        "oct27.test": "77f868fcd300d0acdd7bb8db28c961fcbe50d9cd0d48046e8fbec4b9f86bf814",
        "oct27.train": "e55a63da62838a28b308bd1be0b5c903ac242ef208dc59838f4b39aa33b11948",
    },
)

if __name__ == "__main__":
    launch(DATA_SET)
