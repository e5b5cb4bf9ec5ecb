"""The benchmark's data sets, and the plain files that every system reads."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.catalog import DATA_SETS, TITLES
from experiments.files import write_whole
from mek.text import ReadOptions, convert_tags, read_corpus, score_labels, score_tags

Row = dict[str, Any]  # `text` and `label`, or `tokens` and BIO `tags`

_DEV_SHARE = 0.1
_MOST_DEV_ROWS = 2000


@dataclass(frozen=True)
class BenchmarkSet:
    """A launcher's data set. It is small if it trains on `size` examples, or `per_class`."""

    data: str
    size: int | None = None
    per_class: int | None = None

    @property
    def task(self) -> str:
        return DATA_SETS[self.data].task

    @property
    def is_small(self) -> bool:
        return bool(self.size or self.per_class)

    @property
    def title(self) -> str:
        name = TITLES[self.data]
        if self.per_class:
            return f"{name}, {self.per_class} a class"
        return f"{name}, {self.size:,}" if self.size else name

    def draw(self, seed: int, data_dir: Path) -> dict[str, list[Row]]:
        """Returns a seed's shuffled training rows, and the dev and test rows.

        Where no dev split is published, it is drawn from the training data that is left over. A
        whole set then leaves a tenth over.
        """
        splits = {split: self.read(split, data_dir) for split in DATA_SETS[self.data].splits}
        rows = random.Random(seed).sample(splits["train"], len(splits["train"]))
        if self.per_class:
            train = _first_of_each_class(rows, self.per_class)
            random.Random(seed).shuffle(train)  # or the rare classes would all come last
        else:
            left_over = 0 if "dev" in splits else round(_DEV_SHARE * len(rows))
            train = rows[: self.size or len(rows) - left_over]
        if "dev" not in splits:
            seen = {row["text"] for row in train}
            splits["dev"] = [row for row in rows if row["text"] not in seen][:_MOST_DEV_ROWS]
        return {"train": train, "dev": splits["dev"], "test": splits["test"]}

    def read(self, split: str, data_dir: Path) -> list[Row]:
        data_set = DATA_SETS[self.data]
        path = data_set.file(split, data_dir)
        corpus = read_corpus(path, self.task, ReadOptions(**data_set.reading))
        if self.task == "classifier":
            return [{"text": one.text, "label": one.label} for one in corpus.examples]
        return [
            {"tokens": one.tokens, "tags": convert_tags(one.tags or [], str(corpus.scheme), "bio")}
            for one in corpus.examples
        ]


SETS = {
    "banking77_10": BenchmarkSet("banking77", per_class=10),
    "sst2_500": BenchmarkSet("sst2_sentences", size=500),
    "agnews_1000": BenchmarkSet("agnews", size=1000),
    "imdb_1000": BenchmarkSet("imdb", size=1000),
    "banking77": BenchmarkSet("banking77"),
    "trec": BenchmarkSet("trec"),
    "snips_intent": BenchmarkSet("snips_intent"),
    "sst2": BenchmarkSet("sst2_sentences"),
    "conll2003_500": BenchmarkSet("conll2003", size=500),
    "ncbi_disease_400": BenchmarkSet("ncbi_disease", size=400),
    "conll2003": BenchmarkSet("conll2003"),
    "wnut17": BenchmarkSet("wnut17"),
    "ncbi_disease": BenchmarkSet("ncbi_disease"),
    "mit_restaurant": BenchmarkSet("mit_restaurant"),
    "snips_slots": BenchmarkSet("snips_slots"),
}


def write_rows(path: Path, rows: list[Row]) -> Path:
    write_whole(path, "".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def inputs_of(rows: list[Row]) -> list[Any]:
    return [row["tokens"] if "tokens" in row else row["text"] for row in rows]


def score(rows: list[Row], predicted: list[Any]) -> float:
    """Returns a tagger's F1 over whole spans, or a classifier's accuracy."""
    if "tags" in rows[0]:
        return score_tags([row["tags"] for row in rows], predicted, "bio")["f1"]
    return score_labels([row["label"] for row in rows], predicted)["accuracy"]


def _first_of_each_class(rows: list[Row], count: int) -> list[Row]:
    seen: Counter[str] = Counter()
    chosen = []
    for row in rows:
        seen[row["label"]] += 1
        if seen[row["label"]] <= count:
            chosen.append(row)
    return chosen
