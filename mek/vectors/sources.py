"""Loads a table from a set's name, a file, a folder, a hub model or gensim's vectors."""

import difflib
import glob
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mek.errors import MekError, MekWarning, file_error
from mek.reporting import SILENT, Reporter
from mek.vectors import cache, hub, named, storage
from mek.vectors.folders import open_table
from mek.vectors.formats import convert_file, spacy_pipeline
from mek.vectors.formats.keyed_vectors import from_keyed_vectors
from mek.vectors.table import Table

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

CONTEXTUAL_PREFIXES = ("elmo:", "cove:", "transformer:")  # which `mek.encoders` opens
_SOURCE = "source.txt"  # in a file's cache entry


def load(
    source: "str | os.PathLike[str] | KeyedVectors | Table",
    *,
    reporter: Reporter = SILENT,
    allow_pickle: bool = False,
) -> Table:
    """Returns a table of word vectors. The first call converts it; later ones map the cached copy.

    Args:
        source: a set's name (see `mek vectors list`); a vector file, plain or compressed;
            `ARCHIVE/FILE` for zip or tar; a folder from `Table.save`; `hf:MODEL` or `hf:FOLDER`;
            `spacy:PIPELINE`; gensim `KeyedVectors`; or a table, which is returned as it is.
        reporter: receives progress, and the licence of what is downloaded.
        allow_pickle: let gensim unpickle a file that mek cannot read as plain data. That runs
            any code in the file. Ordinary gensim files do not need it.

    Raises:
        DownloadError: if the source is not in the cache and cannot be fetched.
        MekError: if it does not exist or is malformed.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str):
        if source.startswith(hub.PREFIX):
            return hub.load_model(source.removeprefix(hub.PREFIX), reporter)
        if source.startswith(spacy_pipeline.PREFIX):
            return spacy_pipeline.load_pipeline(
                source.removeprefix(spacy_pipeline.PREFIX), reporter
            )
        if named_set := named.find_set(source):
            return named_set.load(reporter)
        if not source.strip():
            raise MekError("the name of the vectors is empty. See `mek vectors list` for choices.")
        if source.startswith(CONTEXTUAL_PREFIXES):
            problem = "is contextual, and so has no one vector for a word"
            raise file_error(source, problem, "Give it to `mek train`, or name a static table here")
        if source.startswith(("http://", "https://")):
            raise file_error(source, "is a web address", "Download the file and give its path")
    if isinstance(source, str | os.PathLike):
        return _load_path(Path(source).expanduser(), reporter, allow_pickle)
    return from_keyed_vectors(source)


def cached_sources() -> list[str]:
    """Lists the sources of the cache's tables, less any files that have since gone."""
    sources = []
    for entry, table in cache.entries():
        named_set = named.find_set(table.name)
        if entry == (named_set.entry if named_set else cache.entry_for(table.name, table.name)):
            sources.append(table.name)
        else:
            with suppress(OSError, MekError):
                source = os.fsdecode((entry / _SOURCE).read_bytes())
                _locate(Path(source))
                sources.append(source)
    return sources


def _load_path(given: Path, reporter: Reporter, allow_pickle: bool) -> Table:
    if storage.holds_table(given):
        return open_table(given)
    path, member = _locate(given)

    def write(folder: Path) -> None:
        convert_file(path, member, folder, given.name, reporter, allow_pickle=allow_pickle)
        (folder / _SOURCE).write_bytes(os.fsencode(given.absolute()))

    entry = cache.entry_for(given.name, f"{path.resolve()}\n{member}\n{given.name}")
    arrays_beside = sorted(path.parent.glob(f"{glob.escape(path.name)}.*.np[yz]"))  # gensim's
    table = cache.cached(entry, write, reporter, cache.stamp_files([path, *arrays_beside]))
    for note in table.notes:
        warnings.warn(f"{given}: {note}", MekWarning, stacklevel=3)
    return table


def _locate(path: Path) -> tuple[Path, str | None]:
    """Returns the file on disk and, if the path leads into an archive, the rest of it."""
    if path.is_file():
        return path, None
    if path.is_dir():
        remedy = (
            f"Name a vector file in it or, if it holds a hub model, write {hub.PREFIX}{path}. To "
            "train on a contextual encoder, put elmo:, cove: or transformer: before its folder"
        )
        raise file_error(path, "is a folder", remedy)
    if path.exists():
        raise file_error(path, "is a pipe or a device", "Save the vectors to a file first")
    for parent in path.parents:
        if parent.is_file():
            return parent, path.relative_to(parent).as_posix()
    if close := difflib.get_close_matches(str(path).lower(), [*named.SETS, "fasttext-en"], n=1):
        remedy = f"Check the path, or name a set such as {close[0]} (see `mek vectors list`)"
    else:
        remedy = (
            "Check the path, see `mek vectors list` for sets, or write hf:MODEL for a hub model"
        )
    raise file_error(path, "there is no such file or named set", remedy)
