"""What makes a run the same run on any machine: its choices, and the content of its inputs."""

import functools
import gzip
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

import mek.encoders
import mek.vectors
from experiments.sweeps.embeddings import short_name, split_name
from experiments.sweeps.plans import Run
from mek.encoders.sources import is_contextual
from mek.reporting import Reporter

ROOT = Path(__file__).resolve().parents[2]

_WORDS_AT_ONCE = 20_000


def identify(run: Run, data_dir: Path, reporter: Reporter) -> dict[str, Any]:
    """Returns the start of a run's record. It downloads the data and vectors that are missing."""
    files = run.files(data_dir, reporter)
    data = {split: hash_data(path) for split, path in files.items()}
    sources = list(map(split_name, run.embeddings))
    tables = [(kind, hash_table(source, reporter)) for kind, source in sources]
    parts = [run.data, data, tables, run.recipe, run.overrides, run.seed]
    return {
        "key": hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16],
        "data": run.data,
        "embeddings": list(map(short_name, run.embeddings)),
        "recipe": run.recipe,
        "overrides": run.overrides,
        "seed": run.seed,
        "files": {split: {"name": files[split].name, "sha256": data[split]} for split in files},
        "vectors_sha256": [digest for _, digest in tables],
    }


@functools.cache
def hash_data(path: Path) -> str:
    """Hashes a file unpacked, or the files of a folder in the order of their names."""
    digest = hashlib.sha256()
    parts = sorted(path.glob("seq.*")) + sorted(path.glob("label*")) if path.is_dir() else [path]
    for part in parts:
        if part.suffix not in (".lock", ".part"):
            content = part.read_bytes()
            digest.update(gzip.decompress(content) if part.suffix == ".gz" else content)
    return digest.hexdigest()


@functools.cache
def hash_table(source: str, reporter: Reporter) -> str:
    """Hashes words and vectors, not a file, so that every format of one table agrees."""
    if is_contextual(source):
        return mek.encoders.load(source, reporter=reporter).identity
    table = mek.vectors.load(source, reporter=reporter)
    words = list(table.words())
    digest = hashlib.sha256(json.dumps(words).encode())
    for start in range(0, len(words), _WORDS_AT_ONCE):
        digest.update(table.lookup(words[start : start + _WORDS_AT_ONCE]).astype("<f4").data)
    return digest.hexdigest()


def current_commit() -> str | None:
    """Returns the checkout's commit, with "-changed" after it if the code differs from that."""

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True)
        return done.stdout.decode().strip()

    try:
        changes = git("status", "--porcelain", "--", "mek", "experiments/*.py")
        return git("rev-parse", "HEAD") + "-changed" * bool(changes)
    except (OSError, subprocess.CalledProcessError):
        return None
