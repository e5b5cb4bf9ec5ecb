"""Times the entity recogniser of spaCy's `en_core_web_lg`, or the job's `model`, on some sentences.

    python spacy_prediction.py JOB.json

Runs in an environment that has spaCy and the model, and imports nothing from mek. The job holds
`sentences` (lists of tokens), those to time `alone`, and `repeats`. With `as_strings`, the times
include tokenising. If `use_blis` is false, NumPy multiplies the matrices. The last line of output
is a JSON object, with the seconds of each pass over the sentences at the fastest batch size tried.
"""

import argparse
import json
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import NumpyOps, set_current_ops

MODEL = "en_core_web_lg"
# The recogniser has an encoder of its own, so it does not need the shared `tok2vec`.
OTHER_COMPONENTS = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
BATCH_SIZES = (64, 256, 1024)
TRIAL_SENTENCES = 1024


def find_entities(nlp: Language, sentences: list[Any], batch_size: int) -> list[list[tuple]]:
    # Fresh documents each pass: the recogniser keeps any entities that a document already has.
    docs = (one if isinstance(one, str) else Doc(nlp.vocab, words=one) for one in sentences)
    entities = []
    for doc in nlp.pipe(docs, batch_size=batch_size):
        entities.append(
            [(span.start, span.end, span.label_) for span in doc.spans.get("sc", doc.ents)]
        )
    return entities


def time_pass(nlp: Language, sentences: list[Any], batch_size: int) -> float:
    start = time.perf_counter()
    find_entities(nlp, sentences, batch_size)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Time spaCy's entity recogniser.")
    parser.add_argument("job", type=Path, help="the job's JSON file")
    job = json.loads(parser.parse_args().job.read_text(encoding="utf-8"))
    sentences, alone = job["sentences"], job["alone"]

    set_current_ops(NumpyOps(use_blis=job.get("use_blis", True)))
    nlp = (
        spacy.load(job["model"]) if "model" in job else spacy.load(MODEL, exclude=OTHER_COMPONENTS)
    )
    # A full pass first, so that no timed one pays for adding words to spaCy's vocabulary.
    entities = find_entities(nlp, sentences, nlp.batch_size)
    if job.get("as_strings"):
        sentences, alone = (list(map(" ".join, part)) for part in (sentences, alone))
        list(map(nlp.make_doc, sentences))
    trial = sentences[:TRIAL_SENTENCES]
    batch_size = min(BATCH_SIZES, key=lambda size: time_pass(nlp, trial, size))

    result = {
        "entities": entities,
        "seconds_alone": [time_pass(nlp, [one], 1) for one in alone],
        "seconds": [time_pass(nlp, sentences, batch_size) for _ in range(job["repeats"])],
        "batch_size": batch_size,
        "versions": {
            "spacy": version("spacy"),
            "thinc": version("thinc"),
            f"{nlp.lang}_{nlp.meta['name']}": nlp.meta["version"],
        },
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
