"""Dataclass fields that carry their own help, so that each is also a command-line flag."""

import dataclasses
from collections.abc import Sequence
from typing import Any


def setting(default: Any, description: str, choices: Sequence[str] = ()) -> Any:
    """Declares a dataclass field with a description and, optionally, the values it may take."""
    return dataclasses.field(default=default, metadata={"help": description, "choices": choices})
