"""CoNLL-2003: named entities in English news."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="tagger",
    metric="f1",
    folder="conll2003",
    splits={"train": "eng.train", "dev": "eng.testa", "test": "eng.testb"},
    embeddings=["glove-6b-100", "senna-50"],
    terms="Its text is licensed: ask NIST for rcv1.tar.xz "
    "(trec.nist.gov/data/reuters/reuters.html), run bin/make.eng.2016 from the task's ner.tgz "
    "(www.clips.uantwerpen.be/conll2003/ner), and put eng.train, eng.testa and eng.testb there, "
    "or set --data_dir",
)

if __name__ == "__main__":
    launch(DATA_SET)
