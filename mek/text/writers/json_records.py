"""mek's own JSON lines, and pre-annotations for doccano and Label Studio."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from mek.text.writers.layout import (
    Layout,
    Rows,
    chosen_classes,
    confidence_field,
    least_confidence,
    with_fields,
)

_SPANS_CONTROL, _CLASSES_CONTROL = "label", "class"  # names in Label Studio's labelling config


def json_line(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False, default=list)
    # JSON allows these raw, but terminals obey some and `splitlines` breaks at others.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)


def write_jsonl(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    for result, fields in rows:
        file.write(_encoded(with_fields(result, fields)) + b"\n")


def write_doccano(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    """A model with both kinds of label suits a project for intents and slots."""
    is_joint = layout.has_spans and layout.has_classes
    for result, fields in rows:
        record = {"text": result["text"]}
        if layout.has_spans:
            spans = _in_utf16(result["text"], result["entities"])
            record["entities" if is_joint else "label"] = spans
            if spans != [[one["start"], one["end"], one["label"]] for one in result["entities"]]:
                record["offsets"] = "utf16"
        if layout.has_classes:
            record["cats" if is_joint else "label"] = chosen_classes(result)
        record |= confidence_field(result, layout)
        file.write(_encoded(with_fields(record, fields, ("offsets", "Comments"))) + b"\n")


def write_label_studio(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    file.write(b"[")
    for at, (result, fields) in enumerate(rows):
        found = list(_regions(result, layout))
        prediction = {"model_version": "mek", "score": least_confidence(result), "result": found}
        labels = (
            {"annotations": [{"result": found}]}
            if layout.is_gold
            else {"predictions": [prediction]}
        )
        data = with_fields({"text": result["text"]}, fields, (_SPANS_CONTROL, _CLASSES_CONTROL))
        file.write(b"," * bool(at) + b"\n" + _encoded({"data": data, **labels}))
    file.write(b"\n]\n")


def _regions(result: Mapping[str, Any], layout: Layout) -> Iterator[dict[str, Any]]:
    for at, one in enumerate(result["entities"] if layout.has_spans else ()):
        value = {key: one[key] for key in ("start", "end", "text")} | {"labels": [one["label"]]}
        control = {"from_name": _SPANS_CONTROL, "to_name": "text", "type": "labels"}
        score = {} if layout.is_gold else {"score": one["confidence"]}
        yield {"id": f"entity{at}", **control, "value": value, **score}
    if layout.has_classes and (classes := chosen_classes(result)):
        control = {"from_name": _CLASSES_CONTROL, "to_name": "text", "type": "choices"}
        yield {"id": "class", **control, "value": {"choices": classes}}


def _in_utf16(text: str, entities: list[Mapping[str, Any]]) -> list[list[Any]]:
    """doccano counts as a browser does, where an emoji has two units."""
    units = [0, *itertools.accumulate(1 + (character > "\uffff") for character in text)]
    return [[units[one["start"]], units[one["end"]], one["label"]] for one in entities]


def _encoded(value: Any) -> bytes:
    return json_line(value).encode(errors="backslashreplace")
