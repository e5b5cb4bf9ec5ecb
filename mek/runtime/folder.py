"""The files of a model folder, and readers that name a damaged one."""

import json
import mmap
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import MekError, file_error
from mek.io import archives, limits
from mek.runtime.manifest import REMEDY, Manifest

FORMAT_VERSION = 2

MANIFEST = "mek.json"
SCORES = "scores.json"
HISTORY = "history.json"
CARD = "README.md"
CURVES = "curves.png"
LOGS = "logs/events.out.tfevents.mek"
VOCABULARY = "vocabulary.json"
NGRAMS = "ngrams.json"
TERMS = "terms.json"
TABLES = "tables"
PRETRAINED = "pretrained"  # within each table's folder
ENCODERS = "encoders"
KERAS_MODEL = "model.keras"
NETWORK = "network.keras"
WEIGHTS = "weights.npz"
GATES = "gates.npy"
GATE_IDS = "gate_ids.npy"
FILLING = "filling.npy"

_MOST_PACKING = 20
_MADV_POPULATE_READ = 22


def read_manifest(folder: Path) -> Manifest:
    """Returns the contents of `mek.json`, or raises a `MekError` that names the wrong field."""
    if not (folder / MANIFEST).is_file():
        problem = f"is not a model folder (no {MANIFEST})" if folder.exists() else "no such folder"
        raise file_error(folder, problem, "Give the folder that `mek train --out` wrote")
    stored = read_json(folder / MANIFEST)
    if not isinstance(stored, dict):
        raise damaged(folder / MANIFEST)
    if isinstance(version := stored.get("format_version"), int) and version > FORMAT_VERSION:
        problem = f"has format {version}, and this mek reads up to {FORMAT_VERSION}"
        raise file_error(folder, problem, "Upgrade mek")
    return Manifest(folder / MANIFEST, stored)


def pretrained_table(folder: Path, index: int) -> Path:
    return folder / TABLES / str(index) / PRETRAINED


def damaged(path: Path) -> MekError:
    problem = "is damaged, cut short or from another model" if path.exists() else "is missing"
    return file_error(path, problem, REMEDY)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        raise damaged(path) from None


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    # Escaped to ASCII, so that even a lone surrogate in a token survives.
    path.write_text(json.dumps(value, indent=indent) + "\n", encoding="ascii")


def check_archive(path: Path) -> None:
    """Refuses a zip bomb. mek's own archives are weights, which hardly expand."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (FileNotFoundError, ValueError, NotImplementedError, zipfile.BadZipFile):
        raise damaged(path) from None
    if sum(member.file_size for member in members) > _MOST_PACKING * path.stat().st_size:
        problem = f"unpacks to over {_MOST_PACKING} times its size"
        raise file_error(path, problem, "Use the folder as `mek train` wrote it")
    archives.check_zip(path, members, limits.MOST_BYTES_ON_DISK)


def map_array(path: Path, *, at_once: bool = False) -> np.ndarray:
    """Memory-maps an array. `at_once` loads every page now, which is faster if most are read."""
    try:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    except (FileNotFoundError, ValueError, EOFError):
        raise damaged(path) from None
    if at_once and sys.platform == "linux" and isinstance(mapped.base, mmap.mmap):
        with suppress(OSError):  # before Linux 5.14
            mapped.base.madvise(_MADV_POPULATE_READ)
    return np.asarray(mapped)
