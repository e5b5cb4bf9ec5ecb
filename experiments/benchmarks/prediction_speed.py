"""Times tagging of the CoNLL-2003 test sentences, against spaCy's entity recogniser.

    python -m experiments.benchmarks.prediction_speed --peer_python=PYTHON [--model=DIR]

Both sides get the same tokens, are warmed up, and may use every core. mek's time runs from tokens
to results with confidences, and it keeps nothing from one call to the next. Without `--model`, the
default tagger on two tables is first trained for one epoch, which makes it no faster or slower.
"""

import statistics
import tempfile
import time

from absl import app, flags

import mek
from experiments.benchmarks.common import record, run_peer
from experiments.conll2003 import DATA_SET as CONLL
from experiments.stand_ins import EXPLOSION, GLOVE
from mek.runtime.model import Model
from mek.text.corpus import read_corpus

PEER = flags.DEFINE_string("peer_python", None, "A Python that has en_core_web_lg.", required=True)
MODEL = flags.DEFINE_string("model", None, "A tagger's folder.")
REPEATS = flags.DEFINE_integer("repeats", 3, "Timed passes on each side of the peer's turn.")


def time_passes(model: Model, texts: list) -> list[float]:
    seconds = []
    for _ in range(1 + REPEATS.value):
        started = time.perf_counter()
        model.predict(texts)
        seconds.append(time.perf_counter() - started)
    return seconds[1:]


def compare(model: Model) -> None:
    sentences = [example.tokens or [] for example in read_corpus(CONLL.file("test")).examples]
    tokens = sum(map(len, sentences))
    ours = time_passes(model, sentences)
    job = {"sentences": sentences, "repeats": REPEATS.value}
    peer = run_peer(str(PEER.value), "spacy_prediction.py", job)
    ours += time_passes(model, sentences)
    from_strings = time_passes(model, [" ".join(sentence) for sentence in sentences])
    record(
        "prediction_speed",
        {
            "tokens": tokens,
            "mek_tokens_a_second": [round(tokens / seconds) for seconds in ours],
            "mek_from_strings": [round(tokens / seconds) for seconds in from_strings],
            "spacy_tokens_a_second": [round(tokens / seconds) for seconds in peer["seconds"]],
            "ratio_of_medians": round(
                statistics.median(peer["seconds"]) / statistics.median(ours), 2
            ),
            "spacy_batch_size": peer["batch_size"],
            "peer_versions": peer["versions"],
        },
    )


def main(_: list[str]) -> None:
    if MODEL.value:
        compare(mek.load(MODEL.value))
        return
    with tempfile.TemporaryDirectory() as scratch:
        train, tables = CONLL.file("train"), [GLOVE, EXPLOSION]
        compare(mek.train("tagger", train, out=scratch, embeddings=tables, epochs=1))


if __name__ == "__main__":
    app.run(main)
