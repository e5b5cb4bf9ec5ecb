"""Usage: mek suggest DIR --input=FILE [--count=N] [--labelled=FILE] [flags]

Chooses the unlabelled texts that are most worth labelling: those that the model is unsure of, but
not all alike. It prints them as `mek predict` would, the least sure first.
"""

from absl import flags as absl_flags

import mek
from mek.cli.flags import define_files_flag, define_settings
from mek.cli.predict import choose_printer, define_io_flags, read_rows
from mek.errors import MekError
from mek.loop.suggestions import MOST_SUGGESTED, choose
from mek.text.corpus import ReadOptions


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_integer(
        "count", 100, "How many texts to choose.", 1, MOST_SUGGESTED, flag_values=flags
    )
    define_files_flag("labelled", "A labelled file whose texts are never chosen.", flags)
    define_io_flags(flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError("`mek suggest` takes one model folder: `mek suggest DIR --input=FILE`.")
    model = mek.load(arguments[0])
    show = choose_printer(model, flags)
    show(choose(model, read_rows(model, flags), flags.count, flags.labelled, flags.tokenized))
