"""Usage: mek vectors select [A B ...] --train=FILE [--json] [flags]

Chooses which tables to concatenate for a labelled file, without training a model. With no tables
named, it chooses among those in mek's cache.
"""

import shlex
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from mek import vectors
from mek.analysis.selection import Budget, select_embeddings
from mek.cli.console import ConsoleReporter, print_json, print_table, printable
from mek.cli.flags import (
    define_files_flag,
    define_settings,
    define_table_flags,
    define_task_flag,
    given_settings,
    required,
)
from mek.errors import MekError
from mek.runtime.evaluation import pass_on_warnings
from mek.text.corpus import ReadOptions, read_corpus
from mek.text.task_table import TASKS, find_task
from mek.vectors.sources import cached_sources

_COMBINATIONS_SHOWN = 8


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_files_flag("train", "The labelled file to choose for.", flags)
    define_task_flag([name for name in TASKS if not find_task(name).reader], flags)
    define_table_flags(flags)
    define_settings(Budget, flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    options = ReadOptions(**given_settings(ReadOptions, flags))
    corpus = read_corpus(required(flags, "train"), flags["task"].value, options, role="train")
    pass_on_warnings(corpus)
    listed = ([one] if Path(one).exists() else one.split(",") for one in arguments)
    if not (sources := [name for names in listed for name in names if name] or cached_sources()):
        raise MekError("the cache holds no tables. Name some: see `mek vectors list`.")
    reporter = ConsoleReporter()
    source_of = {
        vectors.load(source, reporter=reporter, allow_pickle=flags.allow_pickle): source
        for source in sources
    }
    selection = select_embeddings(
        list(source_of), corpus, reporter=reporter, **given_settings(Budget, flags)
    )
    selection["embeddings"] = [source_of[table] for table in selection["embeddings"]]
    (print_json if flags.json else _explain)(selection)


def _explain(selection: dict[str, Any]) -> None:
    print_table(
        ("table", "width", "MB", "words", "tokens", "diversity", "alone", "adds", "verdict"),
        [
            (
                table["name"],
                table["dim"],
                f"{table['megabytes']:,.0f}",
                *(_percent(table[name]) for name in ("words", "tokens", "diversity")),
                *(f"{100 * table[name]:z.1f}" for name in ("alone", "adds")),
                table["verdict"],
            )
            for table in selection["tables"]
        ],
    )
    print(
        "\nwords, tokens: how much of the text it covers."
        "\ndiversity: how much of it the other chosen tables cannot predict."
        "\nalone, adds: points of `explained` that it brings, by itself and beside them."
        "\nexplained: how well the labels of unseen words, or texts, can be predicted; "
        f"{_percent(selection['without_tables'])} with no table.\n"
    )
    print_table(
        ("combination", "width", "explained", "against the first"),
        [
            (
                " + ".join(one["tables"]),
                one["dim"],
                _percent(one["explained"]),
                ("tied" if one["is_tied"] else "behind") if at else "",
            )
            for at, one in enumerate(selection["combinations"][:_COMBINATIONS_SHOWN])
        ],
    )
    if tied := sum(one["is_tied"] for one in selection["combinations"][1:]):
        print(f"\nThis estimate cannot tell the first from {tied} more. To be sure, train each.")
    print(printable(f"\n--embeddings={shlex.quote(','.join(selection['embeddings']))}"))


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:z.1%}"
