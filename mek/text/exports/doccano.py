"""doccano's exports, which are close to the readers' own forms."""

from collections.abc import Collection

from mek.text.formats import fields
from mek.text.formats.source import Record, Source


def has_keys(keys: Collection[str]) -> bool:
    folded = set(map(fields.fold, keys))
    has_labels = not folded.isdisjoint({"label", "entities"})
    return "Comments" in map(str.strip, keys) and has_labels and {"id", "text"} <= folded


def recognise(records: list[Record]) -> bool:
    return has_keys(records[0][1])


def rewrite(source: Source, records: list[Record]) -> list[Record]:
    """Splits the classes of a CSV cell, which have `#` between them."""
    cells = {label for _, record in records if isinstance(label := record.get("label"), str)}
    for _, record in records if cells and not source.options.label_separator else ():
        parts = str(record.get("label")).split("#")
        if parts[1:] and all(parts) and (source.options.multi_label or not cells.isdisjoint(parts)):
            record["label"] = parts
    source.warn_of_lines(
        [
            line
            for line, one in records
            if isinstance(label := one.get("label"), str) and "#" in label[1:-1]
        ],
        "a class has # in it. If that stands between two classes, set --multi_label",
    )
    return records
