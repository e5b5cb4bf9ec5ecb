"""The flags of the commands that train a model for each fold."""

from typing import Any

from absl import flags as absl_flags

from mek.analysis.selection import Budget
from mek.cli.flags import (
    define_settings,
    define_table_flags,
    define_task_flag,
    define_threads_flag,
    given_settings,
)
from mek.cli.train import EMBEDDINGS_HELP, LANGUAGE_HELP
from mek.tasks.settings import Settings
from mek.text.corpus import ReadOptions, read_corpus
from mek.training.choices import RECIPES

_SETTINGS = (Settings, Budget, ReadOptions)
_START_FROM_HELP = "A saved model that each fold trains further."


def define_training_flags(tasks: list[str], flags: absl_flags.FlagValues) -> None:
    define_task_flag(tasks, flags)
    absl_flags.DEFINE_string("embeddings", None, EMBEDDINGS_HELP, flag_values=flags)
    absl_flags.DEFINE_string("language", None, LANGUAGE_HELP, flag_values=flags)
    absl_flags.DEFINE_string("start_from", None, _START_FROM_HELP, flag_values=flags)
    absl_flags.DEFINE_enum("recipe", "fast", list(RECIPES), "The recipe.", flag_values=flags)
    define_threads_flag(flags)
    define_table_flags(flags)
    for settings in _SETTINGS:
        define_settings(settings, flags)


def given_training(paths: list[str], flags: absl_flags.FlagValues) -> tuple[str, dict[str, Any]]:
    """Returns the task, told from the data if it has no flag, and the keywords of `mek.train`."""
    names = ("embeddings", "language", "start_from", "recipe", "allow_pickle")
    chosen = {name: flags[name].value for name in names}
    for settings in _SETTINGS:
        chosen |= given_settings(settings, flags)
    options = ReadOptions(**given_settings(ReadOptions, flags))
    return flags.task or read_corpus(paths, None, options, role="train").task, chosen
