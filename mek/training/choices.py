"""Checks the user's settings against the task, and lays them over a recipe's."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any

from mek.errors import MekError, MekWarning
from mek.settings import declaring
from mek.tasks.base import Workload
from mek.tasks.settings import Settings
from mek.text.task_table import TASKS, find_task

RECIPES = ("fast", "best", "paper")  # each is a method of `Task`


def check_task(task: str) -> None:
    if not isinstance(task, str) or task not in TASKS:
        raise MekError(f"the task must be one of: {', '.join(TASKS)}. Received: {task!r:.80}.")


def take_fields(kind: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Removes and returns the settings that are fields of a dataclass."""
    names = [field.name for field in dataclasses.fields(kind)]
    return {name: settings.pop(name) for name in names if name in settings}


def check_choices(recipe: str, task: str, overrides: Mapping[str, Any]) -> None:
    """Refuses a recipe or setting that does not exist, is out of range or does not fit the task."""
    if recipe not in RECIPES:
        raise MekError(f"--recipe must be one of: {', '.join(RECIPES)}. Received: {recipe!r}.")
    known = {field.name for field in dataclasses.fields(Settings)}
    if unknown := sorted(set(overrides) - known):
        raise MekError(f"there is no setting {unknown[0]!r}. `mek train --help` lists them.")
    task_class = find_task(task)
    if Settings(**overrides).encoder not in (encoders := task_class.architectures):
        remedy = f"Choose from: {', '.join(encoders)}" if encoders[1:] else "Leave --encoder out"
        raise MekError(f"{task} has no encoder {overrides['encoder']}. {remedy}.")
    for name in declaring(Settings, "per_task"):
        if overrides.get(name) and name not in task_class.settings:
            others = (other for other in TASKS if name in find_task(other).settings)
            raise MekError(f"--{name} does nothing for {task}. It is for: {', '.join(others)}.")
    for name in task_class.nonzero_settings:
        if overrides.get(name) == 0:
            raise MekError(f"--{name} must be at least 1 for {task}. Received: 0.")


def network_settings(overrides: Mapping[str, Any]) -> dict[str, bool]:
    """Tells of each given setting whether it is only for a network."""
    return {
        name: name not in declaring(Settings, "linear") and (name, value) != ("blend", False)
        for name, value in overrides.items()
    }


def check_linear(is_refused: Mapping[str, Any]) -> None:
    """Raises an error for the first given flag that `--encoder=linear` does not take."""
    if name := next(filter(is_refused.get, is_refused), None):
        raise MekError(
            f"--{name} is for networks. --encoder=linear is fitted in one step, from the start, "
            f"and chooses its own regularisation. Leave --{name} out."
        )


def recipe_settings(recipe: str, work: Workload) -> Settings:
    """Returns the task's recipe. With `--start_from`, it is adapted so that little is forgotten."""
    task = find_task(work.task)
    settings = Settings(**getattr(task, recipe)(work))
    if work.encoders and recipe != "paper":
        settings = dataclasses.replace(settings, encoder_bits=8)
    if recipe == "fast" and "lstm_bits" in task.settings:
        settings = dataclasses.replace(settings, lstm_bits=8)
    if not work.trains_further:
        return settings
    only_corrects = work.examples < 300 and not work.adds_labels
    slowing = (12 if only_corrects else 4) * work.network_share
    return dataclasses.replace(
        settings,
        learning_rate=settings.learning_rate / slowing,
        blend=False,  # the base model's linear part stays, if it has one
        rehearsal=2.0 if "rehearsal" in task.settings else 0.0,
    )


def choose_settings(recipe: str, work: Workload, overrides: Mapping[str, Any]) -> Settings:
    settings = dataclasses.replace(recipe_settings(recipe, work), **overrides)
    if settings.blend and any(settings.finetune):  # tuned tables would leak the held-out labels
        if "blend" in overrides:
            raise MekError("--blend needs frozen tables. Leave it out, or --finetune.")
        settings = dataclasses.replace(settings, blend=False)
    for name, (other, *values) in declaring(Settings, "only_with").items():
        if name in overrides and getattr(settings, other) not in values:
            message = f"--{name} does nothing with --{other}={getattr(settings, other)}."
            warnings.warn(message, MekWarning, stacklevel=2)
    return settings
