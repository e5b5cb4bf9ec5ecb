"""Parses a command's flags, and turns mistakes into short messages."""

import difflib
import importlib.util
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from mek.cli.console import show_error, show_warning
from mek.cli.flags import describe_flags
from mek.devices import cores_limited
from mek.errors import MekError, MekWarning, describe_os_error

HELP_FLAGS = {"-h", "-help", "--help", "--helpfull"}

_FLAG_FILE = re.compile(r"--?flagfile(=|$)")


def exit_status(work: Callable[[], None]) -> int:
    """Does the work of a program. A user's mistake is shown without a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # other libraries' warnings are not the user's to fix
            warnings.simplefilter("default", MekWarning)
            warnings.showwarning = lambda message, *_, **__: show_warning(str(message))
            work()
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants, as in `mek predict | head`. Keep the exit flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MekError as error:
        show_error(str(error))
        return 1
    except OSError as error:
        show_error(f"{error.filename}: " * bool(error.filename) + f"{describe_os_error(error)}.")
        return 1
    except ModuleNotFoundError as error:
        if importlib.util.find_spec("tensorflow"):
            raise
        show_error(f"mek is installed only to predict ({error}). Install it without --no-deps.")
        return 1
    except MemoryError:
        show_error(
            "there is not enough memory. Close other programs or allow this one more, or give it "
            "less at once: shorter texts, smaller files or tables, or a lower --batch_size."
        )
        return 1
    except KeyboardInterrupt:
        show_error("interrupted.")
        return 130
    return 0


def run_command(
    name: str,
    usage: str,
    define_flags: Callable[[absl_flags.FlagValues], None],
    run: Callable[[list[str], absl_flags.FlagValues], None],
    argv: Sequence[str],
) -> None:
    """Shows the help, or calls `run` with the arguments that are not flags, and the flags."""
    flags = absl_flags.FlagValues()
    define_flags(flags)
    if HELP_FLAGS & set(argv):
        print(f"{usage}\n{describe_flags(flags)}".rstrip())
        return
    try:
        arguments = _parse(name, flags, argv)
    except absl_flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, list(flags), n=1)
        advice = f"Did you mean --{close[0]}?" if close else f"See `{name} --help`."
        raise MekError(f"`{name}` has no flag --{error.flagname}. {advice}") from None
    except absl_flags.Error as error:
        raise MekError(f"{error}. See `{name} --help`.") from None
    with cores_limited(flags["threads"].value if "threads" in flags else None):
        run(arguments, flags)


def _parse(name: str, flags: absl_flags.FlagValues, argv: Sequence[str]) -> list[str]:
    """Parses each flag file, and then the command line. Each overrides those before it."""
    arguments = []
    for place, given in _by_place(argv):
        from_files: dict[str, Any] = {
            key: flags[key].value for key in flags if not flags[key].using_default_value
        }
        for key in from_files:
            flags[key].present = 0
        arguments += flags([name, *given])[1:]
        for key in flags:
            flag = flags[key]
            if not isinstance(flag, absl_flags.MultiFlag) and flag.present > 1:
                commas = " Put commas between its values." * isinstance(flag.value, list | tuple)
                raise MekError(f"--{key} is given twice {place}. Give it once.{commas}")
            if isinstance(flag, absl_flags.MultiFlag) and flag.present and key in from_files:
                message = f"--{key} {place} replaces the flag file's {', '.join(from_files[key])}."
                warnings.warn(f"{message} To use both, list them in one place.", MekWarning, 2)
    return arguments


def _by_place(
    argv: Iterable[str], place: str = "on the command line", opened: tuple[Path, ...] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Yields each flag file's arguments, and then those of the place that names it."""
    own, rest = [], iter(argv)
    for argument in rest:
        match = _FLAG_FILE.match(argument)
        if not (name := match and (argument[match.end() :] if match[1] else next(rest, ""))):
            own += [argument, *rest] if argument == "--" else [argument]
        elif (path := Path(name).expanduser()).resolve() not in opened:
            lines = map(str.strip, os.fsdecode(path.read_bytes()).splitlines())
            listed = (line for line in lines if line and not line.startswith(("#", "//")))
            yield from _by_place(listed, f"in {name}", (*opened, path.resolve()))
    yield place, own
