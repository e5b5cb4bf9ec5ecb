"""The record of one run: a system, trained on a set with a seed."""

import hashlib
import re
from pathlib import Path
from typing import Any

import msgspec

from experiments.files import write_whole
from mek.errors import file_error


class Record(msgspec.Struct, kw_only=True):
    """Scores are from 0 to 1. `files` and `code` are digests of what the run read and ran.

    A run on a busy machine has no times. Only mek has `milliseconds`, to predict a text `together`
    with all the others and `alone`.
    """

    data: str
    system: str
    seed: int
    dev: float
    test: float
    seconds: float | None
    cpu_seconds: float | None
    peak_megabytes: float
    folder_megabytes: float
    milliseconds: dict[str, float] = {}
    files: str
    code: str
    versions: dict[str, str]
    machine: dict[str, Any]


def write_record(record: Record, folder: Path) -> None:
    """Replaces any earlier record of the same run."""
    # Flags may be long, and may differ only in punctuation.
    name = re.sub(r"\W+", "-", record.system)[:60]
    if name != record.system:
        name += f"-{hashlib.sha256(record.system.encode()).hexdigest()[:6]}"
    text = msgspec.json.format(msgspec.json.encode(record).decode(), indent=0)
    write_whole(folder / record.data / f"{name}-{record.seed}.json", f"{text}\n")


def read_records(folder: Path) -> list[Record]:
    return [_read(path) for path in sorted(folder.glob("*/*.json"))]


def _read(path: Path) -> Record:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except msgspec.DecodeError as error:
        raise file_error(path, f"is not a run's record ({error})", "Restore or move it") from None
