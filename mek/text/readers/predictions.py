"""The JSON that `mek predict` prints, as labelled data."""

from mek.text.parsing.annotations import listed, mapping
from mek.text.parsing.input_file import Record
from mek.text.schemes import OUTSIDE, UNKNOWN_MARK


def rewrite(records: list[Record]) -> None:
    """Entities and single classes are in a reader's form already. Other labels are put in one."""
    has_entities = any(record.get("entities") for _, record in records)
    for _, record in records:
        if {"scores", "confidence", "labels"} <= record.keys():
            record.pop("label", None)  # which is only the likeliest
    tokens = [list(map(mapping, listed(record.get("tokens")))) for _, record in records]
    tags = [one.get("tag") for own in tokens for one in own]
    if (
        has_entities
        or not tags
        or (OUTSIDE in tags and all(one in (OUTSIDE, None) for one in tags))
    ):
        return
    for (_, record), own in zip(records, tokens, strict=True):
        record["tokens"] = [one.get("text") for one in own]
        record["tags"] = [one.get("tag") or UNKNOWN_MARK for one in own]
        record.pop("entities", None)


def recognise(records: list[Record]) -> bool:
    first = records[0][1]
    return {"text", "scores", "confidence"} <= first.keys() or {
        "text",
        "tokens",
        "entities",
    } <= first.keys()
