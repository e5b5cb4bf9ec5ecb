"""Trains a plain model, a teacher and a student, and keeps the better of the two fast ones."""

import dataclasses
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mek.errors import MekError, MekWarning
from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.runtime.inventory import write_contents
from mek.runtime.model import Model
from mek.tasks.settings import Settings
from mek.tasks.text_task import TextTask
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.text.unlabelled import read_raw_texts
from mek.training.fit.card import write_card
from mek.training.fit.run import Run
from mek.training.prepare.data import Data
from mek.training.prepare.holdout import hold_out, take_share
from mek.training.prepare.preparation import measure_work
from mek.training.prepare.request import Request
from mek.training.teaching.altered_copies import altered_copies
from mek.training.teaching.options import Teaching
from mek.training.teaching.raw_texts import draw_texts, first_tokens, new_examples
from mek.training.teaching.teacher import (
    Source,
    Teacher,
    check_teacher,
    open_source,
    time_labelling,
)
from mek.training.teaching.timing import TRIAL_TOKENS, Timing, show_minutes
from mek.training.teaching.workspace import (
    Workspace,
    fingerprint,
    identify_model,
    identify_source,
    write_record,
)

_HELD_OUT, _MOST_HELD_OUT = 0.2, 1000
_PLAN = "plan.json"


def teach(run: Run, data: Data, request: Request, teaching: Teaching, reporter: Reporter) -> Path:
    """Saves the better fast model in the run's folder, with the comparison in its scores."""
    started, raw = time.perf_counter(), None
    if teaching.unlabelled is not None:
        with reporter.task("Reading the raw text"):
            texts = read_raw_texts(teaching.unlabelled, data.options)
            raw = draw_texts(texts, teaching.most_tokens, request.overrides.get("seed", 0))
        if not raw:
            raise MekError("--unlabelled holds no text. Give it a file with a text on each line.")
    source = open_source(teaching.teacher, data.training.task, request.language, reporter)
    key = fingerprint(
        identify_model(data, request), identify_source(source), raw, teaching.max_minutes
    )
    with run.checkpoint.held(), Workspace.open(key, run.must_resume, reporter) as workspace:
        model, scores = _Stages(data, request, teaching, raw, source, workspace, started).run()

        def save(folder: Path) -> None:
            write_contents(folder, model._contents)
            files.write_json(folder / files.SCORES, scores)
            write_card(folder)

        out = run.write(save)
    run.report_saved("the model", out)
    return out


