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
    match manifest.kind:
        case WordTable.KIND:
            return WordTable(manifest, index, rows)
        case NgramTable.KIND:
            return NgramTable(manifest, index, rows)
        case TokenizerTable.KIND:
            return TokenizerTable(manifest, index, rows, folder)
    problem = f"describes a kind of table, {manifest.kind!r}, that this mek does not know"
    raise file_error(folder / storage.MANIFEST, problem, "Upgrade mek")
