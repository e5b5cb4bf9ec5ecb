"""A model's weights beyond its tables, by layer and name. docs/model-folder.md lists them."""

import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mek.runtime import folder as files

Layer = dict[str, np.ndarray]
Weights = dict[str, Layer]


def write_weights(folder: Path, weights: Weights) -> None:
    arrays: dict[str, Any] = {
        f"{layer}.{name}": np.ascontiguousarray(value, np.float32)
        for layer in weights
        for name, value in weights[layer].items()
    }
    np.savez(folder / files.WEIGHTS, **arrays)


def read_weights(folder: Path) -> Weights:
    files.check_archive(folder / files.WEIGHTS)
    weights: Weights = {}
    try:
        with np.load(folder / files.WEIGHTS, allow_pickle=False) as arrays:
            for key, value in arrays.items():
                layer, name = key.split(".")
                weights.setdefault(layer, {})[name] = np.ascontiguousarray(value, np.float32)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile):
        raise files.damaged(folder / files.WEIGHTS) from None
    return weights


def numbered(weights: Weights, kind: str) -> Iterator[Layer]:
    """Yields the layers `lstm0`, `lstm1` and so on, or those of another kind."""
    names = (f"{kind}{number}" for number in itertools.count())
    return (weights[name] for name in itertools.takewhile(weights.__contains__, names))
