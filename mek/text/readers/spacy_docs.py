"""Turns spaCy's docs, in memory or in a `.spacy` file, into records."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mek.errors import MekError, file_error, missing_extra
from mek.io import limits
from mek.text.schemes import UNKNOWN_MARK

SUFFIX = ".spacy"
SPANS_KEY = "sc"  # where spaCy's span categoriser keeps its spans

_LIKELY = 0.5
_CHUNK_BYTES = 1 << 16


def as_record(doc: Any) -> dict[str, Any]:
    """Takes the entities or else the tags, the spans and the categories."""
    tokens = [token for token in doc if not token.text.isspace()]
    record: dict[str, Any] = {"text": doc.text, "tokens": [token.text for token in tokens]}
    if doc.has_annotation("TAG"):
        record["pos_tags"] = [token.tag_ for token in tokens]
    if doc.has_annotation("POS"):
        record["upos"] = [token.pos_ for token in tokens]
    if doc.has_annotation("ENT_IOB") or (len(record) == 2 and not doc.cats):
        record["ner_tags"] = _entity_tags(doc)
    if len(record) == 2:
        del record["tokens"]  # or its categories would pass for their tags
    if SPANS_KEY in doc.spans:
        record[SPANS_KEY] = [[s.start_char, s.end_char, s.label_] for s in doc.spans[SPANS_KEY]]
    return record | ({"label": chosen_classes(doc.cats)} if doc.cats else {})


def chosen_classes(categories: Mapping[str, float]) -> list[str]:
    """Returns the likely categories, or the likeliest if they exclude one another."""
    if math.isclose(sum(categories.values()), 1, abs_tol=1e-3):
        return [max(categories, key=categories.__getitem__)]
    return [name for name, score in categories.items() if score >= _LIKELY]


def _entity_tags(doc: Any) -> list[str]:
    tags = {one.i: "O" if one.ent_iob_ else UNKNOWN_MARK for one in doc if not one.text.isspace()}
    for entity in doc.ents:
        for at, place in enumerate(token.i for token in entity if token.i in tags):
            tags[place] = f"{'I' if at else 'B'}-{entity.label_}"
    return list(tags.values())


def json_lines(path: Path) -> Iterator[str]:
    """Yields a JSON object for each doc of a `DocBin`."""
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError as error:
        raise missing_extra(error, "spacy", f"{path}: reading it") from None
    if not path.is_file():
        raise file_error(path, "there is no such file", "Check the path")
    try:
        _check_size(path)
        for doc in DocBin().from_bytes(path.read_bytes()).get_docs(Vocab()):
            yield json.dumps(as_record(doc))
    except MekError:
        raise
    except (ValueError, LookupError, TypeError, AssertionError, zlib.error):
        raise file_error(path, "is not a DocBin, or is damaged", "Save it again") from None


def _check_size(path: Path) -> None:
    """spaCy unpacks the file whole, with no limit."""
    unpacker, unpacked, packed = zlib.decompressobj(), 0, path.stat().st_size
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            unpacked += len(unpacker.decompress(chunk))
            limits.check_unpacked_size(path, unpacked, packed, limits.MOST_BYTES_IN_MEMORY)
