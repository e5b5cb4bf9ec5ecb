"""Times mek's first read of vector files against gensim's, and mek's later opens.

    python -m experiments.benchmarks.vector_reading [FILE ...] [--out=JSON]

Without files it reads the stand-in vectors in MEK_TEST_VECTORS. Each read runs in a new process,
on a file that the operating system has already cached. First reads leave out import time, and
mek's includes writing its cache. A later open is also given with `import mek.vectors` included.
The exit status is 1 if a target is missed.
"""

import hashlib
import json
import multiprocessing
import os
import platform
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from absl import app, flags

from experiments.stand_ins import EXPLOSION, GLOVE, GOOGLE_NEWS

TEXT_RATIO_TARGET = 4.0
OPEN_SECONDS_TARGET = 0.3

OUT = flags.DEFINE_string(
    "out", str(Path(__file__).parent / "results" / "vector_reading.json"), "Where results go."
)


def digest(rows: Any) -> str:
    return hashlib.sha256(rows).hexdigest()


def read_with_mek(path: Path, check: bool) -> dict[str, Any]:
    before_import = time.perf_counter()
    from mek import vectors

    start = time.perf_counter()
    table = vectors.load(path)
    table.lookup([next(table.words())])
    end = time.perf_counter()
    return {
        "seconds": end - start,
        "seconds_with_import": end - before_import,
        "format": table.format,
        "shape": (len(table), table.dim),
        "digest": digest(table.lookup(list(table.words()))) if check else None,
    }


def read_with_gensim(path: Path, format: str) -> dict[str, Any]:
    from gensim.models import KeyedVectors

    start = time.perf_counter()
    keyed = KeyedVectors.load_word2vec_format(
        str(path), binary=format == "word2vec binary", no_header=format == "GloVe text"
    )
    seconds = time.perf_counter() - start
    rows = keyed.vectors[: len(keyed.key_to_index)]  # duplicates leave spare rows
    return {"seconds": seconds, "digest": digest(rows)}


def in_new_process(function: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MEK_CACHE"] = cache
        first = in_new_process(read_with_mek, path, True)
        later = [in_new_process(read_with_mek, path, False) for _ in range(5)]
    gensim = in_new_process(read_with_gensim, path, first["format"])

    def median(key: str) -> float:
        return round(statistics.median(each[key] for each in later), 4)

    return {
        "file": path.name,
        "format": first["format"],
        "words": first["shape"][0],
        "dim": first["shape"][1],
        "gensim_seconds": round(gensim["seconds"], 2),
        "mek_seconds": round(first["seconds"], 2),
        "ratio": round(gensim["seconds"] / first["seconds"], 1),
        "later_open_seconds": median("seconds"),
        "later_open_seconds_with_import": median("seconds_with_import"),
        "same_values": first["digest"] == gensim["digest"],
    }


def meets_targets(result: dict[str, Any]) -> bool:
    fast = not result["format"].endswith("text") or result["ratio"] >= TEXT_RATIO_TARGET
    return fast and result["same_values"] and result["later_open_seconds"] < OPEN_SECONDS_TARGET


def main(argv: list[str]) -> int:
    paths = [Path(name) for name in argv[1:]] or [GLOVE, GOOGLE_NEWS, EXPLOSION]
    if missing := [path for path in paths if not path.is_file()]:
        raise app.UsageError(
            f"{missing[0]} is missing. Name vector files, or set MEK_TEST_VECTORS."
        )
    results = []
    for path in paths:
        results.append(measure(path))
        print(json.dumps(results[-1]), flush=True)
    report = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "versions": {name: version(name) for name in ("gensim", "numpy")},
        "files": results,
    }
    out = Path(OUT.value)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    return 0 if all(map(meets_targets, results)) else 1


if __name__ == "__main__":
    app.run(main)
