"""Times MEAD's PyTorch trainer on the paper's CoNLL tagger.

    python mead_training.py JOB.json

Runs in an environment that has `torch` and `mead-baseline`, and imports nothing from mek. The job
holds `batches` (lists of `{"tokens", "tags"}` sentences, in IOBES), `warmup` (how many leading
batches go untimed), `tags`, `vocabulary` (lower case), `characters` and `widths` (one a table).
The last line of output is a JSON object; its losses are a sentence's mean in the first and last
batches.
"""

import argparse
import collections
import collections.abc
import json
import os
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

# MEAD predates Python 3.10, which dropped these aliases.
for _alias in ("Mapping", "MappingView", "Sequence"):
    setattr(collections, _alias, getattr(collections.abc, _alias))

import numpy as np  # noqa: E402
import torch  # noqa: E402
from baseline.pytorch.tagger.model import RNNTaggerModel  # noqa: E402
from baseline.pytorch.tagger.train import TaggerTrainerPyTorch  # noqa: E402
from eight_mile.pytorch.embeddings import CharConvEmbeddings, LookupTableEmbeddings  # noqa: E402
from eight_mile.pytorch.layers import transition_mask  # noqa: E402
from eight_mile.utils import Offsets  # noqa: E402

Index = dict[str, int]
Batch = dict[str, torch.Tensor]

INITIAL_RANGE = 0.1
CHARACTER_WIDTH = 30


def index_after(reserved: list[str], items: Iterable[str]) -> Index:
    """Numbers the distinct items, leaving the lowest ids to MEAD's reserved symbols."""
    return {item: number for number, item in enumerate(dict.fromkeys([*reserved, *items]))}


def random_table(rows: int, width: int) -> np.ndarray:
    """Stands in for pretrained vectors, whose values do not change the work of a step."""
    table = np.random.uniform(-INITIAL_RANGE, INITIAL_RANGE, (rows, width)).astype(np.float32)
    table[Offsets.PAD] = 0
    return table


def build_tagger(tables: dict[str, int], words: Index, characters: Index, tags: Index) -> Any:
    """Builds the tagger with the settings that MEAD's tagging task passes for CoNLL."""
    embeddings = {
        name: LookupTableEmbeddings(weights=random_table(len(words), width), finetune=True)
        for name, width in tables.items()
    }
    embeddings["char"] = CharConvEmbeddings(
        weights=random_table(len(characters), CHARACTER_WIDTH), cfiltsz=[3], wsz=30
    )
    return RNNTaggerModel.create(
        embeddings,
        tags,
        lengths_key="lengths",
        dropin=dict.fromkeys(tables, 0.1),
        dropout=0.5,
        rnntype="blstm",
        hsz=400,
        layers=1,
        unif=INITIAL_RANGE,
        crf=True,
        constraint_mask=transition_mask(tags, "IOBES", Offsets.GO, Offsets.EOS, Offsets.PAD),
        nogpu=True,
    )


def encode(
    sentences: list[dict[str, list[str]]],
    tables: Iterable[str],
    words: Index,
    characters: Index,
    tags: Index,
) -> Batch:
    """Makes a batch's tensors, padded only to its own longest sentence and longest word."""
    lengths = [len(sentence["tokens"]) for sentence in sentences]
    longest_word = max(len(token) for sentence in sentences for token in sentence["tokens"])
    word_ids = np.full((len(sentences), max(lengths)), Offsets.PAD, np.int64)
    tag_ids = word_ids.copy()
    character_ids = np.full((*word_ids.shape, longest_word), Offsets.PAD, np.int64)
    for row, sentence in enumerate(sentences):
        for step, (token, tag) in enumerate(zip(sentence["tokens"], sentence["tags"], strict=True)):
            word_ids[row, step] = words.get(token.lower(), Offsets.UNK)
            tag_ids[row, step] = tags[tag]
            character_ids[row, step, : len(token)] = [
                characters.get(character, Offsets.UNK) for character in token
            ]
    return {
        # MEAD's word dropout writes into its input, so each table needs its own copy.
        **{name: torch.tensor(word_ids) for name in tables},
        "char": torch.tensor(character_ids),
        "y": torch.tensor(tag_ids),
        "lengths": torch.tensor(lengths),
    }


def train(trainer: Any, batches: list[Batch]) -> list[float]:
    """Takes the steps of MEAD's epoch loop, less its progress bar, and returns their losses."""
    model, optimizer = trainer.model, trainer.optimizer
    model.train()
    losses = []
    for batch in batches:
        loss = model.compute_loss(model.make_input(batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), trainer.clip)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description="Time MEAD training the paper's CoNLL tagger.")
    parser.add_argument("job", type=Path, help="the job's JSON file")
    job = json.loads(parser.parse_args().job.read_text(encoding="utf-8"))
    warmup = job["warmup"]
    if not 0 <= warmup < len(job["batches"]):
        parser.error(f"`warmup` must leave some of the {len(job['batches'])} batches to time")

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    torch.set_num_threads(cores or 1)
    torch.manual_seed(0)
    np.random.seed(0)

    tables = {f"word{number}": width for number, width in enumerate(job["widths"])}
    words = index_after(Offsets.VALUES, job["vocabulary"])
    characters = index_after(Offsets.VALUES, job["characters"])
    tags = index_after(Offsets.VALUES[: Offsets.UNK], job["tags"])
    batches = [encode(sentences, tables, words, characters, tags) for sentences in job["batches"]]
    model = build_tagger(tables, words, characters, tags)
    trainer = TaggerTrainerPyTorch(model, optim="sgd", eta=0.015, mom=0.9, clip=5.0, gpus=0)

    losses = train(trainer, batches[:warmup])
    start = time.perf_counter()
    losses += train(trainer, batches[warmup:])
    seconds = time.perf_counter() - start

    result = {
        "tokens": sum(int(batch["lengths"].sum()) for batch in batches[warmup:]),
        "seconds": seconds,
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "first_loss": losses[0],
        "last_loss": losses[-1],
        "versions": {name: version(name) for name in ("mead-baseline", "mead-layers", "torch")},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
