"""The base class of contextual encoders."""

import abc
import copy
import functools
import hashlib
import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from mek.devices import start_keras
from mek.errors import MekError
from mek.runtime.batching import on_all_cores, prediction_batches
from mek.runtime.passages import BREAK

Network = Callable[[Sequence[Any]], Iterable[np.ndarray]]  # a batch's vectors, which may be padded

_LARGEST = np.finfo(np.float16).max


class Encoder(abc.ABC):
    """Gives each token a vector from each of its layers. Threads may share it.

    Attributes:
        name: Such as `elmo:news`, without the folders of a path.
        layers: How many layers it gives, the lowest first.
        dim: The width of each.
        bits: 32 to run in Keras, or 8 to run in ONNX Runtime.
        blocks: How many of a transformer's blocks it runs; 0 for all.
    """

    kind: ClassVar[str]
    usual_mix: ClassVar[str] = "all"

    def __init__(self, name: str, layers: int, dim: int) -> None:
        self.name, self.layers, self.dim = f"{self.kind}:{name}", layers, dim
        self.bits, self.blocks = 32, 0
        self._lock = threading.Lock()
        self._built: Network | None = None

    def reduced(self, bits: int = 8, blocks: int = 0) -> Self:
        """Returns the same encoder, made faster. Its vectors are then a little different.

        Args:
            bits: 8 or 32.
            blocks: How many of a transformer's blocks to run, from the bottom; 0 for all.
        """
        if bits not in (8, 32):
            raise MekError(f"an encoder runs in 8 or 32 bits, not {bits!r}. Set --encoder_bits.")
        if (bits, blocks) == (self.bits, self.blocks):
            return self
        other = copy.copy(self)
        other.bits, other.blocks, other._built = bits, blocks, None
        other.layers = self._layers_with(blocks)
        return other

    def encode(self, texts: Iterable[Sequence[str]]) -> list[np.ndarray]:
        """Returns float16 `(tokens, layers, dim)` for each list of tokens.

        The token "\\n" separates sentences, and gets zeros. Only a transformer reads across it.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        if any(isinstance(text, str) for text in texts):
            raise MekError(f"`texts` must be lists of tokens. Received: texts={texts!r:.80}")
        groups = [list(filter(None, self._segments(text))) for text in texts]
        found = iter(self._encode(list(itertools.chain(*groups))))
        results = []
        for text, group in zip(texts, groups, strict=True):
            results.append(np.zeros((len(text), self.layers, self.dim), np.float16))
            if group:
                is_word = np.array([word != BREAK for word in text])
                results[-1][is_word] = np.concatenate([*itertools.islice(found, len(group))])
        return results

    @functools.cached_property
    def identity(self) -> str:
        """A hash of its files' contents, which `reduced` leaves the same."""
        digest = hashlib.sha256(self.kind.encode())
        for part in self._content():
            digest.update(part)
        return digest.hexdigest()

    @abc.abstractmethod
    def save(self, folder: Path) -> None:
        """Writes a self-contained copy into an empty folder."""

    @abc.abstractmethod
    def _content(self) -> Iterable[bytes]:
        """Yields the bytes that `identity` hashes."""

    @abc.abstractmethod
    def _build(self) -> Network:
        """Builds the Keras network, when it is first needed."""

    @abc.abstractmethod
    def _build_in_8_bits(self) -> Network: ...

    def _layers_with(self, blocks: int) -> int:
        return self.layers

    def _segments(self, text: Sequence[str]) -> list[list[str]]:
        """Splits a text into the parts that are encoded separately."""
        return [
            list(run) for is_break, run in itertools.groupby(text, BREAK.__eq__) if not is_break
        ]

    def _encode(self, segments: Sequence[Any]) -> list[np.ndarray]:
        if not segments:
            return []
        with self._lock:
            if self._built is None and self.bits == 8:
                self._built = self._build_in_8_bits()
            elif self._built is None:
                start_keras()
                self._built = self._build()
        network, results = self._built, [np.empty(0)] * len(segments)

        def encode_batch(batch: np.ndarray) -> None:
            vectors = network([segments[at] for at in batch])
            for at, row in zip(batch.tolist(), vectors, strict=True):
                results[at] = row[: len(segments[at])]

        list(on_all_cores(encode_batch, prediction_batches(np.array(list(map(len, segments))))))
        return results

    def __repr__(self) -> str:
        return f"<Encoder {self.name}: {self.layers} layers x {self.dim}>"


def compiled(function: Callable[..., Any], *like: np.ndarray) -> Callable[..., np.ndarray]:
    """Traces a function of padded arrays once, for any batch shape, with float16 output."""
    import keras

    from mek.models.running import traced

    def narrowed(*inputs: Any) -> Any:
        return keras.ops.cast(keras.ops.clip(function(*inputs), -_LARGEST, _LARGEST), "float16")

    return traced(
        narrowed, *(keras.KerasTensor((None, None, *one.shape[2:]), one.dtype.name) for one in like)
    )


def file_digests(paths: Iterable[Path]) -> Iterable[bytes]:
    for path in paths:
        with path.open("rb") as file:
            yield hashlib.file_digest(file, "sha256").digest()
