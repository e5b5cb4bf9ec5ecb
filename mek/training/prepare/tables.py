"""Turns `--embeddings` into tables and contextual encoders."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import mek.encoders
import mek.vectors
from mek.analysis.selection import Budget, select_embeddings
from mek.encoders import Encoder
from mek.encoders.cove import CoveEncoder
from mek.encoders.sources import is_contextual
from mek.errors import MekError, MekWarning
from mek.reporting import Reporter
from mek.settings import declaring
from mek.tasks.settings import DEFAULT_TABLES, Settings
from mek.text.corpus import Corpus
from mek.training.prepare.language import default_tables
from mek.vectors.sources import cached_sources

AUTO = "auto"


def load_embeddings(
    embeddings: Any,
    training: Corpus,
    language: str,
    budget: Budget,
    reporter: Reporter,
    allow_pickle: bool,
) -> tuple[list[mek.vectors.Table], list[Encoder]]:
    """With no static source, CoVe brings its own table, and so gives [GloVe; CoVe]."""
    if embeddings is None and budget == Budget():
        return default_tables(language, training, reporter), []
    sources = [] if embeddings is None else _list_sources(embeddings)
    encoders = [mek.encoders.load(one, reporter=reporter) for one in filter(is_contextual, sources)]
    static = [one for one in sources if not is_contextual(one)]
    static = static or [one.table for one in encoders if isinstance(one, CoveEncoder)]
    return _load_tables(static, training, budget, reporter, allow_pickle), encoders


def load_sentence_encoder(source: str, reporter: Reporter) -> list[Encoder]:
    """Returns it, or none if it cannot be fetched."""
    try:
        return [mek.encoders.load(source, reporter=reporter).reduced()]
    except mek.vectors.DownloadError as error:
        warnings.warn(f"--recipe=best goes on with no sentence encoder: {error}", MekWarning, 2)
        return []


def _load_tables(
    sources: list[Any], training: Corpus, budget: Budget, reporter: Reporter, allow_pickle: bool
) -> list[mek.vectors.Table]:
    if is_auto := _is_auto(sources):
        sources = sources[1:] or cached_sources()
        if not sources:
            reporter.note(f"The cache holds no tables: fetching {' and '.join(DEFAULT_TABLES)}.")
            sources = list(DEFAULT_TABLES)
    elif budget != Budget():
        raise MekError("--max_tables, --max_dim and --max_megabytes need --embeddings=auto.")
    tables = [
        mek.vectors.load(one, reporter=reporter, allow_pickle=allow_pickle) for one in sources
    ]
    if not is_auto:
        return tables
    selection = select_embeddings(tables, training, reporter=reporter, **dataclasses.asdict(budget))
    for table in selection["tables"]:
        reporter.note(f"{table['name']}: {table['verdict']}.")
    return selection["embeddings"]


def check_auto(embeddings: Any, settings: Settings) -> None:
    """Refuses values for each table when mek is yet to choose the tables."""
    if embeddings is None or not _is_auto(_list_sources(embeddings)):
        return
    for name in declaring(settings, "per_table"):
        if len(getattr(settings, name)) > 1:
            raise MekError(
                f"with --embeddings=auto, --{name} takes one value. To give one for each table, "
                "choose them first with `mek vectors select`."
            )


def _is_auto(sources: list[Any]) -> bool:
    first = next((one for one in sources if not is_contextual(one)), None)
    return isinstance(first, str) and first == AUTO


def _list_sources(embeddings: Any) -> list[Any]:
    if isinstance(embeddings, str) and not Path(embeddings).exists():
        embeddings = [name.strip() for name in embeddings.split(",") if name.strip()]
    elif not isinstance(embeddings, (list, tuple)):
        embeddings = [embeddings]
    if not embeddings:
        raise MekError("--embeddings is empty. Name a set or a file, or leave the flag out.")
    return list(embeddings)
