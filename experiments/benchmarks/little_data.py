"""Scores full-size models of little data, and models that are trained further, over three seeds.

    python -m experiments.benchmarks.little_data

Each seed draws its own samples. The sentences about animals are Multi30k's captions, labelled by
the word list below. Models that are there are kept, so a stopped run carries on.
"""

import dataclasses
import json
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import app

import mek
from experiments.benchmarks import typed_text
from experiments.benchmarks.common import FULL_SIZE, record
from experiments.conll2003 import DATA_SET as CONLL
from experiments.data_set import default_data_dir
from experiments.trec import DATA_SET as TREC
from mek.runtime.model import Model
from mek.text import ReadOptions, Tokenizer, read_corpus
from mek.text.corpus import Example, read_texts

NCBI = default_data_dir() / "ncbi-disease"
CAPTIONS = default_data_dir() / "multi30k" / "raw"
ANIMALS = {
    "bear", "bird", "birds", "bull", "camel", "cat", "cats", "cow", "cows", "deer", "dog", "dogs",
    "donkey", "duck", "ducks", "elephant", "elephants", "goat", "goats", "horse", "horses",
    "monkey", "pigeons", "pony", "poodle", "puppies", "puppy", "sheep",
}  # fmt: skip
WRAPPED = (
    "The boy was seen at the clinic last spring, and was found to have Duchenne muscular\n"
    "dystrophy. His sister is well."
)


def write(name: str, examples: Sequence[Example]) -> Path:
    path = Path(typed_text.MODELS.value, f"{name}.jsonl")
    fields = ("tokens", "tags") if examples[0].tags else ("text", "label")
    rows = (json.dumps({field: getattr(one, field) for field in fields}) for one in examples)
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return path


def trained(name: str, examples: Sequence[Example], seed: int, **choices: Any) -> Model:
    if (folder := Path(typed_text.MODELS.value, name := f"{name}-{seed}")).exists():
        return mek.load(folder)
    task = "tagger" if examples[0].tags else "classifier"
    choices |= {} if "start_from" in choices else FULL_SIZE
    return mek.train(task, write(name, examples), out=folder, seed=seed, **choices)


def shuffled(examples: Sequence[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, len(examples))


def about_animals(path: Path) -> list[Example]:
    sentences = (Tokenizer().split(str(text)) for text, _ in read_texts(path))
    return [
        Example(0, tokens, ["B-ANIMAL" if token in ANIMALS else "O" for token in tokens])
        for tokens in sentences
        if ANIMALS.intersection(tokens)
    ]


def f1_of(types: Sequence[str], model: Model, data: Path) -> float:
    """Scores only these types, as the data marks no others."""
    confusion = model.evaluate(data)["confusion"]
    right = sum(confusion.get(label, {}).get(label, 0) for label in types)
    gold = sum(sum(confusion.get(label, {}).values()) for label in types)
    found = sum(row.get(label, 0) for row in confusion.values() for label in types)
    return 2 * right / (gold + found)


def scores_of(seed: int) -> Iterator[tuple[str, float]]:
    news, news_test = typed_text.trained("default", seed), CONLL.file("test")
    diseases, test = shuffled(read_corpus(NCBI / "train.tsv").examples, seed), NCBI / "test.tsv"
    base = trained("ncbi", diseases[:400], seed)
    yield "NCBI, 400 sentences", base.evaluate(test)["f1"]
    yield "finds a wrapped name", "\n" in base.predict([WRAPPED])[0].entities[0].text
    for share in (0, 0.1):
        model = trained(f"ncbi-holdout-{share}", diseases[:400], seed, holdout=share)
        yield f"with --holdout={share}", model.evaluate(test)["f1"]
    for count in (30, 100):
        model = trained(f"ncbi-{count}", diseases[400:][:count], seed, start_from=base.folder)
        yield f"trained further on {count}", model.evaluate(test)["f1"]

    yield "CoNLL", news.evaluate(news_test)["f1"]
    animals = shuffled(about_animals(CAPTIONS / "train.en.gz"), seed)
    animal_test = write("animal-test", about_animals(CAPTIONS / "test_2016_flickr.en.gz"))
    for label, examples, own_test in (
        ("ANIMAL", animals, animal_test),
        ("Disease", diseases, test),
    ):
        model = trained(f"conll-{label}", examples[:60], seed, start_from=news.folder)
        yield f"taught {label}: old types", f1_of(news.labels, model, news_test)
        yield f"taught {label}: new type", f1_of([label], model, own_test)


def case_scores_of(seed: int) -> Iterator[tuple[str, float]]:
    news = shuffled(read_corpus(CONLL.file("train")).examples, seed)[:500]
    test = read_corpus(CONLL.file("test"))
    for recipe, choices in typed_text.RECIPES.items():
        model = trained(f"conll-500-{recipe}", news, seed, **choices)
        for case, recase in typed_text.CASES.items():
            yield (
                f"CoNLL, 500 sentences, {recipe}: {case}",
                typed_text.f1(model, test, recase) / 100,
            )


def classifier_scores_of(seed: int) -> Iterator[tuple[str, float]]:
    """Teaches a model of five of TREC's classes the sixth, from a file that has no other."""
    options = ReadOptions(coarse_labels=True)
    train, test = (read_corpus(path, "classifier", options) for path in TREC.files().values())
    questions = shuffled(train.examples, seed)
    base = trained("trec", [one for one in questions[:1000] if one.label != "LOC"], seed)
    places = [one for one in questions[1000:] if one.label == "LOC"][:60]
    taught = trained("trec-LOC", places, seed, start_from=base.folder)
    for name, model, is_new in (
        ("TREC without LOC", base, False),
        ("taught LOC: old classes", taught, False),
        ("taught LOC: new class", taught, True),
    ):
        examples = [one for one in test.examples if (one.label == "LOC") == is_new]
        yield name, model.evaluate(dataclasses.replace(test, examples=examples))["accuracy"]


def main(_: list[str]) -> None:
    scores = defaultdict(list)
    for seed in typed_text.SEEDS:
        for name, score in (*scores_of(seed), *case_scores_of(seed), *classifier_scores_of(seed)):
            scores[name].append(round(100 * score, 2))
    results = {
        name: {"mean": round(statistics.mean(own), 2), "by_seed": own}
        for name, own in scores.items()
    }
    record("little_data", {"seeds": typed_text.SEEDS, **results})


if __name__ == "__main__":
    app.run(main)
