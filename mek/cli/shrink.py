"""Usage: mek shrink DIR --data=FILE --out=DIR [flags]

Makes a small copy of a model, with 8-bit tables and no rare words, and prints the size and the
score of each. The copy predicts and exports to ONNX, but cannot be trained further.
"""

from pathlib import Path
from typing import Any

from absl import flags as absl_flags

import mek
from mek.cli.console import note_roughness, print_json, print_table
from mek.cli.flags import (
    define_files_flag,
    define_json_flag,
    define_settings,
    given_settings,
    required,
)
from mek.errors import MekError, file_error
from mek.export.scoring import MEASURES
from mek.export.shrinking import megabytes, write_small_copy
from mek.io.files import replacing
from mek.loading import find_folder
from mek.runtime import folder as files
from mek.runtime.inventory import check_destination
from mek.text.corpus import ReadOptions


def define_flags(flags: absl_flags.FlagValues) -> None:
    shared: dict[str, Any] = {"flag_values": flags}
    define_files_flag("data", "A labelled file to measure the loss on.", flags)
    absl_flags.DEFINE_string("out", None, "The folder for the small model.", **shared)
    absl_flags.DEFINE_enum("bits", "8", ["8", "16"], "Bits for a table's value: 8 or 16.", **shared)
    absl_flags.DEFINE_integer(
        "prune", 100_000, "Keep a table's first N words, and those of training.", 0, **shared
    )
    absl_flags.DEFINE_integer(
        "precompute", 2000, "Keep the LSTM's input product for this many words.", 0, **shared
    )
    define_json_flag(flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError(
            "`mek shrink` takes one model folder: `mek shrink DIR --data=FILE --out=DIR`."
        )
    source, out = find_folder(arguments[0]), Path(required(flags, "out")).expanduser()
    data, reading = required(flags, "data"), given_settings(ReadOptions, flags)
    if out.resolve().is_relative_to(source.resolve()):
        raise file_error(out, "is the model itself, or within it", "Choose another --out")
    check_destination(out)
    if (out / files.MANIFEST).exists() and "shrunk" not in files.read_json(out / files.MANIFEST):
        raise file_error(out, "holds a full model", "Choose another --out, or delete it")

    def measure(folder: Path) -> dict[str, Any]:
        scores = mek.load(folder).evaluate(data, **reading)
        if folder == source:
            note_roughness(scores)
        return {name: scores.get(name) for name in MEASURES} | {"megabytes": megabytes(folder)}

    report = {"before": measure(source)}
    with replacing(out) as draft:
        write_small_copy(source, draft, int(flags.bits), flags.prune, flags.precompute)
        report["after"] = measure(draft)
        files.write_json(draft / files.SCORES, mek.load(source).scores | {"shrunk": report})
    if flags["json"].value:
        print_json(report)
        return
    before, after = report.values()
    rows = [
        (name, *(f"{scale * value:.2f}" for value in (old, after[name], after[name] - old)))
        for name, scale in ({"megabytes": 1} | dict.fromkeys(MEASURES, 100)).items()
        if (old := before[name]) is not None
    ]
    print_table(("", "before", "after", "change"), rows)
