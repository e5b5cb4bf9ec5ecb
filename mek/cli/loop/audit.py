"""Usage: mek audit FILE [--task=TASK] [--top=N] [--json] [flags of mek train]

Lists the labels that are likeliest to be wrong. Each is judged by a model that was trained on the
rest of the file. The file is not changed.
"""

import textwrap
from typing import Any

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter, print_json, print_table
from mek.cli.loop.training_flags import define_training_flags, given_training
from mek.errors import MekError
from mek.loop.suspects import audit
from mek.text.task_table import TASKS, find_task

_SHOWN, _WIDEST_TEXT = 20, 90


def define_flags(flags: absl_flags.FlagValues) -> None:
    top = f"How many to list. Default: {_SHOWN}, or with --json all."
    absl_flags.DEFINE_integer("top", None, top, 1, flag_values=flags)
    folds = "How many models to train. Default: 5 for a classifier, and otherwise 3."
    absl_flags.DEFINE_integer("folds", None, folds, 2, flag_values=flags)
    define_training_flags([name for name in TASKS if not find_task(name).runs_in_keras], flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if not arguments:
        raise MekError("`mek audit` takes a labelled file: `mek audit train.csv`.")
    (task, settings), reporter = given_training(arguments, flags), ConsoleReporter()
    suspects = audit(task, arguments, folds=flags.folds, reporter=reporter, **settings)
    if flags["json"].value:
        print_json({"suspects": suspects[: flags.top]})
        return
    if shown := suspects[: flags.top or _SHOWN]:
        print_table(("line", "given", "suggested", "score", "text"), map(_row, shown))
    rest = " --top lists more." * (len(shown) < len(suspects))
    reporter.note(f"The models disagree with {len(suspects):,} of the labels.{rest}")


def _row(one: dict[str, Any]) -> tuple[str, ...]:
    given, suggested = (
        (", ".join(one[key]) if isinstance(one[key], list) else one[key]) or "(none)"
        for key in ("given", "suggested")
    )
    extent = f" ({one['suggested_text']})" if "suggested_text" in one else ""
    place = f"{one['file']}:" if "file" in one else ""
    text = textwrap.shorten(one.get("context", one["text"]), _WIDEST_TEXT, placeholder="…")
    return f"{place}{one['line']}", given, suggested + extent, f"{one['score']:.3f}", text
