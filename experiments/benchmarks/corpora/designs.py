"""Compares layered CRFs with a span scorer on dev data, on the same encoder and schedule.

    KERAS_BACKEND=jax python -m experiments.benchmarks.corpora.designs FOLDER DATA DESIGN SEED

FOLDER is that of `design_inputs`. It prints one record. It takes a minute on a GPU.
"""

import itertools
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

import mek.crf
from mek.layers import CRF, BiLSTM, CharacterCNN
from mek.losses import CRFLoss
from mek.text.schemes import Span, spans_from_tags, tags_from_spans

Row = dict[str, Any]

# The default recipe's values for this much data.
EPOCHS, BATCH, UNITS, FILTERS, RATE = 15, 32, 128, 96, 0.006
WORD_DROPOUT, DROPOUT, OUTPUT_DROPOUT = 0.1, 0.34, 0.3
LENGTHS = (20, 44, 192)  # batches are padded to these, since each shape is compiled
WORD_LENGTH, LEVELS = 24, 3


def crosses(one: Span, other: Span) -> bool:
    first, second = sorted([one, other])
    return first.start < second.start < first.end < second.end


class LayeredCRFs:
    def __init__(self, labels: list[str], longest_first: bool) -> None:
        self.tags = ["O", *(f"{place}-{label}" for label in labels for place in "BIES")]
        self.sign, self.loss = -1 if longest_first else 1, [CRFLoss()] * LEVELS

    def outputs(self, states: Any) -> list[Any]:
        return [CRF(self.tags, "iobes")(states) for _ in range(LEVELS)]

    def targets(self, row: Row, length: int) -> list[np.ndarray]:
        levels: list[list[Span]] = [[] for _ in range(LEVELS)]
        for span in sorted(row["spans"], key=lambda one: self.sign * (one.end - one.start)):
            for level in levels:
                if all(span.end <= one.start or one.end <= span.start for one in level):
                    level.append(span)
                    break
        tags = (tags_from_spans(sorted(level), length, "iobes") for level in levels)
        return [np.array(list(map(self.tags.index, own)), np.int32) for own in tags]

    def found(self, outputs: list[np.ndarray], rows: list[Row]) -> Iterator[set[Span]]:
        for row, *paths in zip(rows, *map(mek.crf.decode, outputs), strict=False):
            levels = ([self.tags[at] for at in path[: len(row["tokens"])]] for path in paths)
            yield {span for tags in levels for span in spans_from_tags(tags, "iobes")}


