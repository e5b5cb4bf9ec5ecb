"""Writes a folder's Keras models, and opens one unless it holds what mek never saves."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from mek import layers, losses  # noqa: F401 (importing registers their classes)
from mek.errors import file_error
from mek.runtime import folder as files

# Keras's safe mode still builds any Keras class, and some of those read files or run graphs.
_STOCK_CLASSES = {
    "Functional", "InputLayer", "Dense", "Dropout", "Add", "Concatenate", "DTypePolicy",
    "GlorotUniform", "Zeros", "CosineDecay", "SparseCategoricalCrossentropy", "BinaryCrossentropy",
    "Embedding", "RandomUniform", "BatchNormalization", "Ones", "Permute", "Bidirectional", "GRU",
    "Orthogonal", "__keras_tensor__", "__tuple__",
}  # fmt: skip


def save_keras_model(model: keras.Model, file: Path, compresses: bool = False) -> None:
    """Zips the files itself, since Keras would hold two more copies of the tables in memory.

    Compression takes away the new optimiser's zeros, which are twice the size of the weights.
    It would only be slow for large tables of floats.
    """
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        parts = Path(scratch, "model")
        model.save(parts, zipped=False)
        with zipfile.ZipFile(file, "w") as archive:
            for path in sorted(filter(Path.is_file, parts.iterdir())):
                packs = compresses and path.suffix == ".h5"
                archive.write(path, path.name, zipfile.ZIP_DEFLATED if packs else None, 1)


def load_keras_model(path: Path) -> keras.Model:
    files.check_archive(path)
    try:
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))
        stranger = next((one for one in _objects(config) if not _is_ours(one)), None)
        if stranger is None:
            return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise files.damaged(path) from error
    raise file_error(
        path,
        f"holds {stranger['class_name']!r:.60}, which mek does not save, and which could run code",
        "Use the folder as `mek train` wrote it",
    )


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _objects(value)


def _is_ours(config: dict[str, Any]) -> bool:
    name, package = config["class_name"], (config.get("module") or "keras").partition(".")[0]
    if package == "mek":
        return config.get("registered_name") == f"mek>{name}" and bool(
            keras.saving.get_registered_object(f"mek>{name}")
        )
    return package == "keras" and name in _STOCK_CLASSES
