"""The encoder of `cove:PATH`: the frozen BiLSTMs of a translation model."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.contextual.cove_files import write_cove
from mek.contextual.published import find_cove
from mek.encoders.encoder import Encoder, Network, compiled
from mek.reporting import Reporter
from mek.runtime.batching import stack_padded

_WORDS_HASHED = 1000


class CoveEncoder(Encoder):
    """Its layers are its BiLSTMs. The GloVe half of [GloVe; CoVe] is the static `table`."""

    kind = "cove"
    usual_mix = "last"

    def __init__(self, source: str | Path, name: str, reporter: Reporter) -> None:
        self._weights = find_cove(source, reporter)
        self._lookup = self._weights.lookup(reporter)
        self.table = self._lookup.table
        super().__init__(name, self._weights.layers, 2 * self._weights.units)

    def save(self, folder: Path) -> None:
        write_cove(folder, self._weights.tensors, self._lookup)

    def _content(self) -> Iterable[bytes]:
        yield from (tensor.tobytes() for tensor in self._weights.tensors.values())
        words = list(itertools.islice(self.table.words(), _WORDS_HASHED))
        yield ascii((len(self.table), self._weights.scale, words)).encode()
        yield self.table.lookup(words).astype(np.float16).tobytes()

    def _build(self) -> Network:
        from keras import ops

        from mek.layers import CoVe

        layer = CoVe.from_pretrained(self._weights, dtype="float32")

        def inputs(sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
            vectors, lengths = self._vectors(sentences)
            return vectors, np.arange(vectors.shape[1]) < lengths[:, None]

        def read(vectors: Any, mask: Any) -> Any:
            return ops.stack(layer.read(vectors, mask), axis=2)

        run = compiled(read, *inputs([["a"]]))
        return lambda sentences: run(*inputs(sentences))

    def _build_in_8_bits(self) -> Network:
        from mek.graphs.encoders import cove

        run = cove(self._weights)
        return lambda sentences: run(*self._vectors(sentences))

    def _vectors(self, sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the padded word vectors, and the lengths."""
        lengths = np.array(list(map(len, sentences)))
        rows = self.table.lookup(self._lookup.keys(list(itertools.chain(*sentences))))
        return stack_padded(np.split(rows, np.cumsum(lengths)[:-1])), lengths
