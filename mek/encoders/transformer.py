"""The encoder of `transformer:MODEL`: a frozen model of BERT's design from the hub."""

import itertools
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.contextual.subwords import Subwords, cut_windows, pool
from mek.contextual.transformer_files import TransformerFiles
from mek.encoders.encoder import Encoder, Network, compiled, file_digests
from mek.errors import MekError
from mek.reporting import Reporter
from mek.runtime.batching import stack_padded
from mek.runtime.passages import BREAK

_MOST_POSITIONS = 512
_TOKENIZER = "tokenizer.json"


class TransformerEncoder(Encoder):
    """Its layers are the embeddings and then each block. A word gets the mean of its subwords."""

    kind = "transformer"

    def __init__(
        self, source: str | Path, name: str, reporter: Reporter, is_copy: bool = False
    ) -> None:
        self._files = TransformerFiles.find(source, reporter)
        options = self._files.options
        # A copy with no tokenizer.json is from mek 0.1, which always split Chinese characters.
        self._subwords = Subwords(self._files.folder, options.subwords, splits_chinese=is_copy)
        self._needs_definition = not (
            self._subwords.splits_chinese or (self._files.folder / _TOKENIZER).is_file()
        )
        self._window = min(options.positions - options.first_position, _MOST_POSITIONS) - 2
        super().__init__(name, options.layers + 1, options.width)

    def save(self, folder: Path) -> None:
        for path in self._files.paths:
            shutil.copyfile(path, folder / path.name)
        if self._needs_definition:
            (folder / _TOKENIZER).write_bytes(self._subwords.definition())

    def _content(self) -> Iterable[bytes]:
        yield from file_digests(self._files.paths)
        if self._needs_definition:
            yield self._subwords.definition()

    def _segments(self, text: Sequence[str]) -> list[list[str]]:
        return [[word for word in text if word != BREAK]]

    def _encode(self, segments: Sequence[Any]) -> list[np.ndarray]:
        split, start, end = self._subwords.split(segments), self._subwords.start, self._subwords.end
        windows = [cut_windows(len(ids), self._window) for ids, _ in split]
        marked = [
            np.r_[start, ids[window.start : window.stop], end].astype(np.int32)
            for (ids, _), own in zip(split, windows, strict=True)
            for window in own
        ]
        found, results = iter(super()._encode(marked)), []
        for (_, counts), own in zip(split, windows, strict=True):
            kept = [
                vectors[1 + window.kept.start - window.start :][: len(window.kept)]
                for window, vectors in zip(own, itertools.islice(found, len(own)), strict=True)
            ]
            results.append(pool(np.concatenate(kept), counts))
        return results

    def _build(self) -> Network:
        from mek.encoders.transformer_network import TransformerNetwork

        network = TransformerNetwork(*self._files.read_blocks(self.layers - 1))

        def inputs(windows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            return stack_padded(windows), stack_padded([np.ones(len(w), bool) for w in windows])

        run = compiled(network, *inputs([np.zeros(2, np.int32)]))
        return lambda windows: run(*inputs(windows))

    def _build_in_8_bits(self) -> Network:
        from mek.graphs.encoders import transformer

        return transformer(*self._files.read_blocks(self.layers - 1))

    def _layers_with(self, blocks: int) -> int:
        if not 0 <= blocks <= (most := self._files.options.layers):
            raise MekError(
                f"{self.name} has {most} blocks, so it cannot run {blocks}. Lower --encoder_blocks."
            )
        return 1 + (blocks or most)
