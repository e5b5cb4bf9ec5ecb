"""Usage: mek evaluate --folds=K --train=FILE [--task=TASK] [--json] [flags of mek train]

Cross-validates: splits the file into K folds, and scores each with a model trained on the others.
"""

from typing import Any

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter, print_json, print_table
from mek.cli.flags import define_files_flag, required
from mek.cli.loop.training_flags import define_training_flags, given_training
from mek.errors import MekError
from mek.loop.folds import cross_validate
from mek.text.task_table import TASKS


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_integer("folds", None, "How many folds.", 2, flag_values=flags)
    define_files_flag("train", "The labelled file to split.", flags)
    define_training_flags(list(TASKS), flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if arguments:
        raise MekError("--folds trains its own models. Give --train=FILE, and no model folder.")
    task, settings = given_training(paths := required(flags, "train"), flags)
    found = cross_validate(task, paths, folds=flags.folds, reporter=ConsoleReporter(), **settings)
    if flags["json"].value:
        print_json(found)
        return
    rows = {str(at): one for at, one in enumerate(found["folds"], 1)}
    rows |= {name: found[name] for name in ("mean", "std")}
    names = list(_flat(found["mean"]))
    print_table(
        ("fold", *names),
        [(row, *(f"{100 * _flat(one)[name]:.2f}" for name in names)) for row, one in rows.items()],
    )


def _flat(scores: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in scores.items() if name != "classes"}
    return own | ({"class accuracy": scores["classes"]["accuracy"]} if "classes" in scores else {})
