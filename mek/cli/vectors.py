"""Usage: mek vectors list | info SET | compare | select | train

`list` shows the sets that download by name. `info` describes a named set, a vector file or
hf:MODEL; it downloads and converts the vectors if that has not been done. `compare` measures
tables against a text, `select` chooses among them for a labelled file, and `train` makes a new one.
Each of those three has a --help of its own.
"""

import itertools
import warnings
from collections.abc import Sequence

from absl import flags as absl_flags

from mek import vectors
from mek.cli.console import ConsoleReporter, print_json, print_table, printable
from mek.cli.flags import define_table_flags
from mek.errors import MekError, MekWarning
from mek.vectors.named import list_sets

_WORDS_SHOWN = 10


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_table_flags(flags)


def run(arguments: Sequence[str], flags: absl_flags.FlagValues) -> None:
    match arguments:
        case ["list"]:
            _list(flags)
        case ["info", source]:
            _info(source, flags)
        case ["info", *_]:
            raise MekError("`mek vectors info` takes one set, file or hf:MODEL.")
        case _:
            raise MekError("write `mek vectors list`, or `info`, `compare`, `select` or `train`.")


def _list(flags: absl_flags.FlagValues) -> None:
    sets = list_sets()
    if flags.json:
        fields = ("name", "dim", "cased", "description", "licence", "url")
        described = [
            {field: getattr(each, field) for field in fields} | {"cached": each.is_cached}
            for each in sets
        ]
        print_json({"sets": described})
        return
    rows = [
        (
            each.name,
            each.dim,
            "cased" if each.cased else "lower",
            "yes" if each.is_cached else "no",
            each.description,
            each.licence,
        )
        for each in sets
    ]
    print_table(("Name", "Width", "Case", "Cached", "Source", "Licence"), rows)
    print("\nLANG is a language code, such as en or de. A vector file or hf:MODEL also works.")


def _info(source: str, flags: absl_flags.FlagValues) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MekWarning)  # they are the notes, shown below
        table = vectors.load(source, reporter=ConsoleReporter(), allow_pickle=flags.allow_pickle)
    first_words = list(itertools.islice(table.words(), _WORDS_SHOWN))
    if flags.json:
        print_json(
            {
                "name": table.name,
                "format": table.format,
                "words": len(table),
                "dim": table.dim,
                "std": table.std,
                "covers_every_word": table.covers_every_word,
                "first_words": first_words,
                "warnings": table.notes,
            }
        )
        return
    others = ", and any other from its subwords" if table.covers_every_word else ""
    facts = [
        ("Name", table.name),
        ("Format", table.format),
        ("Words", f"{len(table):,}{others}"),
        ("Width", str(table.dim)),
        ("Std. dev.", f"{table.std:.3g}"),
        ("First words", " ".join(first_words)),
        *(("Warning", note) for note in table.notes),
    ]
    for label, value in facts:
        print(f"{label:13}{printable(value)}")
