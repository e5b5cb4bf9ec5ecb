"""MIT restaurant: slots in searches for a restaurant."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="tagger",
    metric="f1",
    folder="mit-restaurant",
    splits={"train": "train", "dev": "valid", "test": "test"},
    embeddings=["glove-840b-300"],
    terms="Put the files of data/MIT_corpus/restaurant in github.com/sz128/"
    "slot_filling_and_intent_detection_of_SLU there, or set --data_dir. It is by Liu et al. "
    "(2013), distributed for research",
)

if __name__ == "__main__":
    launch(DATA_SET)
