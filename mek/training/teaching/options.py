"""The arguments of `mek.train` that ask for a teacher, or stand in for labels."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from mek.errors import MekError
from mek.text.task_table import TASKS, find_task

_USUAL_TOKENS, _MOST_TOKENS = 1_000_000, 5_000_000  # without a time limit, and with one
_ALTERED_TOKENS = 300_000
_NOT_WITH_A_TEACHER = ("start_from", "strategy", "feature_columns")


@dataclass(frozen=True)
class Teaching:
    """`mek.train` describes each."""

    unlabelled: Any = None
    teacher: Any = None
    max_minutes: Any = None

    @property
    def is_wanted(self) -> bool:
        return self.unlabelled is not None or self.teacher is not None

    @property
    def most_tokens(self) -> int:
        """Bounds the text that the teacher labels, all of which the student holds in memory."""
        if self.unlabelled is None:
            return _ALTERED_TOKENS
        return _MOST_TOKENS if self.max_minutes else _USUAL_TOKENS

    def check(self, task: str, **flags: Any) -> None:
        """Refuses a task, or any of these other flags, that teaching cannot go with."""
        if (minutes := self.max_minutes) is not None:
            if not (isinstance(minutes, numbers.Real) and 0 < float(minutes) < math.inf):
                raise MekError(f"--max_minutes must be a number above 0. Received: {minutes!r}.")
            if not self.is_wanted:
                raise MekError("--max_minutes limits teaching. Add --unlabelled, or leave it out.")
        if not self.is_wanted:
            return
        if not find_task(task).teachers:
            taught = ", ".join(name for name in TASKS if find_task(name).teachers)
            raise MekError(
                f"--unlabelled and --teacher do nothing for {task}. They are for: {taught}."
            )
        if name := next(filter(flags.get, _NOT_WITH_A_TEACHER), None):
            raise MekError(f"--{name} cannot go with --unlabelled or --teacher. Leave it out.")


def check_lexicon(task: str, lexicon: Any, has_labels: bool, teaching: Teaching, base: Any) -> None:
    """Refuses a term list that the task cannot use, and a run with nothing to learn from."""
    task_class = find_task(task)
    if lexicon is not None and not task_class.takes_lexicon:
        others = ", ".join(name for name in TASKS if find_task(name).takes_lexicon)
        raise MekError(f"--lexicon does nothing for {task}. It is for: {others}.")
    if has_labels:
        return
    if lexicon is None or teaching.unlabelled is None or task_class.has_classes:
        raise MekError(
            "--train is missing. Without labelled data, only a tagger can be trained, from both "
            "--lexicon and --unlabelled."
        )
    if not (teaching.teacher is teaching.max_minutes is base is None):
        raise MekError("--teacher, --max_minutes and --start_from need --train. Leave them out.")
