"""The demo's sentences, whose entities are stored as `[Rome|LOC]`, and its tables when offline."""

import json
import re
import zlib
from importlib import resources
from pathlib import Path
from typing import Any

import mek.vectors
from mek.reporting import Reporter
from mek.tasks.settings import DEFAULT_TABLES
from mek.text.tokenizer import Tokenizer

SPLITS = ("train", "dev", "test")

_ENTITY = re.compile(r"\[([^|\]]+)\|([A-Z]+)\]")


def read_split(split: str) -> list[dict[str, Any]]:
    """Returns each sentence's `text`, and its `entities` as character offsets."""
    marked = (resources.files("mek.demo") / "sample" / f"{split}.txt").read_text(encoding="utf-8")
    return [_unmark(line) for line in marked.splitlines()]


def write_split(split: str, folder: Path) -> Path:
    """Writes a split as JSONL that `mek train` reads."""
    path = folder / f"{split}.jsonl"
    lines = (json.dumps(sentence, ensure_ascii=False) + "\n" for sentence in read_split(split))
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _unmark(line: str) -> dict[str, Any]:
    text, entities, position = "", [], 0
    for match in _ENTITY.finditer(line):
        text += line[position : match.start()]
        entities.append({"start": len(text), "end": len(text) + len(match[1]), "label": match[2]})
        text, position = text + match[1], match.end()
    return {"text": text + line[position:], "entities": entities}


def offline_tables(reporter: Reporter) -> list[mek.vectors.Table] | None:
    """Returns two tables trained on the sample, or None if the default ones can be had."""
    try:
        for name in DEFAULT_TABLES:
            mek.vectors.load(name, reporter=reporter)
    except mek.vectors.DownloadError:
        reporter.note(
            "The model hub cannot be reached, so the demo is offline: it trains its own vectors on "
            "the sample, with gensim. So little text teaches them little; expect low scores."
        )
        return _train_tables()
    return None


def _train_tables() -> list[mek.vectors.Table]:
    from gensim.models import FastText, Word2Vec

    sentences = [Tokenizer().split(sentence["text"]) for sentence in read_split("train")]
    shared = {"vector_size": 32, "sg": 1, "epochs": 30, "workers": 1, "hashfxn": _stable_hash}
    tables = [
        mek.vectors.load(Word2Vec(sentences, window=2, min_count=2, **shared).wv),
        mek.vectors.load(FastText(sentences, window=5, min_count=1, bucket=50_000, **shared).wv),
    ]
    tables[0].name, tables[1].name = "word2vec", "fastText"
    return tables


def _stable_hash(word: str) -> int:
    return zlib.crc32(word.encode())
