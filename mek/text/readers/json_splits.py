"""A JSON file that holds several splits, as in `{"train": [...], "test": [...]}`."""

import json
import re
from collections.abc import Iterable
from typing import Any

ROLES = {
    "train": ("train", "training"),
    "dev": ("dev", "val", "valid", "validation", "development", "eval"),
    "test": ("test", "testing"),
}

_VALUE_START = re.compile(r"[^\s,:]")


def split_names(value: Any) -> list[str]:
    """Returns the keys that hold examples; none unless one of them is named as a split."""
    if not isinstance(value, dict):
        return []
    lists = {key: one for key, one in value.items() if isinstance(one, list) and one}
    names = [key for key, rows in lists.items() if isinstance(rows[0], dict | list)]
    has_a_split = any(named_for(role, names) for role in ROLES)
    return names if has_a_split and "text" not in value else []


def named_for(role: str, names: Iterable[str]) -> str | None:
    """Returns the name of the train, dev or test split, such as `val` or `test_data`."""
    plain = {re.sub(r"[\W_]|(?:data|set)$", "", name.lower()): name for name in names}
    return next((plain[word] for word in ROLES[role] if word in plain), None)


def find_split(text: str, name: str) -> slice:
    """Returns where a key's value is in the text of a valid JSON object."""
    decoder, at = json.JSONDecoder(strict=False), text.index("{") + 1

    def next_value() -> tuple[Any, slice]:
        nonlocal at
        start = next(_VALUE_START.finditer(text, at)).start()
        value, at = decoder.raw_decode(text, start)
        return value, slice(start, at)

    while next_value()[0] != name:
        next_value()
    return next_value()[1]