class Biaffine(keras.layers.Layer):
    """A logit for each first token, last token and label (Yu et al., 2020), and for the length."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.first, self.last = (keras.layers.Dense(UNITS, "gelu") for _ in range(2))
        self.pairs = self.add_weight((labels, UNITS + 1, UNITS + 1), "zeros")
        self.lengths = self.add_weight((max(LENGTHS), labels), keras.initializers.Constant(-5))

    def build(self, shape: tuple) -> None:
        self.first.build(shape)
        self.last.build(shape)

    def compute_mask(self, states: Any, mask: Any = None) -> None:
        return None

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:2], shape[1], self.pairs.shape[0])

    def call(self, states: Any, mask: Any = None) -> Any:
        first, last = (
            ops.pad(dense(states), [(0, 0), (0, 0), (0, 1)], constant_values=1)
            for dense in (self.first, self.last)
        )
        places = ops.arange(states.shape[1])
        gaps = places[None] - places[:, None]
        scores = ops.einsum("bid,lde,bje->bijl", first, self.pairs, last) / UNITS**0.5
        scores += ops.take(self.lengths, ops.abs(gaps), axis=0)
        return ops.where(((gaps >= 0) & mask[:, None])[..., None], scores, -1e4)


class SpanScorer:
    def __init__(self, labels: list[str]) -> None:
        self.labels = labels

    def outputs(self, states: Any) -> list[Any]:
        return [Biaffine(len(self.labels))(states)]

    def loss(self, wanted: Any, scores: Any) -> Any:
        return ops.sum(ops.binary_crossentropy(wanted, scores, from_logits=True), axis=(1, 2, 3))

    def targets(self, row: Row, length: int) -> list[np.ndarray]:
        wanted = np.zeros((length, length, len(self.labels)), np.int8)
        for start, end, label in row["spans"]:
            wanted[start, end - 1, self.labels.index(label)] = 1
        return [wanted]

    def found(self, outputs: np.ndarray, rows: list[Row]) -> Iterator[set[Span]]:
        """Takes the spans that are likelier than not, unless they cross a likelier one."""
        for scores in outputs[: len(rows)]:
            kept: set[Span] = set()
            for first, last, label in sorted(np.argwhere(scores > 0), key=lambda at: -scores[*at]):
                span = Span(int(first), int(last) + 1, self.labels[label])
                if not any(crosses(span, other) for other in kept):
                    kept.add(span)
            yield kept


def build(table: np.ndarray, alphabet_size: int, design: Any, steps: int) -> keras.Model:
    words, spellings = (keras.Input(shape, dtype="int32") for shape in [(None,), (None, None)])
    rows = keras.layers.Embedding(*table.shape, mask_zero=True, weights=table, trainable=False)
    known = keras.layers.Dropout(WORD_DROPOUT, (None, None, 1))(rows(words))
    parts = [known, CharacterCNN(alphabet_size, FILTERS)(spellings)]
    states = BiLSTM(UNITS)([keras.layers.Dropout(DROPOUT)(part) for part in parts])
    outputs = design.outputs(keras.layers.Dropout(OUTPUT_DROPOUT)(states))
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - steps // 25, warmup_target=RATE, warmup_steps=steps // 25
    )
    model = keras.Model([words, spellings], outputs)
    model.compile(keras.optimizers.AdamW(rate, 0.1, global_clipnorm=5.0), design.loss)
    return model


def batches(rows: list[Row]) -> list[list[Row]]:
    """Shuffled, and each of one padded length."""
    ranked = sorted(random.sample(rows, len(rows)), key=lambda row: len(row["words"]))
    groups = [list(own) for _, own in itertools.groupby(ranked, lambda row: len(row["words"]))]
    made = [group[at : at + BATCH] for group in groups for at in range(0, len(group), BATCH)]
    return random.sample(made, len(made))


def stacked(arrays: list[np.ndarray]) -> np.ndarray:
    return np.resize(arrays, (BATCH, *arrays[0].shape))


def measure(folder: Path, data: str, name: str, seed: int) -> dict[str, Any]:
    keras.utils.set_random_seed(seed)
    stored = np.load(folder / f"{data}.npz")
    text, table = json.loads(stored["text"].item()), np.pad(stored["tenths"], [(1, 0), (0, 0)]) / 10
    ids = {word: at for at, word in enumerate(text["words"], 1)}
    alphabet = {one: at for at, one in enumerate(sorted({*"".join(ids)}), 1)}
    spellings = np.zeros((len(table), WORD_LENGTH), np.int32)
    for word, at in ids.items():
        spellings[at, : len(word)] = [alphabet[one] for one in word[:WORD_LENGTH]]

    every = text["train"] + text["dev"]
    labels = sorted({label for row in every for *_, label in row["spans"]})
    design: Any = {
        "outermost_first": LayeredCRFs(labels, longest_first=True),
        "innermost_first": LayeredCRFs(labels, longest_first=False),
        "span_scorer": SpanScorer(labels),
    }[name]
    for row in every:
        length = next(one for one in LENGTHS if one >= len(row["tokens"]))
        row["words"] = np.zeros(length, np.int32)
        row["words"][: len(row["tokens"])] = [ids[word] for word in row["tokens"]]
        row["spans"] = [Span(*one) for one in row["spans"]]
        row["targets"] = design.targets(row, length)

    def inputs(rows: list[Row]) -> list[np.ndarray]:
        words = stacked([row["words"] for row in rows])
        return [words, spellings[words]]

    schedule = [rows for _ in range(EPOCHS) for rows in batches(text["train"])]
    model = build(table, len(alphabet) + 1, design, len(schedule))
    model.fit(
        (
            (
                inputs(rows),
                [stacked(one) for one in zip(*(row["targets"] for row in rows), strict=True)],
            )
            for rows in schedule
        ),
        steps_per_epoch=len(schedule),
        shuffle=False,
        verbose=0,
    )
    counts = np.zeros(3)
    for rows in batches(text["dev"]):
        outputs = model.predict_on_batch(inputs(rows))
        for row, spans in zip(rows, design.found(outputs, rows), strict=True):
            counts += len(spans.intersection(row["spans"])), len(spans), len(row["spans"])
    right, found, wanted = counts.tolist()
    scores = {
        "precision": right / max(found, 1),
        "recall": right / wanted,
        "f1": 2 * right / (found + wanted),
    }
    return {"data": data, "design": name, "seed": seed, **scores}


if __name__ == "__main__":
    folder, data, name, seed = sys.argv[1:]
    print(json.dumps(measure(Path(folder), data, name, int(seed))))
