"""Trains small stand-ins for the published ELMo, CoVe and character n-grams, and records them.

    python -m experiments.pretrain elmo|cove|quarter|ngrams ...

They go beside the stand-in vectors. A stopped run of ELMo or CoVe carries on when started again.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from experiments import agnews, stand_ins
from experiments.benchmarks.common import record
from experiments.data_set import default_data_dir
from experiments.files import write_whole
from mek.cli.main import main as run_mek
from mek.pretraining.record import RECORD
from mek.text.corpus import ReadOptions
from mek.text.unlabelled import read_unlabelled

DATA = default_data_dir()

_TRAINING_SPLITS = {
    "imdb/train*": {},
    "agnews/train*": agnews.DATA_SET.reading,
    "conll2003/eng.train*": {},
    "wnut17/wnut17train.conll": {},
    "ud-ewt/*train*": {},
    "sst5/stsa.fine.train": {},
    "trec/TREC.train": {},
}


def english() -> Path:
    """Writes out training splits and Wikipedia articles: no text that a task is scored on."""
    path = stand_ins.VECTORS / "small-english.txt"
    if not path.exists():
        lines = dict.fromkeys(" ".join(text.replace("<br />", " ").split()) for text in _texts())
        write_whole(path, "".join(f"{line}\n" for line in lines if line))
    return path


def _texts() -> Iterator[str]:
    for pattern, reading in _TRAINING_SPLITS.items():
        for text in read_unlabelled(sorted(DATA.glob(pattern)), ReadOptions(**reading), True):
            yield text if isinstance(text, str) else " ".join(text)
    for line in _lines("wikitext-2/*"):
        if not line.startswith(" ="):
            yield (
                line.replace(" @-@ ", "-")
                .replace(" @,@ ", ",")
                .replace(" @.@ ", ".")
                .replace("<unk>", "")
            )
    for article in json.loads("".join(_lines("squad/train*")))["data"]:
        for paragraph in article["paragraphs"]:
            yield paragraph["context"]
            yield from (one["question"] for one in paragraph["qas"])
    yield from _lines("multi30k/raw/train.en*")


def _lines(pattern: str) -> Iterator[str]:
    for path in sorted(DATA.glob(pattern)):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            yield from file


def _multi30k(share: int) -> list[str]:
    """Returns the flags that train on one pair in every `share`."""
    flags, raw = [f"--embeddings={stand_ins.CRAWL}"], DATA / "multi30k" / "raw"
    for side, language in (("source", "en"), ("target", "de")):
        train = stand_ins.VECTORS / f"multi30k-1-in-{share}.{language}"
        write_whole(train, "".join([*_lines(f"multi30k/raw/train.{language}*")][::share]))
        flags += [f"--{side}={train}", f"--dev_{side}={raw}/val.{language}.gz"]
        flags.append(f"--test_{side}={raw}/test_2016_flickr.{language}.gz")
    return flags


def _pretrain(kind: str, out: Path, *flags: str) -> None:
    if not out.exists() and run_mek(["pretrain", kind, f"--out={out}", "--resume", *flags]):
        sys.exit(1)
    record(out.name.replace("-", "_"), json.loads((out / RECORD).read_bytes()))


def main(names: list[str]) -> None:
    for name in names or [""]:
        match name:
            case "elmo":
                _pretrain(
                    "elmo", stand_ins.ELMO, f"--train={english()}", "--min_count=3", "--epochs=3"
                )
            case "cove":
                _pretrain("cove", stand_ins.COVE, *_multi30k(1))
            case "quarter":
                _pretrain("cove", stand_ins.QUARTER_COVE, *_multi30k(4), "--epochs=15")
            case "ngrams":
                flags = [
                    f"--out={stand_ins.NGRAMS}",
                    "--ngram_lengths=2,4",
                    "--epochs=5",
                    "--threads=1",
                ]
                if run_mek(["vectors", "train", str(english()), *flags]):
                    sys.exit(1)
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
