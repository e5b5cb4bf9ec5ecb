"""Usage: mek convert FILE ... --to=FORMAT --out=FILE [flags]

Writes labelled data in another format, and warns of whatever that cannot hold.
For brat and aligned, --out is a folder.
"""

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter
from mek.cli.flags import define_settings, given_settings, required
from mek.conversion import convert
from mek.conversion.formats import FORMATS
from mek.errors import MekError
from mek.text.corpus import ReadOptions


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_enum("to", None, list(FORMATS), "The format to write.", flag_values=flags)
    absl_flags.DEFINE_string("out", None, "A new file or folder to write.", flag_values=flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if not arguments:
        raise MekError(
            "`mek convert` takes a file: `mek convert a.conll --to=jsonl --out=a.jsonl`."
        )
    to, out = required(flags, "to"), required(flags, "out")
    count = convert(arguments, to, out, **given_settings(ReadOptions, flags))
    ConsoleReporter().note(f"Wrote {count:,} example{'s' * (count != 1)} to {out}.")
