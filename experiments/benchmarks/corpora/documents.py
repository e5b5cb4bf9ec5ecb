"""Measures `mek predict`'s memory on a 100 MB folder, with the LitBank model of `scores`.

    python -m experiments.benchmarks.corpora.documents

The documents are IMDb's reviews as wrapped paragraphs, over and over. It needs Linux.
"""

import itertools
import tempfile
import textwrap
from pathlib import Path

from absl import app

from experiments.benchmarks.common import record
from experiments.benchmarks.corpora.scores import kept_model
from experiments.benchmarks.memory import peaks_of_predict, reviews

# A long novel, books, and many short files: 100 MB in all.
_SIZES = [3_000_000, *[500_000] * 34, *[20_000] * 3000, *[2000] * 10_000]


def write_documents(folder: Path) -> None:
    paragraphs = itertools.cycle(f"{textwrap.fill(one)}\n\n" for one in reviews())
    for number, size in enumerate(_SIZES):
        with (folder / f"{number}.txt").open("wb") as file:
            while file.tell() < size:
                file.write(next(paragraphs).encode())


def main(_: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_documents(folder := Path(scratch))
        megabytes = round(sum(one.stat().st_size for one in folder.iterdir()) / 1e6)
        peaks = peaks_of_predict(kept_model("litbank", "spans", 1), scratch)
    record("documents_memory", {"folder_megabytes": megabytes, "documents": len(_SIZES)} | peaks)


if __name__ == "__main__":
    app.run(main)
