"""Measures the private memory that mek needs to read a very large vector file for the first time.

    python -m experiments.benchmarks.vector_memory [--words=2000000] [--dim=300]

It writes a synthetic file in each format to a temporary folder, reads it in a new process, and
deletes it. That takes 8 GB of disk at the default size. Private memory is Linux's RssAnon, which
leaves out mapped files, since the system can drop those pages. The exit status is 1 on a miss.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from experiments.benchmarks.common import record

TARGET_MEGABYTES = 1000
SAMPLE_SECONDS = 0.005
DISTINCT_ROWS = 1009
READER = """
import sys
from mek import vectors

table = vectors.load(sys.argv[1])
print(len(table), *table[sys.argv[2]].tolist())
"""

WORDS = flags.DEFINE_integer("words", 2_000_000, "How many words the file has.")
DIM = flags.DEFINE_integer("dim", 300, "The width of a vector.")


def word(number: int) -> str:
    return f"word{number}"


def write_file(path: Path, rows: np.ndarray, words: int, binary: bool) -> None:
    """Goes round a few rows, which are formatted once."""
    pool = [
        row.tobytes() if binary else " ".join(f"{value:.5f}" for value in row).encode()
        for row in rows
    ]
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (words, rows.shape[1]))
        for number in range(words):
            file.write(b"%s %s\n" % (word(number).encode(), pool[number % len(pool)]))


def peak_private_bytes(process: subprocess.Popen[bytes]) -> int:
    """Samples until the process ends, as Linux keeps no peak of this figure."""
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_bytes()
        if found := re.search(rb"RssAnon:\s*(\d+) kB", status):
            peak = max(peak, int(found[1]) * 1024)
        time.sleep(SAMPLE_SECONDS)
    return peak


def measure(words: int, dim: int, binary: bool) -> dict[str, Any]:
    rows = np.random.default_rng(0).normal(0, 0.4, (DISTINCT_ROWS, dim)).round(5).astype("<f4")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        path = Path(scratch, "source")
        write_file(path, rows, words, binary)
        file_bytes = path.stat().st_size
        command = [sys.executable, "-c", READER, str(path), word(words - 1)]
        with subprocess.Popen(
            command, stdout=output, env=os.environ | {"MEK_CACHE": scratch}
        ) as reader:
            peak = peak_private_bytes(reader)
        output.seek(0)
        reported = [float(field) for field in output.read().split()]
    return {
        "file_megabytes": round(file_bytes / 1e6),
        "peak_private_megabytes": round(peak / 1e6),
        "read_correctly": reported == [words, *rows[(words - 1) % len(rows)].tolist()],
    }


def main(_: list[str]) -> int:
    formats = {
        name: measure(WORDS.value, DIM.value, binary)
        for name, binary in (("word2vec text", False), ("word2vec binary", True))
    }
    record("vector_memory", {"words": WORDS.value, "dim": DIM.value, "formats": formats})
    met = all(
        each["read_correctly"] and each["peak_private_megabytes"] < TARGET_MEGABYTES
        for each in formats.values()
    )
    return 0 if met else 1


if __name__ == "__main__":
    app.run(main)
