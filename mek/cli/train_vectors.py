"""Usage: mek vectors train FILE ... --out=FILE [flags]

Trains vectors on your own text, to concatenate with pretrained ones. A file has one text a line,
or is CSV, TSV or JSONL; - is standard input.
"""

import shlex
from pathlib import Path

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter
from mek.cli.flags import define_settings, given_settings, required
from mek.errors import MekError
from mek.text.corpus import ReadOptions
from mek.vectors.training import VectorSettings, train_vectors


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("out", None, "A new file for the vectors.", flag_values=flags)
    define_settings(VectorSettings, flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if not arguments:
        raise MekError("name the text, as in `mek vectors train notes.txt --out=notes.bin`.")
    out, reporter = Path(required(flags, "out")).expanduser(), ConsoleReporter()
    settings = VectorSettings(**given_settings(VectorSettings, flags))
    options = ReadOptions(**given_settings(ReadOptions, flags))
    train_vectors(arguments, out, settings, options, reporter)
    reporter.note(f"Saved. Add {shlex.quote(str(out))} to --embeddings.")
