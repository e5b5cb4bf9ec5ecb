"""Trains four tables on a little informal English, to compare `mek vectors train`'s settings.

    python -m experiments.own_vectors FOLDER

The text is that of the training files of IMDb (a sample of 5,000 reviews), WNUT-17 and TW-POS.
"""

import itertools
import sys
from pathlib import Path

import mek
from experiments import twpos, wnut17
from experiments.data_set import default_data_dir
from experiments.stand_ins import GLOVE
from mek.text import read_corpus
from mek.vectors.training import VectorSettings, train_vectors

WINDOWS = (2, 10)


def table_name(window: int, subwords: bool) -> str:
    return f"{'subwords' if subwords else 'words'}-window-{window}.bin"


def main(folder: Path) -> None:
    reviews = sorted((default_data_dir() / "imdb").glob("train*"))
    files = [*reviews, wnut17.DATA_SET.file("train"), twpos.DATA_SET.file("train")]
    tokens = [word for one in read_corpus(files[-1]).examples for word in one.tokens or ()]
    for window, subwords in itertools.product(WINDOWS, (False, True)):
        if not (out := folder / table_name(window, subwords)).exists():
            settings = VectorSettings(
                window=window, subwords=subwords, epochs=5, labelled=True, threads=1
            )
            train_vectors(files, out, settings)
        unlike = mek.analysis.diversity(mek.vectors.load(GLOVE), mek.vectors.load(out), tokens)
        print(f"{out}: diversity beside GloVe {unlike:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
