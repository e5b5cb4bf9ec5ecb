"""Reads a pickle as plain data. Nothing that it names is imported or called, not even NumPy."""

import pickle
import re
from typing import IO, Any

import numpy as np


class Record:
    """Stands in for any object of a pickle, and holds what would have built it."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Ignores the items of a dictionary's subclass."""

    def extend(self, items: Any) -> None:
        """Ignores the items of a list's subclass."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        return type("Record", (Record,), {})  # a class of its own, as a pickle can alter it


def read_pickle(file: IO[bytes]) -> Any:
    """Returns a pickle's built-in values as they are, and every other object as a `Record`."""
    return _Unpickler(file, encoding="latin-1").load()


def attributes(value: Any) -> dict[str, Any]:
    """Returns the attributes of a pickled object, or none if `value` is something else."""
    return value.state if isinstance(value, Record) and isinstance(value.state, dict) else {}


def float_array(record: Record) -> np.ndarray:
    """Rebuilds a pickled NumPy array of floats from its bytes."""
    if record.state is None:  # protocol 5
        data, dtype, shape, order = record.arguments[:4]
    else:
        _, shape, dtype, is_fortran, data = record.state
        order = "F" if is_fortran else "C"
    if not re.fullmatch("[<>]f[248]", code := dtype.state[1] + dtype.arguments[0]):
        raise ValueError(f"an array of {code}")
    return np.frombuffer(_raw(data), code).reshape(shape, order=order)


def scalar_text(value: Any) -> str:
    """Spells a pickled string or integer, whether it is Python's or NumPy's."""
    if isinstance(value, str | int):
        return str(value)
    dtype, data = value.arguments
    kind = dtype.arguments[0][0]
    if kind == "U":
        return _raw(data).decode("utf-32-le").rstrip("\0")
    if kind in "iu":
        return str(int.from_bytes(_raw(data), "little", signed=kind == "i"))
    raise ValueError(f"a key of kind {kind}")


def _raw(data: Any) -> bytes:
    if isinstance(data, Record):  # protocol 2 spells bytes as a call that encodes a string
        data = data.arguments[0]
    return data.encode("latin-1") if isinstance(data, str) else data
