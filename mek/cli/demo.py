"""Usage: mek demo [--out=DIR]

Trains a tagger of people, places and organisations on built-in sentences, with the default tables.
Then shows what it finds in text typed in several ways, and its score, size and speed.
"""

import shlex
import tempfile
import time
from pathlib import Path

from absl import flags as absl_flags

import mek
from mek.cli.console import ConsoleReporter, print_result, print_table
from mek.demo.data import SPLITS, offline_tables, read_split, write_split
from mek.errors import MekError
from mek.export.shrinking import megabytes
from mek.runtime.inventory import check_destination
from mek.runtime.model import Model

_SENTENCES = (
    "Maria Kowalczyk flew from Lisbon to Nairobi to open an office for Nokia.",
    "On Monday the French minister told Reuters that Washington had agreed.",
    "just saw tom okafor at the airport in denver lol",
    "SIEMENS OPENS PLANT IN VIETNAM",
)


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("out", None, "Keep the model here.", flag_values=flags)
    absl_flags.DEFINE_integer("epochs", 12, "Passes over the sample.", 1, flag_values=flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if arguments:
        raise MekError("`mek demo` takes no file. To learn from your own, use `mek train`.")
    if out := flags.out:
        check_destination(Path(out).expanduser())
    reporter = ConsoleReporter()
    tables = offline_tables(reporter)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        train, dev, test, more = (write_split(one, Path(scratch)) for one in (*SPLITS, "more"))
        started = time.perf_counter()
        model = mek.train(
            "tagger",
            [train, more],
            dev=dev,
            test=test,
            out=out or Path(scratch) / "model",
            embeddings=tables,
            epochs=flags.epochs,
            reporter=reporter,
        )
        _show(model, time.perf_counter() - started)
    if out:
        print(f'\nTo try it:\n\n  echo "Ana left Rome." | mek predict {shlex.quote(out)}')
    else:
        print("\nTo keep it:\n\n  mek demo --out=my-tagger")
    print(
        "\nFor your own data:\n\n"
        "  mek check train.conll\n"
        "  mek train tagger --train=train.conll --out=my-model"
    )


def _show(model: Model, training_seconds: float) -> None:
    texts, started = [one["text"] for one in read_split("test")], time.perf_counter()
    model.predict(texts)
    speed = len(texts) / (time.perf_counter() - started)
    print()
    for result in model.predict(_SENTENCES):
        print_result(result)
    print(
        f"\nF1 is on {len(texts)} simple, model-labelled sentences, whose names training never "
        "saw. Expect less on real text.\n"
    )
    f1, size = 100 * model.scores["test"]["f1"], megabytes(model.folder)
    row = (f"{f1:.1f}", f"{training_seconds:.0f}", f"{size:.0f}", f"{speed:,.0f}")
    print_table(("F1", "seconds to train", "megabytes", "sentences a second"), [row])
