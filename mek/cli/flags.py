"""Turns dataclasses of settings into absl flags, and back."""

import dataclasses
import textwrap
import types
import typing
from collections.abc import Iterable
from typing import Any

from absl import flags as absl_flags

from mek.errors import MekError
from mek.training.fit.strategies import STRATEGIES

_PARSERS = {
    str: absl_flags.ArgumentParser,
    int: absl_flags.IntegerParser,
    float: absl_flags.FloatParser,
}


def define_settings(settings: type, flags: absl_flags.FlagValues) -> None:
    """Defines a flag for each field of a dataclass. Each defaults to None, for "not given"."""
    hints = typing.get_type_hints(settings)
    for field in dataclasses.fields(settings):
        kind, description = _without_none(hints[field.name]), field.metadata["help"]
        if kind is bool:
            absl_flags.DEFINE_boolean(field.name, None, description, flag_values=flags)
            continue
        parser: absl_flags.ArgumentParser[Any]
        if typing.get_origin(kind) is tuple:
            parser = _TupleParser(typing.get_args(kind)[0])
        elif field.metadata["choices"]:
            parser = absl_flags.EnumParser(field.metadata["choices"])
        else:
            parser = _PARSERS[kind]()
        if field.metadata["choices"]:
            description += f" One of: {', '.join(field.metadata['choices'])}."
        absl_flags.DEFINE(parser, field.name, None, description, flag_values=flags)


def define_files_flag(name: str, help: str, flags: absl_flags.FlagValues) -> None:
    """Defines a flag that may be repeated. Its value is a list of paths, or None."""
    absl_flags.DEFINE_multi_string(name, None, help, flag_values=flags)
    flags[name].help = f"{help} Repeat it for several."


def define_task_flag(tasks: list[str], flags: absl_flags.FlagValues) -> None:
    help = "What the file is for, if the guess is wrong."
    absl_flags.DEFINE_enum("task", None, tasks, help, flag_values=flags)


def define_json_flag(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_boolean("json", False, "Print the result as JSON.", flag_values=flags)


def define_threads_flag(flags: absl_flags.FlagValues) -> None:
    """`run_command` applies it."""
    help = "How many cores to use. Default: MEK_THREADS, or all."
    absl_flags.DEFINE_integer("threads", None, help, lower_bound=1, flag_values=flags)


def define_table_flags(flags: absl_flags.FlagValues) -> None:
    """Defines the flags of every command that opens tables."""
    define_json_flag(flags)
    absl_flags.DEFINE_boolean(
        "allow_pickle",
        False,
        "Unpickle an unusual gensim file. This runs any code in it.",
        flag_values=flags,
    )


def define_run_flags(flags: absl_flags.FlagValues, recipes: Iterable[str]) -> None:
    """Defines the flags of every command that trains a network."""
    absl_flags.DEFINE_enum("recipe", "fast", list(recipes), "The recipe.", flag_values=flags)
    absl_flags.DEFINE_enum(
        "strategy",
        "one_device",
        STRATEGIES,
        "How to use devices. Workers are named in TF_CONFIG.",
        flag_values=flags,
    )
    absl_flags.DEFINE_boolean(
        "resume",
        False,
        "Refuse to start afresh beside another run's checkpoint. A stopped run carries on anyway.",
        flag_values=flags,
    )


def given_settings(settings: type, flags: absl_flags.FlagValues) -> dict[str, Any]:
    """Returns the dataclass's fields that the user gave as flags."""
    names = [field.name for field in dataclasses.fields(settings) if field.name in flags]
    values = {name: flags[name].value for name in names}
    return {name: value for name, value in values.items() if value is not None}


def required(flags: absl_flags.FlagValues, name: str) -> Any:
    """Returns the value of a flag that the command cannot do without."""
    if not flags[name].value:
        raise MekError(f"--{name} is missing. {flags[name].help}")
    return flags[name].value


def describe_flags(flags: absl_flags.FlagValues) -> str:
    """Lists flags with their help, in the order they were defined."""
    lines = []
    for name in flags:
        flag = flags[name]
        usage = f"--[no]{name}" if flag.boolean and flag.default is not False else f"--{name}"
        default = "" if flag.default is None or flag.boolean else f" Default: {flag.default}."
        lines.append(
            textwrap.fill(
                f"  {usage:23} {flag.help}{default}", width=100, subsequent_indent=" " * 26
            )
        )
    return "\n".join(lines)


class _TupleParser(absl_flags.ArgumentParser[Any]):
    def __init__(self, kind: type) -> None:
        self._item_parser = absl_flags.BooleanParser() if kind is bool else _PARSERS[kind]()

    def parse(self, argument: str) -> tuple[Any, ...]:
        return tuple(self._item_parser.parse(item.strip()) for item in argument.split(","))


def _without_none(hint: Any) -> Any:
    if isinstance(hint, types.UnionType):
        return next(kind for kind in typing.get_args(hint) if kind is not type(None))
    return hint
