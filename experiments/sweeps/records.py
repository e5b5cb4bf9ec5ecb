"""The records of finished runs: one JSON file each, so that no two writers meet."""

import json
import os
from pathlib import Path
from typing import Any

from experiments.files import write_whole
from mek.errors import file_error

FORMAT_VERSION = 1
RESULTS = Path(__file__).resolve().parents[1] / "results"

Record = dict[str, Any]


def write_record(record: Record, folder: Path) -> None:
    path = folder / record["data"] / f"{record['recipe']}-{record['key']}.json"
    stored = {"format_version": FORMAT_VERSION, **record}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in stored.items())
    write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")


def check_writable(folder: Path) -> None:
    """Fails before the first run, not after it."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise file_error(folder, "cannot be written", "Set --results to another folder")


def read_records(folder: Path = RESULTS) -> list[Record]:
    return [_read(path) for path in sorted(folder.glob("*/*-*.json"))]


def _read(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        line = getattr(error, "lineno", None)
        raise file_error(path, "is not a run's record", "Restore or move it", line) from None
    if version > FORMAT_VERSION:
        raise file_error(path, f"has the newer format {version}", "Upgrade mek")
    return record
