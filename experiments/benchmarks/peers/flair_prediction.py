"""Times a Flair biLSTM-CRF of mek's size on tokenised sentences.

    python flair_prediction.py JOB.json

The job and the output are as for spacy_prediction.py. The tagger has 100-wide word vectors and no
characters, and is untrained, so it reports no entities.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

from flair.data import Dictionary, Sentence
from flair.embeddings import OneHotEmbeddings
from flair.models import SequenceTagger

BATCH_SIZE = 128


def dictionary(items: list[str], with_unknown: bool) -> Dictionary:
    made = Dictionary(add_unk=with_unknown)
    for item in items:
        made.add_item(item)
    return made


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    words = dictionary([word for tokens in job["sentences"] for word in tokens], True)
    types = dictionary(["PER", "LOC", "ORG", "MISC"], False)
    types.span_labels = True
    tagger = SequenceTagger(
        OneHotEmbeddings(words, embedding_length=100),
        types,
        "ner",
        hidden_size=128,
        reproject_embeddings=False,
    ).eval()
    # Left random, it would spend its time making an entity of every token.
    tagger.linear.bias.data[tagger.label_dictionary.get_idx_for_item("O")] = 100

    def seconds(sentences: list[list[str]]) -> float:
        started = time.perf_counter()
        tagger.predict(list(map(Sentence, sentences)), mini_batch_size=BATCH_SIZE)
        return time.perf_counter() - started

    seconds(job["alone"])
    result = {
        "seconds": [seconds(job["sentences"]) for _ in range(job["repeats"])],
        "seconds_alone": [seconds([tokens]) for tokens in job["alone"]],
        "versions": {name: version(name) for name in ("flair", "torch")},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
