"""The vectors of a spaCy pipeline, installed or in a folder. None of its code is run."""

import importlib.util
from pathlib import Path

from mek.errors import file_error, missing_extra
from mek.reporting import Reporter
from mek.vectors import cache, storage
from mek.vectors.index import encode
from mek.vectors.table import Table
from mek.vectors.word_collector import Block, WordCollector
from mek.vectors.word_table import write_word_table

PREFIX = "spacy:"

_VOCABULARY = "vocab"


def load_pipeline(pipeline: str, reporter: Reporter) -> Table:
    given = PREFIX + pipeline
    folder = _find_vocabulary(given, pipeline)
    name = PREFIX + Path(pipeline).absolute().name

    def write(draft: Path) -> None:
        try:
            from spacy.vocab import Vocab
        except ImportError as error:
            raise missing_extra(error, "spacy", given) from None
        try:
            vocabulary = Vocab().from_disk(folder, exclude=["lookups"])
        except (OSError, ValueError, EOFError) as error:
            raise file_error(given, f"is damaged ({error})", "Install it again") from None
        vectors, strings = vocabulary.vectors, vocabulary.strings
        keys = sorted((key for key in vectors.key2row if key in strings), key=vectors.key2row.get)
        if not (keys and vectors.size):
            remedy = "Use a pipeline that has them, such as en_core_web_md; floret's are not read"
            raise file_error(given, "has no table of word vectors", remedy)
        rows, step = (
            [vectors.key2row[key] for key in keys],
            storage.rows_per_chunk(vectors.data[0].nbytes),
        )
        chunks = (vectors.data[rows[at : at + step]] for at in range(0, len(rows), step))
        blocks = Block.from_chunks([encode(strings[key]) for key in keys], chunks)
        write_word_table(draft, blocks, WordCollector(folder), vectors.shape[1], name, "spaCy")

    stamp = cache.stamp_files(sorted(path for path in folder.iterdir() if path.is_file()))
    return cache.cached(cache.entry_for(name, f"{PREFIX}{folder}"), write, reporter, stamp)


def _find_vocabulary(given: str, pipeline: str) -> Path:
    places = [Path(pipeline).expanduser()]
    if pipeline.isidentifier() and (package := importlib.util.find_spec(pipeline)):
        roots = package.submodule_search_locations or ()
        places += [place for root in roots for place in sorted(Path(root).glob(f"{pipeline}-*"))]
    for place in places:
        if (place / _VOCABULARY).is_dir():
            return (place / _VOCABULARY).resolve()
    remedy = f"Run `python -m spacy download {pipeline or 'en_core_web_md'}`, or name its folder"
    raise file_error(given, "there is no such pipeline", remedy)
