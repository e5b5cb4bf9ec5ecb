"""Finds the command, parses its flags, and turns mistakes into short messages.

A command is a module here with a docstring (its help), `define_flags(flags)` and
`run(arguments, flags)`.
"""

import difflib
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from absl import flags as absl_flags

import mek
from mek.cli.console import show_error, show_warning
from mek.cli.flags import describe_flags
from mek.errors import MekError, MekWarning

COMMANDS = {
    "demo": "train and run a small tagger, to see mek work",
    "check": "show a labelled file's counts, labels and problems",
    "train": "train a tagger or a classifier",
    "evaluate": "score a model on a labelled file",
    "predict": "run a model on text",
    "vectors": "list the named vector sets, or describe one",
}
HELP_FLAGS = {"-h", "-help", "--help", "--helpfull"}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # other libraries' warnings are not the user's to fix
            warnings.simplefilter("default", MekWarning)
            warnings.showwarning = lambda message, *_, **__: show_warning(str(message))
            _dispatch(list(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants, as in `mek predict | head`. Keep the exit flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MekError as error:
        show_error(str(error))
        return 1
    except OSError as error:
        show_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        show_error("interrupted.")
        return 130
    return 0


def _dispatch(argv: list[str]) -> None:
    if not argv or argv[0] in HELP_FLAGS | {"help"}:
        print("Usage: mek COMMAND [flags]\n")
        for name, summary in COMMANDS.items():
            print(f"  {name:10}{summary}")
        print("\n`mek COMMAND --help` lists a command's flags.")
        return
    name = argv[0]
    if name == "--version":
        print(f"mek {mek.__version__}")
        return
    if name not in COMMANDS:
        raise MekError(f"there is no command {name!r}. Choose from: {', '.join(COMMANDS)}.")

    command = importlib.import_module(f"mek.cli.{name}")
    flags = absl_flags.FlagValues()
    command.define_flags(flags)
    if HELP_FLAGS & set(argv):
        print(f"{command.__doc__}\n{describe_flags(flags)}".rstrip())
        return
    try:
        arguments = flags(argv)[1:]
    except absl_flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, list(flags), n=1)
        advice = f"Did you mean --{close[0]}?" if close else f"See `mek {name} --help`."
        raise MekError(f"`mek {name}` has no flag --{error.flagname}. {advice}") from None
    except absl_flags.Error as error:
        raise MekError(f"{error}. See `mek {name} --help`.") from None
    command.run(arguments, flags)