@dataclass
class _Stages:
    """Without dev data, a trial on most of the labels picks the model, which then learns all."""

    data: Data
    request: Request
    teaching: Teaching
    raw: list[Any] | None
    source: Source
    workspace: Workspace
    started: float

    def run(self) -> tuple[Model, dict[str, Any]]:
        """Returns the model to keep, and its scores."""
        compared, has_trial = self._split()
        began = time.perf_counter()
        plain = self.workspace.model("plain", compared, self.request, "the plain model")
        seconds, task = time.perf_counter() - began, plain._task
        assert isinstance(task, TextTask)
        if isinstance(self.source, Model):
            check_teacher(self.source, task)
        examples = self._examples(task, compared.training)
        tokens = self._plan(plain, task, seconds, compared, examples, has_trial)
        # A saved classifier does not know of its class weights.
        is_weighted = self.request.overrides.get("class_weights") and not task.has_tags
        metric = "f1" if is_weighted else task.metric
        report: dict[str, Any] = {"metric": metric, "kept": "plain", "texts": 0}
        kept, dev = plain, plain.scores.get("dev")
        if tokens:
            share = min(tokens, TRIAL_TOKENS) if has_trial else tokens
            used = list(first_tokens(task, examples, share))
            student, teacher = self._student("trial " * has_trial, task, compared, used)
            kept, dev, verdict = self._compare(plain, teacher, student, metric)
            report |= verdict | {"texts": len(used) * (kept is student)}

        if has_trial and kept is plain:
            kept = self.workspace.model("final", self.data, self.request, "it on all the labels")
        elif has_trial:
            examples = examples if self.raw else self._examples(task, self.data.training)
            used = list(first_tokens(task, examples, tokens))
            (kept, _), report["texts"] = self._student("", task, self.data, used), len(used)
        # The last teacher has learnt every label, so only the trial's dev scores are fair.
        scores = {"dev": dev and dev | ({"of_trial": True} if has_trial else {})}
        scores |= {"test": kept.scores.get("test"), "teaching": report}
        return kept, {name: one for name, one in scores.items() if one}

    def _compare(
        self, plain: Model, teacher: dict[str, Any], student: Model, metric: str
    ) -> tuple[Model, Any, dict[str, Any]]:
        """Returns the better fast model, its dev scores if they are fair, and what to report."""
        own, report = student.scores.get("dev"), {"source": teacher["source"]}
        if not own:
            return student, None, report | {"kept": "student"}
        scored = {"plain": plain.scores["dev"], "teacher": teacher["dev"], "student": own}
        figures = {name: one[metric] for name, one in scored.items()}
        if figures["student"] < figures["plain"]:
            return plain, scored["plain"], report | figures
        if self._is_fair():
            return student, own, report | figures | {"kept": "student"}
        return student, None, report | {"kept": "student"}

    def _is_fair(self) -> bool:
        """Warns if the student's lead may come from a teacher that has learnt the answers."""
        if self.data.dev or not isinstance(self.source, Model):
            return True
        warnings.warn(
            "the teacher may have learnt the examples that were held out, so the student is kept "
            "with no proof that it is better. Give --dev examples that the teacher has not seen.",
            MekWarning,
            stacklevel=2,
        )
        return False

    def _split(self) -> tuple[Data, bool]:
        """Returns the data to compare the models on, and whether that is only a trial."""
        data, settings = self.data, self.request.overrides
        if data.dev:
            return data, False
        share = min(_HELD_OUT, _MOST_HELD_OUT / len(data.training.examples))
        share = settings.get("holdout") or share
        training, dev = hold_out(data.training, share, settings.get("seed", 0))
        if not count_labels(dev):
            message = "it has too few examples to check that teaching helps. Give --dev."
            warnings.warn(f"{data.training.path}: {message}", MekWarning, stacklevel=2)
            return data, False
        has_trial, dev = not settings.get("holdout"), dataclasses.replace(dev, warnings=[])
        test = None if has_trial else data.test
        return dataclasses.replace(data, training=training, dev=dev, test=test), has_trial

    def _examples(self, task: TextTask, training: Corpus) -> list[Example]:
        settings = Settings(**self.request.overrides)
        learnt = take_share(training, settings.train_share, settings.seed)
        texts = self.raw or altered_copies(task, learnt, settings.seed)
        examples = new_examples(task, texts, self.data.corpora)
        return list(first_tokens(task, examples, self.teaching.most_tokens))

    def _plan(
        self,
        plain: Model,
        task: TextTask,
        seconds: float,
        data: Data,
        examples: Sequence[Example],
        has_trial: bool,
    ) -> int:
        """Says how long teaching will take, and returns how many raw tokens it is to use."""
        if not examples:
            return _give_up("every raw text is also in the labelled data", "Give other text")
        if (path := self.workspace.folder / _PLAN).is_file():
            return files.read_json(path)["tokens"]
        epochs = [one["seconds"] for one in files.read_json(plain.folder / files.HISTORY)]
        timing = Timing(
            measure_work(data.training, self.request),
            self.request,
            max(seconds, sum(epochs)),  # an earlier try may have trained it
            epochs,
            time_labelling(self.source, task, examples),
            not isinstance(self.source, Model),
            has_trial,
        )
        tokens = available = sum(len(task.words(one)) for one in examples)
        if self.teaching.max_minutes:
            spent = time.perf_counter() - self.started
            tokens = timing.most_tokens(60 * self.teaching.max_minutes - spent, available)
            if not tokens:
                least = show_minutes(spent + timing.seconds(min(available, TRIAL_TOKENS)) + 30)
                return _give_up(f"teaching needs about {least} here", "Raise --max_minutes")
        kind = "raw text" if self.raw else "altered copies of the training data"
        limit = ", which is what fits in --max_minutes" * (tokens < available)
        self.workspace.reporter.note(
            f"Teaching on {tokens:,} tokens of {kind}{limit}. "
            f"That will take about {show_minutes(timing.seconds(tokens))}."
        )
        write_record(path, {"tokens": tokens})
        return tokens

    def _student(
        self, prefix: str, task: TextTask, data: Data, examples: Sequence[Example]
    ) -> tuple[Model, Any]:
        """Returns a student, and its teacher's summary."""
        teacher = Teacher.like(self.request, self.source, data, self.workspace, f"{prefix}teacher")
        taught = dataclasses.replace(data, taught=teacher.label(task, examples))
        description = f"the {prefix}student, on {len(examples):,} more texts"
        student = self.workspace.model(f"{prefix}student", taught, self.request, description)
        return student, teacher.summary


def _give_up(problem: str, remedy: str) -> int:
    warnings.warn(f"{problem}, so the model is the plain one. {remedy}.", MekWarning, stacklevel=2)
    return 0
