"""The model that labels raw text, and the store of what it has said."""

import dataclasses
import functools
import itertools
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

import mek.encoders
from mek.encoders import Encoder
from mek.encoders.sources import is_contextual
from mek.errors import MekError, file_error
from mek.io.files import replacing_file
from mek.loading import load
from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.runtime.batching import runs_of_texts
from mek.runtime.model import Model
from mek.tasks.text_task import SoftLabels, TextTask
from mek.text.corpus import Example
from mek.text.parsing.input_file import listing
from mek.text.task_table import find_task
from mek.training.fit.run_identity import digest_corpus
from mek.training.prepare.data import Data, Taught
from mek.training.prepare.language import for_language
from mek.training.prepare.request import Request
from mek.training.teaching.workspace import (
    Workspace,
    fingerprint,
    identify_model,
    identify_source,
    private_folder,
    write_record,
)
from mek.vectors.hub import PREFIX as HUB_PREFIX

AUTO = "auto"
Source = list[Encoder] | Model  # encoders to train a teacher on, the slowest first; or a teacher

_TOKENS_A_FILE = 10_000  # a killed run loses at most these
_TOKENS_TIMED = 600
_OF_DATA = ("seed", "train_share")  # the user's settings that a teacher shares


def open_source(given: Any, task: str, language: str, reporter: Reporter) -> Source:
    """Opens what `--teacher` names."""
    if given is None or given == AUTO:
        names = {for_language(name, language): n for name, n in find_task(task).teachers.items()}
        reporter.note(f"The teacher will read the text with {' or '.join(names)}.")
        return [mek.encoders.load(one, reporter=reporter).reduced(8, names[one]) for one in names]
    if isinstance(given, Model):
        return given
    if isinstance(given, Encoder):
        return [given]
    if is_contextual(given):
        return [mek.encoders.load(given, reporter=reporter).reduced()]
    if not isinstance(given, str | os.PathLike):
        raise MekError(f"--teacher is a contextual source or a model. Received: {given!r:.80}.")
    if not (str(given).startswith(HUB_PREFIX) or Path(given).expanduser().exists()):
        remedy = "Give a mek model's folder, transformer:MODEL, elmo:PATH, cove:PATH or auto"
        raise file_error(given, "no such teacher", remedy)
    return load(given)


def check_teacher(teacher: Model, student: TextTask) -> None:
    """A teacher's scores must line up with the student's tags and classes."""
    own = teacher._task
    if own.name != student.name or own.layout != student.layout or own.splitter.features:
        problem = "is a model for another task, or reads feature columns"
        raise file_error(teacher.folder, problem, f"Give --teacher a {student.name} like this one")
    theirs, ours = ({*one.labels, *one.classes} for one in (own, student))
    if own.labels != student.labels or list(own.classes) != list(student.classes):
        problem = f"it and the training data do not both have {listing(sorted(theirs ^ ours))}"
        raise file_error(teacher.folder, problem, "Give --teacher a model with the same labels")


def time_labelling(source: Source, task: TextTask, examples: Sequence[Example]) -> float:
    """Returns the seconds that a teacher takes for a token, on a few of the examples."""
    texts = [task.words(one)[:_TOKENS_TIMED] for one in examples[:_TOKENS_TIMED]]
    texts = texts[next(runs_of_texts(list(map(len, texts)), _TOKENS_TIMED))]
    read = source.predict if isinstance(source, Model) else source[0].encode
    read(texts[:1])  # which starts it
    started = time.perf_counter()
    read(texts)
    return (time.perf_counter() - started) / max(1, sum(map(len, texts)))


@dataclasses.dataclass
class Teacher:
    """Is trained only once something is asked of it that the cache lacks.

    Attributes:
        name: Of its folder in the workspace.
    """

    source: Source
    data: Data
    request: Request
    workspace: Workspace
    name: str

    @classmethod
    def like(
        cls, student: Request, source: Source, data: Data, workspace: Workspace, name: str
    ) -> Self:
        """It has the student's tables, but the fast recipe's own settings."""
        shared = {key: student.overrides[key] for key in _OF_DATA if key in student.overrides}
        request = dataclasses.replace(student, recipe="fast", overrides=shared, encoders=())
        pools = request.tables and find_task(data.training.task).sentence_encoder
        if isinstance(source, list) and pools:
            request = dataclasses.replace(request, sentence_encoders=source)
        elif isinstance(source, list):
            request = dataclasses.replace(request, encoders=source[:1])
            request = request.with_settings(encoder_bits=source[0].bits)
        return cls(source, dataclasses.replace(data, test=None), request, workspace, name)

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """Its `"dev"` scores and its CRF's `"chain"`, if it has them, and its `"source"`."""
        dev = self.data.dev
        path = self._store / f"{fingerprint(dev and digest_corpus(dev))}.json"
        if not path.is_file():
            model = self._model
            chain = getattr(model._network, "chain", None)
            scores = None
            if dev and isinstance(self.source, Model):
                scores = model.evaluate(dataclasses.replace(dev, warnings=[]))
            elif dev:
                scores = model.scores["dev"]
            # A classifier keeps a sentence encoder only if that helps.
            encoders = files.read_manifest(model.folder).get("encoders") or [
                {"name": "only tables"}
            ]
            record = {"dev": scores, "source": encoders[0]["name"]}
            write_record(path, record | {"chain": chain and chain.to_lists()})
        return files.read_json(path)

    def label(self, task: TextTask, examples: Sequence[Example]) -> Taught:
        """Labels the examples a part at a time, and keeps each part's outputs."""
        lengths = [len(task.words(one)) for one in examples]
        chain, labels = self.summary["chain"], []
        with self.workspace.reporter.task("Labelling", sum(lengths)) as advance:
            for run in runs_of_texts(lengths, _TOKENS_A_FILE):
                texts = [(one.tokens, one.text) for one in examples[run]]
                path = self._store / f"{fingerprint(texts)}.npz"
                if not (found := _read_labels(path)):
                    model: Any = self._model
                    _write_labels(path, model._task.soft_labels(model._network, examples[run]))
                    found = _read_labels(path)
                labels += found
                advance(sum(lengths[run]))
        return Taught(examples, labels, chain)

    @functools.cached_property
    def _model(self) -> Model:
        if isinstance(self.source, Model):
            return self.source
        return self.workspace.model(self.name, self.data, self.request, f"the {self.name}")

    @functools.cached_property
    def _store(self) -> Path:
        if isinstance(self.source, Model):
            return private_folder("labels", fingerprint(identify_source(self.source)))
        return private_folder("labels", identify_model(self.data, self.request))


def _write_labels(path: Path, labels: Sequence[SoftLabels]) -> None:
    arrays: dict[str, Any] = {}
    for name in labels[0]:
        arrays[name] = np.concatenate([one[name] for one in labels]).astype(np.float16)
        arrays[f"{name}.ends"] = list(itertools.accumulate(len(one[name]) for one in labels))
    with replacing_file(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def _read_labels(path: Path) -> list[SoftLabels]:
    """Returns none if the file is missing or damaged."""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as stored:
        names = [name for name in stored if "." not in name]
        parts = (np.split(stored[name], stored[f"{name}.ends"][:-1]) for name in names)
        return [dict(zip(names, row, strict=True)) for row in zip(*parts, strict=True)]
    return []
