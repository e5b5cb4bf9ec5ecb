"""Usage: mek lexicon DIR --lexicon=FILE [--out=DIR]

Replaces the term list of a model that was trained with one. Nothing is trained again.
"""

from absl import flags as absl_flags

import mek
from mek.cli.console import ConsoleReporter
from mek.cli.flags import required
from mek.errors import MekError
from mek.vectors.hub import PREFIX as HUB_PREFIX


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, description in (
        ("lexicon", "The new list: a term on each line, and perhaps a tab and its type."),
        ("out", "The folder for the changed model. Default: the model's own."),
        ("encoding", "The list's encoding, if it is not UTF-8."),
    ):
        absl_flags.DEFINE_string(name, None, description, flag_values=flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError("`mek lexicon` takes one model folder: `mek lexicon DIR --lexicon=FILE`.")
    out = required(flags, "out") if arguments[0].startswith(HUB_PREFIX) else flags.out
    changed = mek.replace_lexicon(arguments[0], required(flags, "lexicon"), encoding=flags.encoding)
    ConsoleReporter().note(f"Saved the model to {changed.save(out or arguments[0])}.")
