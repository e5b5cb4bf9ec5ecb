"""`mek.convert`: rewrites labelled data in another format."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

from mek.conversion.formats import FORMATS, held_by, kinds_of
from mek.conversion.losses import describe_losses
from mek.documents.cutting import cut_if_documents
from mek.errors import MekError, MekWarning, file_error
from mek.text.corpus import Corpus, ReadOptions, read_corpus
from mek.text.parsing.joint import NoClassesError
from mek.text.several_files import LabelledData, PathLike, list_paths, list_sources
from mek.text.task_table import TASKS, find_task

_OF_MANY_COLUMNS = ("conllu", "conll2012")


def convert(data: LabelledData, to: str, out: PathLike, **read_options: Any) -> int:
    """Writes labelled data in a format, and returns how many examples it wrote.

    It warns of whatever the format cannot hold.

    Args:
        data: The data of a tagger, a classifier or a joint model, as `mek.train` takes it.
        to: A value of `mek convert --to`, such as "jsonl" or "conll".
        out: A new file, or for "brat" and "aligned" a new folder.
        **read_options: The reading flags, such as `tag_column`.
    """
    if to not in FORMATS:
        raise MekError(f"--to must be one of: {', '.join(FORMATS)}. Received: {to!r}.")
    if unknown := set(read_options) - set(vars(ReadOptions())):
        raise MekError(f"there is no flag {min(unknown)!r}. `mek convert --help` lists them.")
    (path,), format = list_paths([out]), FORMATS[to]
    if path.exists():
        raise file_error(path, "exists already", "Choose another --out, or delete it")
    corpus = _read(data, ReadOptions(**read_options))
    if not held_by(to, corpus):
        fitting = ", ".join(name for name in FORMATS if held_by(name, corpus))
        problem = f"{to} cannot hold its {' or '.join(sorted(kinds_of(corpus)))}"
        raise file_error(corpus.path, problem, f"Set --to to one of: {fitting}")
    notes = list(corpus.warnings)
    if any(name in corpus.format for name in _OF_MANY_COLUMNS):
        notes.append(f"{corpus.path}: of its columns, only the words and the tags are converted.")
    if format.is_by_sentence and not corpus.examples[0].classes:
        corpus = cut_if_documents(corpus)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        format.write(corpus, draft := Path(scratch, f"data{format.suffix}"))
        notes += describe_losses(corpus, _read_back(corpus, draft, to), to)
        draft.rename(path)
    for note in notes:
        warnings.warn(note, MekWarning, stacklevel=2)
    return len(corpus.examples)


def _task(has_tags: bool, has_classes: bool) -> str:
    kinds = {name: find_task(name) for name in TASKS}
    wanted = has_tags, has_classes
    return next(name for name, one in kinds.items() if (one.has_tags, one.has_classes) == wanted)


def _read(data: LabelledData, options: ReadOptions) -> Corpus:
    """Reads both tags and classes, if every example has both."""
    sources = list_sources(data, "data")
    first = read_corpus(sources, None, options, keeps_all=True)
    if not first.has_tags:
        return first
    try:
        both = read_corpus(sources, _task(True, True), options, keeps_all=True)
        if len(both.examples) == len(first.examples):
            return both
        problem = f"{first.path}: some texts have no class. Give each one."
    except NoClassesError:
        return first
    except MekError as error:
        problem = str(error)
    first.warnings.append(f"{problem} Until then, no class is converted as one.")
    return first


def _read_back(corpus: Corpus, draft: Path, to: str) -> Corpus:
    held, is_multi_label = held_by(to, corpus), corpus.examples[0].labels is not None
    task = _task(bool(held - {"classes"}), "classes" in held)
    scheme = "plain" if "tags" in held else None
    # Labels that were kept apart in the source must stay so.
    labels = {label for one in corpus.examples for label in one.classes}
    options = ReadOptions(multi_label=is_multi_label, scheme=scheme, merge_labels=tuple(labels))
    try:
        copy = read_corpus(draft, task, options, keeps_all=True)
        problem = f"it gives back {len(copy.examples):,} of {len(corpus.examples):,} examples"
        if len(copy.examples) == len(corpus.examples):
            return copy
    except MekError as error:
        problem = str(error).replace(str(draft), "its file").rstrip(".")
    remedy = "Nothing was written. Use --to=jsonl"
    raise file_error(corpus.path, f"{to} cannot hold this data: {problem}", remedy)
