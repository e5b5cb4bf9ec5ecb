"""Keeps a frozen encoder's vectors on disk, so that each text is encoded once for all runs.

An entry is a folder of shards. A shard is never changed, and is complete once its index is beside
it. Its modification time records its last use, and the least recently used are deleted first.
"""

import hashlib
import itertools
import os
import shutil
import time
import uuid
import weakref
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from mek.encoders.encoder import Encoder
from mek.errors import MekError, describe_os_error, file_error
from mek.io.files import cache_folder, replacing_file
from mek.reporting import SILENT, Reporter
from mek.runtime.batching import runs_of_texts

FORMAT_VERSION = 1
DEFAULT_GIGABYTES = 20

_LIMIT = "MEK_ENCODED_GB"
_ABANDONED_SECONDS = 24 * 3600
_SHARD_BYTES = 1 << 29
_SHARD_TOKENS = 500_000
_INDEX = np.dtype([("text", "V16"), ("start", "<i8")])
_REMEDY = "Make room, set MEK_CACHE to a larger disk, or keep less with --mix=last"

# What this process has open, so that eviction spares it.
_MAPPED: weakref.WeakValueDictionary[Path, np.ndarray] = weakref.WeakValueDictionary()
_READERS: "weakref.WeakSet[CachedEncoder]" = weakref.WeakSet()


class CachedEncoder:
    """Wraps an encoder, and returns its top `layers` from memory-mapped files.

    Args:
        must_keep: Whether a full disk is an error. Otherwise the vectors are then held in memory.
    """

    def __init__(
        self, encoder: Encoder, layers: int, reporter: Reporter = SILENT, must_keep: bool = True
    ) -> None:
        self._encoder, self._layers, self._reporter = encoder, layers, reporter
        self._must_keep = must_keep
        variant = f"{layers}of{encoder.layers}-{encoder.bits}bit"
        name = f"{encoder.kind}-{encoder.identity[:16]}-{variant}-v{FORMAT_VERSION}"
        self._folder = cache_folder() / "encoded" / name
        _READERS.add(self)

    def encode(self, texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        keys = [
            hashlib.blake2b(ascii(list(text)).encode(), digest_size=16).digest() for text in texts
        ]
        missing = dict(zip(keys, texts, strict=True))
        found = self._read(missing)
        if missing:
            try:
                found |= self._write(list(missing), list(missing.values()))
            except OSError as error:
                if not self._must_keep:
                    return [one[:, -self._layers :] for one in self._encoder.encode(texts)]
                problem = f"cannot keep {self._encoder.name}'s vectors ({describe_os_error(error)})"
                raise file_error(self._folder, problem, _REMEDY) from error
        return [found[key] for key in keys]

    def _read(self, missing: dict[bytes, Sequence[str]]) -> dict[bytes, np.ndarray]:
        """Loads cached encodings, and removes their texts from `missing`. Skips damaged shards."""
        found = {}
        for path in sorted(self._folder.glob("*.index")):
            with suppress(OSError, ValueError, EOFError, TypeError):
                index = np.load(path, allow_pickle=False).tolist()
                if wanted := [(key, start) for key, start in index if key in missing]:
                    shard = _map(path.with_suffix(".npy"))
                    for key, start in wanted:
                        found[key] = shard[start : start + len(missing.pop(key))]
        return found

    def _write(self, keys: list[bytes], texts: list[Sequence[str]]) -> dict[bytes, np.ndarray]:
        name, lengths = self._encoder.name, list(map(len, texts))
        size = 2 * self._layers * self._encoder.dim * sum(lengths)
        self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)  # vectors can reveal the text
        self._folder.mkdir(exist_ok=True)
        _make_room(self._folder.parent, size, _MAPPED, {one._folder for one in _READERS})
        if size > (free := shutil.disk_usage(self._folder).free):
            raise OSError(f"they need {size / 1e6:,.1f} MB, and {free / 1e6:,.1f} is free")
        self._reporter.note(
            f"{name} reads {sum(lengths):,} tokens once, into {size / 1e6:,.0f} MB of the cache."
        )
        most = min(_SHARD_TOKENS, _SHARD_BYTES // (2 * self._encoder.layers * self._encoder.dim))
        found: dict[bytes, np.ndarray] = {}
        with self._reporter.task(name, sum(lengths)) as advance:
            for run in runs_of_texts(lengths, most):
                rows = self._encoder.encode(texts[run])
                starts = list(itertools.accumulate(lengths[run], initial=0))
                shard = self._write_shard(
                    np.concatenate([one[:, -self._layers :] for one in rows]),
                    np.array(list(zip(keys[run], starts, strict=False)), _INDEX),
                )
                # Mapped at once, since another process may evict it before the last is written.
                found |= zip(keys[run], np.split(shard, starts[1:-1]), strict=True)
                advance(sum(lengths[run]))
        return found

    def _write_shard(self, vectors: np.ndarray, index: np.ndarray) -> np.ndarray:
        stem = uuid.uuid4().hex
        for suffix, array in (("npy", vectors), ("index", index)):
            path: Path = self._folder / f"{stem}.{suffix}"
            with replacing_file(path) as draft, draft.open("wb") as file:
                np.save(file, array)
        return _map(self._folder / f"{stem}.npy")


def _map(path: Path) -> np.ndarray:
    with suppress(OSError):  # a cache may be read-only
        os.utime(path)
    return np.asarray(_MAPPED.setdefault(path, np.load(path, mmap_mode="r")))


def _make_room(root: Path, size: int, in_use: Container[Path], wanted: Container[Path]) -> None:
    """Deletes shards until `size` more bytes fit the limit and the disk, or none can go.

    Args:
        in_use: Shards that must stay.
        wanted: Folders whose shards go last.
    """
    shards = {}
    for path in root.glob("*/*"):
        with suppress(OSError):  # another process may be deleting too
            status = path.stat()
            if path.suffix == ".npy":
                shards[path] = status
            elif path.name.startswith(".") and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                path.unlink()  # a killed writer's draft
    held = sum(status.st_size for status in shards.values())
    room = held + shutil.disk_usage(root).free
    if size > room:
        return  # emptying the cache would not help
    excess = held + size - min(_limit(), room)
    for path in sorted(shards, key=lambda path: (path.parent in wanted, shards[path].st_mtime_ns)):
        if excess > 0 and path not in in_use:
            with suppress(OSError):  # Windows keeps a file that another process has mapped
                path.unlink()
                excess -= shards[path].st_size
                path.with_suffix(".index").unlink()


def _limit() -> float:
    given = os.environ.get(_LIMIT) or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e9
    raise MekError(f"{_LIMIT} must be a number of gigabytes, such as 50. Received: {given!r}.")
