"""What every writer takes."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

Rows = Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]  # a result, and its row's other fields


class Layout(NamedTuple):
    """What a model's results hold."""

    has_spans: bool = False
    has_plain_tags: bool = False
    has_classes: bool = False
    multi_label: bool = False
    inner_levels: int = 0  # of entities that overlap those of the tags
    is_gold: bool = False  # whether they are labelled data, which has no confidences


def with_fields(
    record: Mapping[str, Any], fields: Mapping[str, Any], reserved: Collection[str] = ()
) -> dict[str, Any]:
    """Adds a row's other fields. One that the record has too, as `label`, is `input_label`."""
    kept = {}
    for name, value in fields.items():
        key = name
        while key in record or key in reserved or (key != name and key in fields):
            key = f"input_{key}"
        kept[key] = value
    # Python writes NaN for a missing value, but that is not JSON.
    return {**(kept and json.loads(json.dumps(kept), parse_constant=lambda _: None)), **record}


def chosen_classes(result: Mapping[str, Any]) -> list[str]:
    """Returns none if the model abstained."""
    return result.get("labels", [] if result["label"] is None else [result["label"]])


def confidence_field(result: Mapping[str, Any], layout: Layout) -> dict[str, float]:
    return {} if layout.is_gold else {"confidence": round(least_confidence(result), 4)}


def least_confidence(result: Mapping[str, Any]) -> float:
    """Returns one figure for a text: the confidence of its class, or of its least sure token."""
    parts = [result, *result.get("tokens", ())]
    return min((one["confidence"] for one in parts if "confidence" in one), default=1.0)
