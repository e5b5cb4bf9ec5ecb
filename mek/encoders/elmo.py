"""The encoder of `elmo:PATH`: a frozen bidirectional language model over characters."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from mek.contextual.elmo_files import OPTIONS, WEIGHTS
from mek.contextual.published import find_elmo
from mek.encoders.encoder import Encoder, Network, compiled, file_digests
from mek.reporting import Reporter


class ElmoEncoder(Encoder):
    kind = "elmo"

    def __init__(self, source: str | Path, name: str, reporter: Reporter) -> None:
        self._files = files = find_elmo(source, reporter)
        self._paths = {OPTIONS: files.options_path, WEIGHTS: files.weights_path}
        super().__init__(name, files.options.layers + 1, 2 * files.options.projection_dim)

    def save(self, folder: Path) -> None:
        for name, path in self._paths.items():
            shutil.copyfile(path, folder / name)

    def _content(self) -> Iterable[bytes]:
        return file_digests(self._paths.values())

    def _build(self) -> Network:
        from mek.layers import ELMo

        layer = ELMo.from_pretrained(self._files, dtype="float32")
        run = compiled(layer, layer.character_ids([["a"]]))
        return lambda sentences: run(layer.character_ids(sentences))

    def _build_in_8_bits(self) -> Network:
        from mek.graphs.encoders import elmo

        return elmo(self._files.options, self._files.read_weights())
