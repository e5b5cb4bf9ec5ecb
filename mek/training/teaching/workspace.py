"""Keeps a teaching run's models in the cache until it ends, so that a killed run carries on."""

import contextlib
import dataclasses
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mek
from mek.encoders import Encoder
from mek.errors import MekError, describe_os_error, file_error
from mek.io.files import cache_folder, delete_unused, replacing_file
from mek.loading import load
from mek.reporting import ProgressOnly, Reporter
from mek.runtime import folder as files
from mek.runtime.model import Model
from mek.training.fit.run import Run
from mek.training.fit.run_identity import digest_corpus, digest_terms
from mek.training.one_model import train_model
from mek.training.prepare.data import Data
from mek.training.prepare.request import Request

_WORDS_COMPARED = 200


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(ascii((mek.__version__, parts)).encode()).hexdigest()[:24]


def identify_source(source: list[Encoder] | Model) -> Any:
    if isinstance(source, Model):
        return source._identity
    return [(one.identity, one.bits, one.blocks) for one in source]


def identify_model(data: Data, request: Request) -> str:
    """Hashes all that a model depends on, without preparing it."""
    texts = " ".join(one.texts[0] for one in data.training.examples[:_WORDS_COMPARED])
    words = data.tokenizer.split(texts)[:_WORDS_COMPARED]
    encoders = [*request.encoders, *request.sentence_encoders]
    return fingerprint(
        [corpus and digest_corpus(corpus) for corpus in (data.training, data.dev, data.test)],
        (data.training.task, data.training.scheme, dataclasses.astuple(data.options)),
        (request.recipe, sorted(request.overrides.items()), request.has_default_tables),
        [(table.name, table.lookup(words).tobytes()) for table in request.tables],
        identify_source(encoders),
        request.lexicon and digest_terms(request.lexicon),
    )


def private_folder(kind: str, name: str) -> Path:
    """Returns a folder in the cache that only this user can read, since it reveals their text."""
    folder = cache_folder() / "teaching" / kind / name
    try:
        folder.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
        delete_unused(folder.parent)
    except OSError as error:
        problem = f"cannot keep a teacher's work ({describe_os_error(error)})"
        raise file_error(folder, problem, "Set MEK_CACHE to a folder with room") from None
    return folder


def write_record(path: Path, value: Any) -> None:
    with replacing_file(path) as draft:
        files.write_json(draft, value)


class Workspace:
    """Holds a folder for each model of one run."""

    def __init__(self, folder: Path, reporter: Reporter) -> None:
        self.folder, self.reporter = folder, reporter

    @classmethod
    @contextlib.contextmanager
    def open(cls, key: str, must_resume: bool, reporter: Reporter) -> Iterator["Workspace"]:
        """Waits for any run with the same key. The folder is deleted if the block succeeds."""
        from filelock import FileLock

        with FileLock(lock := private_folder("runs", key).parent / f"{key}.lock"):
            folder = private_folder("runs", key)
            if any(folder.iterdir()):
                reporter.note("Carrying on from where this run stopped.")
            elif must_resume:
                raise MekError(
                    "no stopped run has this data and these flags. Leave --resume out to start."
                )
            try:
                yield cls(folder, reporter)
            except KeyboardInterrupt:
                reporter.note("To carry on, run this again.")
                raise
            shutil.rmtree(folder, ignore_errors=True)  # Windows keeps the files that are mapped
        with contextlib.suppress(OSError):
            lock.unlink()

    def has(self, name: str) -> bool:
        return (self.folder / name / files.MANIFEST).is_file()

    def model(self, name: str, data: Data, request: Request, description: str) -> Model:
        """Trains a model, unless an earlier try has."""
        if not self.has(name):
            self.reporter.note(f"Training {description}.")
            quiet = ProgressOnly(self.reporter)
            run = Run(self.folder / name, "one_device", False, quiet, replaces_model=True)
            train_model(run, data, request, quiet)
        return load(self.folder / name)
