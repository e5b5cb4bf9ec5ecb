"""The demo's sentences, which are stored with their entities marked as `[Rome|LOC]`."""

import json
import re
from importlib import resources
from pathlib import Path
from typing import Any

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
