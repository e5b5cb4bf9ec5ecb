"""Trains the other design for nested entities, a span scorer, and scores it on dev data.

    python -m experiments.benchmarks.corpora.span_scorer

It has the tables, encoder and schedule of a `spans` model that `scores` kept. It makes no copies in
another case.
"""

import itertools
import json
import random
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
from absl import app, flags
from keras import ops

import mek
from experiments.benchmarks.corpora.scores import FORMAT_VERSION, RECORDS, RUNS, SEEDS, kept_model
from experiments.benchmarks.corpora.sets import Row, rows_of
from experiments.files import write_whole
from mek.layers import BiLSTM, CharacterCNN
from mek.layers.fused_lstm import FusedLSTM
from mek.runtime.folder import read_manifest
from mek.tasks.settings import Settings
from mek.text.schemes import Span

_WIDTH, _LONGEST_WORD, _LONGEST_SPAN = 128, 24, 64
_THRESHOLDS = (0.25, 0.35, 0.5)


class Biaffine(keras.layers.Layer):
    """A logit for each first token, last token and label (Yu et al., 2020), and for the length."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.first, self.last = (keras.layers.Dense(_WIDTH, "gelu") for _ in range(2))
        self.pairs = self.add_weight((_WIDTH + 1, labels, _WIDTH + 1), "zeros")
        self.lengths = self.add_weight((_LONGEST_SPAN, labels), keras.initializers.Constant(-5))

    def build(self, shape: tuple) -> None:
        self.first.build(shape)
        self.last.build(shape)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:2], shape[1], self.lengths.shape[1])

    def compute_mask(self, states: Any, mask: Any = None) -> None:
        return None

    def call(self, states: Any, mask: Any = None) -> Any:
        first, last = (
            ops.pad(dense(states), [(0, 0), (0, 0), (0, 1)], constant_values=1)
            for dense in (self.first, self.last)
        )
        places = ops.arange(ops.shape(states)[1])
        gaps = places[None] - places[:, None]
        scores = ops.einsum("bile,bje->bijl", ops.tensordot(first, self.pairs, 1), last)
        scores = scores / _WIDTH**0.5 + ops.take(self.lengths, gaps % _LONGEST_SPAN, axis=0)
        is_span = ops.logical_and(gaps >= 0, mask[:, None])
        return ops.where(is_span[..., None], scores, -1e4)


def loss(wanted: Any, scores: Any) -> Any:
    return ops.sum(ops.binary_crossentropy(wanted, scores, from_logits=True), axis=(1, 2, 3))


def build(table: np.ndarray, letters: int, labels: int, recipe: Settings, steps: int) -> Any:
    words, spellings = (keras.Input(shape, dtype="int32") for shape in [(None,), (None, None)])
    rows = keras.layers.Embedding(*table.shape, mask_zero=True, weights=table, trainable=False)
    known = keras.layers.Dropout(recipe.word_dropout[0], (None, None, 1))(rows(words))
    parts = [known, CharacterCNN(letters, recipe.character_filters)(spellings)]
    states = BiLSTM(recipe.units)([keras.layers.Dropout(recipe.dropout)(part) for part in parts])
    scores = Biaffine(labels)(keras.layers.Dropout(recipe.output_dropout)(states))
    rising = round(recipe.warmup * steps)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - rising, warmup_target=recipe.learning_rate, warmup_steps=rising
    )
    optimizer = keras.optimizers.AdamW(rate, recipe.weight_decay, global_clipnorm=recipe.clip_norm)
    model = keras.Model((words, spellings), scores)
    model.compile(optimizer, loss, jit_compile=False)
    return model


def batches(rows: list[Row], size: int) -> list[list[Row]]:
    """Shuffled, and each of similar lengths."""
    ranked = sorted(random.sample(rows, len(rows)), key=lambda row: len(row["tokens"]))
    made = [ranked[at : at + size] for at in range(0, len(ranked), size)]
    return random.sample(made, len(made))


def likely_spans(scores: np.ndarray, labels: list[str], threshold: float) -> set[Span]:
    """Leaves out a span that crosses a likelier one."""
    kept: set[Span] = set()
    above = np.argwhere(scores > np.log(threshold / (1 - threshold))).tolist()
    for first, last, label in sorted(above, key=lambda at: -scores[*at]):
        pairs = (sorted([(first, last + 1), other[:2]]) for other in kept)
        if not any(a < c < b < d for (a, b), (c, d) in pairs):
            kept.add(Span(first, last + 1, labels[label]))
    return kept


def measure(name: str, seed: int) -> dict[str, float]:
    keras.utils.set_random_seed(seed)
    layered = mek.load(kept_model(name, "spans", 1))
    recipe = Settings(**read_manifest(layered.folder)["training"]["settings"])
    train, dev, labels = rows_of(name, "train"), rows_of(name, "dev"), layered.labels
    words = sorted({word for row in train + dev for word in row["tokens"]})
    ids = {word: at for at, word in enumerate(words, 1)}
    tables = layered._network._features.embeddings
    table = np.pad(np.hstack([one.unseen_vectors(words) for one in tables]), [(1, 0), (0, 0)])
    letters = {one: at for at, one in enumerate(sorted({*"".join(words)}), 1)}

    def padded(rows: list[list[int]], most: int | None = None) -> np.ndarray:
        return keras.utils.pad_sequences(rows, most, padding="post", truncating="post")

    spellings = padded([[letters[one] for one in word] for word in ["", *words]], _LONGEST_WORD)

    def inputs(rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
        own = padded([[ids[word] for word in row["tokens"]] for row in rows])
        return own, spellings[own]

    schedule = [rows for _ in range(recipe.epochs) for rows in batches(train, recipe.batch_size)]
    model = build(table, len(letters) + 1, len(labels), recipe, len(schedule))
    for rows in schedule:
        size = len(rows[-1]["tokens"])
        wanted = np.zeros((len(rows), size, size, len(labels)), np.float32)
        for at, row in enumerate(rows):
            for start, end, label in row["spans"]:
                wanted[at, start, end - 1, labels.index(label)] = 1
        model.train_on_batch(inputs(rows), wanted)

    counts = {threshold: np.zeros(2) for threshold in _THRESHOLDS}
    for rows in batches(dev, recipe.batch_size):
        outputs = zip(rows, model.predict_on_batch(inputs(rows)), strict=True)
        for (row, scores), threshold in itertools.product(outputs, _THRESHOLDS):
            found, gold = likely_spans(scores, labels, threshold), set(row["spans"])
            counts[threshold] += 2 * len(found & gold), len(found) + len(gold)
    return {str(threshold): right / total for threshold, (right, total) in counts.items()}


def main(_: list[str]) -> None:
    FusedLSTM.runs_in_c = True
    for seed, run in itertools.product(map(int, SEEDS.value), RUNS.value):
        name, started = run.split("-")[0], time.process_time()
        if not (path := Path(RECORDS.value, "span_scorer", f"{name}-{seed}.json")).exists():
            record = {"format_version": FORMAT_VERSION, "dev_f1_by_threshold": measure(name, seed)}
            record["cpu_seconds"] = round(time.process_time() - started)
            write_whole(path, json.dumps(record) + "\n")
        print(name, seed, path.read_text("utf-8"), end="")


if __name__ == "__main__":
    flags.set_default(RUNS, ["litbank-spans", "germeval-spans"])
    app.run(main)
