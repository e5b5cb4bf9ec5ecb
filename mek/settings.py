"""Dataclass fields that carry their own help, so that each is also a command-line flag."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mek.errors import MekError


def setting(default: Any, description: str, choices: Sequence[str] = ()) -> Any:
    """Declares a dataclass field with a description and, optionally, the values it may take."""
    return dataclasses.field(default=default, metadata={"help": description, "choices": choices})


def check_settings(
    settings: Any, at_least_one: Collection[str], below_one: Collection[str]
) -> None:
    """Holds each value to its default's kind, and makes tuples and plain numbers of them."""
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        values = tuple(value) if isinstance(value, (list, tuple)) else (value,)
        values = tuple(one.item() if isinstance(one, np.generic) else one for one in values)
        if isinstance(field.default, tuple):
            object.__setattr__(settings, field.name, values)
        elif isinstance(value, np.generic):
            object.__setattr__(settings, field.name, value.item())
        for one in values:
            if rule := _broken_rule(
                field, one, field.name in at_least_one, field.name in below_one
            ):
                raise MekError(f"--{field.name} must be {rule}. Received: {one!r}.")


def _broken_rule(
    field: dataclasses.Field, value: object, at_least_one: bool, below_one: bool
) -> str | None:
    if field.default == ():
        return None if isinstance(value, str) else "text"
    example = field.default[0] if isinstance(field.default, tuple) else field.default
    if choices := field.metadata["choices"]:
        return None if value in choices else f"one of: {', '.join(choices)}"
    if isinstance(example, bool):
        return None if isinstance(value, bool) else "true or false"
    if value is None and example is None:
        return None
    if isinstance(example, float):
        limit, rule = (1, " and below 1") if below_one else (math.inf, "")
        fits = isinstance(value, (int, float)) and 0 <= value < limit
        return None if fits else f"a number, at least 0{rule}"
    least = int(at_least_one)
    fits = isinstance(value, int) and least <= value < 2**31
    return None if fits else f"a whole number from {least} to {2**31 - 1}"
