"""Opens a table's folder, of whichever kind."""

import os
from pathlib import Path

from mek.errors import file_error
from mek.vectors import storage
from mek.vectors.index import WordIndex
from mek.vectors.ngram_table import NgramTable
from mek.vectors.table import Table
from mek.vectors.tokenizer_table import TokenizerTable
from mek.vectors.word_table import WordTable


def open_table(folder: str | os.PathLike[str]) -> Table:
    """Maps a folder that `Table.save` wrote. The time taken does not depend on its size."""
    folder = Path(folder)
    manifest = storage.Manifest.read(folder)
    index = WordIndex.open(folder, manifest.words)
    rows = storage.map_rows(folder, manifest)
    match manifest.kind, manifest.options:
        case WordTable.KIND, _ if manifest.rows == manifest.words:
            return WordTable(manifest, index, rows)
        case NgramTable.KIND, {"min_n": int(), "max_n": int()} if manifest.rows > manifest.words:
            return NgramTable(manifest, index, rows)
        case TokenizerTable.KIND, {"prefix": str(), "tokenizer_size": int()}:
            return TokenizerTable(manifest, index, rows, folder)
        case WordTable.KIND | NgramTable.KIND | TokenizerTable.KIND, _:
            raise storage.damaged(folder / storage.MANIFEST, "is damaged")
    problem = f"describes a kind of table, {manifest.kind!r}, that this mek does not know"
    raise file_error(folder / storage.MANIFEST, problem, "Upgrade mek")
