"""Lists the files or the data in memory that a caller gives, and joins their corpora."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mek.errors import MekError, file_error
from mek.text.examples import Corpus, Example, Origin
from mek.text.readers.in_memory import FORMS, InMemory, is_table
from mek.text.schemes import OUTSIDE, convert_tags
from mek.text.task_table import find_task

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
LabelledData = Any  # paths, a `Corpus`, or whatever `InMemory.of` takes
Source = Path | InMemory | Corpus

_COMMON_SCHEME = "bio"
_FILES_NAMED = 3


def list_sources(data: LabelledData, name: str) -> list[Source]:
    """Takes files, tables or a list of examples. `name` is what messages call data in memory."""
    if _is_path(data):
        return [*list_paths(data)]
    if isinstance(data, InMemory | Corpus):
        return [data]
    held = InMemory.of(data, name)
    if not held.rows:
        raise file_error(name, "is empty", FORMS)
    if not all(_is_path(one) or _is_whole(one) for one in held.rows) or _are_texts(held.rows):
        return [held]
    files = list(filter(_is_path, held.rows))
    paths = iter(list_paths(files) if files else ())
    return [
        next(paths) if _is_path(one) else list_sources(one, f"{name}[{at}]")[0]
        for at, one in enumerate(held.rows)
    ]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_whole(value: Any) -> bool:
    return isinstance(value, InMemory | Corpus) or is_table(value)


def _are_texts(rows: Sequence[Any]) -> bool:
    """Tells a list of texts or of labels from one of mistyped paths."""
    return (
        all(
            isinstance(one, str) and not os.path.exists(os.path.expanduser(one))  # noqa: PTH110, PTH111
            for one in rows
        )
        and (
            2 * len(set(rows)) < len(rows)
            or any(" " in one and not {"/", "\\"} & set(one) for one in rows[1:])
        )
    )


def list_paths(paths: Paths) -> list[Path]:
    """Takes one path or several, and refuses a file that comes twice."""
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    names = [os.fspath(one) for one in given if isinstance(one, str | os.PathLike)]
    if not given or len(names) < len(given) or not all(names):
        raise MekError(f"expected a file's path, or a list of them. Received: {paths!r:.80}.")
    found: dict[str, Path] = {}
    for path in (Path(name).expanduser() for name in names):
        if found.setdefault(os.path.realpath(path), path) is not path:
            raise file_error(path, "this file is given twice", "Give it once")
    return list(found.values())


def join_corpora(parts: Sequence[Corpus]) -> Corpus:
    """Puts the examples in one list and one scheme. Each keeps its file as its `origin`."""
    if len(parts) == 1:
        return parts[0]
    first, scheme = parts[0], _common_scheme(parts)
    task = find_task(first.task)
    task.check_files(parts)
    has_documents = task.can_use_context and any(part.has_documents for part in parts)
    examples = []
    for part in parts:
        origin = Origin(part.path, part.format)
        # Or a model that reads neighbouring sentences would take the whole file for a document.
        stand_alone = has_documents and not any(one.opens_document for one in part.examples)
        for at, one in enumerate(part.examples):
            opens = one.opens_document or stand_alone or (at == 0 and part is not first)
            if part.scheme != scheme and scheme == _COMMON_SCHEME:
                one = _in_common_scheme(one, str(part.scheme))
            own = one.origin or origin
            examples.append(dataclasses.replace(one, origin=own, opens_document=opens))
    names = [str(part.path) for part in parts]
    if len(names) > _FILES_NAMED:
        names[_FILES_NAMED - 1 :] = [f"{len(names) - _FILES_NAMED + 1:,} more files"]
    formats = " + ".join(dict.fromkeys(part.format for part in parts))
    warnings = [warning for part in parts for warning in part.warnings]
    return Corpus(" + ".join(names), first.task, formats, examples, scheme, warnings)


def _common_scheme(parts: Sequence[Corpus]) -> str | None:
    """A file whose tags are all `O` fits any scheme."""
    schemes = {
        part.scheme: part.path
        for part in reversed(parts)
        if any(tag != OUTSIDE for one in part.examples for tag in one.tags or ())
    }
    if len(schemes) < 2:
        return next(iter(schemes), parts[0].scheme)
    if plain := schemes.pop("plain", None):
        raise file_error(
            plain,
            f"its tags mark no spans, but those of {schemes.popitem()[1]} do",
            "Give files with one kind of tag, or set --tag_column or --scheme",
        )
    return _COMMON_SCHEME


def _in_common_scheme(example: Example, scheme: str) -> Example:
    written, unknown = example.tags or [], set(example.unknown)
    tags = convert_tags(written, scheme, _COMMON_SCHEME)
    for at in (gap + 1 for gap in example.unknown if gap + 1 < len(tags)):
        if scheme == "iob1" and written[at][0] == "I":  # may open a span or not, unlike BIO's tags
            tags[at] = OUTSIDE
            unknown.add(at)
        elif written[at][0] in "IMEL":
            tags[at] = f"I{tags[at][1:]}"
    return dataclasses.replace(example, tags=tags, unknown=frozenset(unknown))
