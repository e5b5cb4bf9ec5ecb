"""Stores one of everything that users keep, with its answers, for later versions to open.

    python -m tests.promises.record NAME

Run it when a stored format changes, with a new NAME. Never change what is already in `stored/`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

import mek
import mek.models  # registers `TextTagger` for loading
from mek.cli.main import main
from mek.reporting import Reporter

STORED = Path(__file__).with_name("stored")
TEXTS = ["Ana loves Rome.", "Zürich hates Ida Silva and cats", ""]
ZOO_INPUTS = {
    "entailment": [TEXTS[:2]],
    "qa": [["Who hates?", TEXTS[1]]],
    "srl": [TEXTS[0], {"text": TEXTS[1], "predicates": ["hates"]}],
    "coref": ["Omar Silva hates Rome. Omar hates."],
}
RUN = {"units": 3, "epochs": 3, "learning_rate": 0.1, "character_filters": 0}

_PEOPLE, _PLACES = ["Ana", "Omar", "Zoë"], ["Rome", "Zürich", "東京"]
_IDS = {
    "words": np.array([[2, 3, 4], [4, 1, 0]]),
    "characters": np.array([[[2, 3], [3, 0], [4, 4]], [[4, 4], [1, 2], [0, 0]]]),
}
_TAGS = np.array([[1, 2, 0], [0, 1, 0]])


def answers(folder):
    """Returns what the things in a folder compute."""
    models = ("tagger", "classifier", "small", "contextual")
    found = {name: mek.load(folder / name).predict(TEXTS) for name in models}
    stack = keras.saving.load_model(folder / "contextual.keras")
    found["states"] = np.asarray(stack(stack.layers[0].character_ids([TEXTS]))).tolist()
    found["table"] = mek.vectors.open_table(folder / "table")["Rome"].tolist()
    model = keras.saving.load_model(folder / "layers.keras")
    found["marginals"] = np.asarray(mek.crf.marginals(model(_IDS))).tolist()
    model.train_on_batch(_IDS, _TAGS)  # so the optimiser's moments count too
    found["scores"] = model.test_on_batch(_IDS, _TAGS, return_dict=True)
    if (path := folder / "text_tagger.keras").exists():  # since 0.2
        found["text_tagger"] = keras.saving.load_model(path).tag(TEXTS)
        found["linear"] = mek.load(folder / "linear").predict(TEXTS)
        found["blend"] = mek.load(folder / "blend").predict(TEXTS)
        network = keras.saving.load_model(folder / "classifier/model.keras")
        found["8-bit tables"] = np.asarray(network({"words": _IDS["words"]})).tolist()
    return json.loads(json.dumps(found, default=float))


def zoo_answers(folder):
    return {task: mek.load(folder / task).predict(given) for task, given in ZOO_INPUTS.items()}


def write_zoo(folder, table):
    from tests.tasks import toy_files

    small = {"units": 3, "epochs": 25, "learning_rate": 0.05, "batch_size": 5, "dropout": 0}
    small |= {"embeddings": [table], "output_dropout": 0, "character_filters": 0}
    own = {"srl": {"layers": 2}, "coref": {"dense_units": 8, "span_dim": 4, "span_ratio": 0.5}}
    with tempfile.TemporaryDirectory() as scratch:
        for task in ZOO_INPUTS:
            data = toy_files.write(Path(scratch), task)
            mek.train(task, data, dev=data, out=folder / task, **small, **own.get(task, {}))
            (folder / task / "curves.png").unlink()
    (folder / "answers.json").write_text(json.dumps(zoo_answers(folder)) + "\n", encoding="ascii")


def joint_answers(folder):
    return mek.load(folder / "model").predict(TEXTS)


def write_joint(folder):
    data, tables = folder.parent / "train.jsonl", [mek.vectors.open_table(folder.parent / "table")]
    mek.train(
        "joint", data, dev=data, out=folder / "model", embeddings=tables, **RUN | {"epochs": 9}
    )
    (folder / "model/curves.png").unlink()
    (folder / "answers.json").write_text(json.dumps(joint_answers(folder)) + "\n", encoding="ascii")


def train_unfinished(folder, **choices):
    data = folder / "train.jsonl"
    tables = [mek.vectors.open_table(folder / "table")]
    return mek.train(
        "tagger", data, dev=data, out=folder / "run", embeddings=tables, **RUN, **choices
    )


class StopAfterAnEpoch(Reporter):
    def note(self, message):
        if message.startswith("Epoch"):
            raise InterruptedError


def _write_models(folder, sources):
    from gensim.models import fasttext

    from tests.vectors.test_hub import make_model, wordpiece

    rows = [
        {"tokens": [who, verb, where, "."], "tags": ["B-PER", "O", "B-LOC", "O"], "label": verb}
        for who in _PEOPLE
        for verb in ("loves", "hates")
        for where in _PLACES
    ]
    data = folder / "train.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="ascii")
    words = [*_PEOPLE, *_PLACES, "Ida", "loves", "hates"]
    table = mek.vectors.from_arrays(words, np.random.default_rng(0).normal(size=(len(words), 3)))
    table.save(folder / "table")
    subwords = fasttext.FastText([words], vector_size=3, min_count=1, bucket=20, workers=1)
    fasttext.save_facebook_model(subwords, str(sources / "subwords.bin"))
    make_model(sources / "hub", wordpiece())

    os.chdir(sources)  # so that the tables' names hold no path
    shared = {"dev": data, "embeddings": [table, "subwords.bin", "hf:hub"], **RUN, "epochs": 9}
    tagger = {"recipe": "best", "character_filters": 2, "character_dim": 2, "trait_dim": 2}
    mek.train("tagger", data, out=folder / "tagger", **shared | tagger, missing="predicted")
    narrowed = {"table_dim": 2, "text_column": "tokens"}
    linear = {"encoder": "linear", "embeddings": shared["embeddings"]}
    mek.train("classifier", data, out=folder / "linear", **narrowed | linear)
    classifier = {"combine": "gated", "combined_dim": 3, "blend": False, **narrowed}
    mek.train("classifier", data, out=folder / "classifier", **shared | classifier)
    blend = {"encoder": "conv", "filters": 1, "blend": True, "embeddings": [table], "epochs": 2}
    mek.train("classifier", data, out=folder / "blend", dev=data, **narrowed | blend)
    _write_contextual(folder, sources, table, dev=data, text_column="tokens")
    assert main(["shrink", f"{folder}/tagger", f"--data={data}", f"--out={folder}/small"]) == 0
    try:
        train_unfinished(folder, reporter=StopAfterAnEpoch())
    except InterruptedError:
        return table


def _write_contextual(folder, sources, table, **choices):
    from mek.layers import CoVe, ELMo, ScalarMix
    from tests import contextual_models as tiny

    elmo, cove = (
        tiny.write_tiny_elmo(sources / "elmo"),
        tiny.write_tiny_cove(sources / "cove", table),
    )
    encoders = [
        f"elmo:{elmo}",
        f"cove:{cove}",
        f"transformer:{tiny.write_transformer(sources / 'bert')}",
    ]
    choices |= {"embeddings": encoders, "encoder": "bcn", "placement": "both", **RUN}
    mek.train("classifier", choices["dev"], out=folder / "contextual", **choices)
    layers = [keras.Input((None, 50), dtype="int32"), ELMo.from_pretrained(elmo), ScalarMix(0.1)]
    keras.Sequential([*layers, CoVe(2)]).save(folder / "contextual.keras")


def _write_layers(path, table):
    from mek import layers

    vocabulary, tags = mek.text.Vocabulary(["Ana", "Rome", "loves"]), ["O", "B-PER", "I-PER"]
    inputs = {
        name: keras.Input([None] * (ids.ndim - 1), dtype="int32", name=name)
        for name, ids in _IDS.items()
    }
    embeddings = [layers.ConcatEmbedding.from_vectors([table], vocabulary, trainable=True)] + [
        kind.from_vectors([table, table], vocabulary, units=2)
        for kind in (layers.SumEmbedding, layers.GatedEmbedding, layers.SVDEmbedding)
    ]
    parts = [embedding(inputs["words"]) for embedding in embeddings]
    parts.append(layers.CharacterCNN(5, 2, character_dim=2)(inputs["characters"]))
    model = keras.Model(inputs, layers.CRF(tags)(layers.BiLSTM(2)(parts)))
    metrics = [mek.metrics.SpanF1(tags), mek.metrics.TokenAccuracy()]
    model.compile(mek.optimizers.LazyAdam(0.1), mek.losses.CRFLoss(), metrics=metrics)
    model.fit(_IDS, _TAGS, epochs=3, verbose=0)
    model.save(path)


def _write_text_tagger(folder):
    from mek.layers import CRF, ConcatEmbedding

    data, tables = folder / "train.jsonl", [mek.vectors.open_table(folder / "table")]
    text = mek.models.Preprocessor.from_corpus(data, tables)
    ids = keras.Input((None,), dtype="int32")
    unmasked = 2.0 * ConcatEmbedding.from_vectors(tables, text.vocabulary)(ids)
    model = mek.models.TextTagger(keras.Model(ids, CRF(text.tags)(unmasked)), text)
    model.compile(keras.optimizers.Adam(0.1), mek.losses.CRFLoss(), metrics=["accuracy"])
    model.fit(model.batches(data), epochs=9, verbose=0)
    model.save(folder / "text_tagger.keras")


if __name__ == "__main__":
    new = STORED.absolute() / sys.argv[1]
    new.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        _write_layers(new / "layers.keras", _write_models(new, Path(scratch)))
    _write_text_tagger(new)
    write_joint(new / "joint")
    write_zoo(new / "zoo", mek.vectors.open_table(new / "table"))
    (new / "answers.json").write_text(json.dumps(answers(new)) + "\n", encoding="ascii")
