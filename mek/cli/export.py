"""Usage: mek export DIR --format=onnx|savedmodel --out=PATH [--data=FILE] [flags]

Writes a model in a form that runs without mek, with a Python file that runs it on text. For ONNX,
--out is a file that ends in .onnx, or a folder. A SavedModel takes token strings. With --data, it
prints the scores of the model and of the export.
"""

import filecmp
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

import mek
from mek.cli.console import ConsoleReporter, note_roughness, print_json, print_table
from mek.cli.flags import (
    define_files_flag,
    define_json_flag,
    define_settings,
    given_settings,
    required,
)
from mek.devices import start_tensorflow
from mek.errors import MekError, file_error
from mek.export import reader
from mek.export.contents import ExportContents
from mek.export.scoring import MEASURES, model_with_export
from mek.io.files import contents, replacing
from mek.loading import find_folder
from mek.runtime.folder import read_manifest, write_json
from mek.runtime.model import Model
from mek.runtime.splitting import Splitter
from mek.text.corpus import ReadOptions, read_texts
from mek.text.tokenizer import words_between_spaces
from mek.training.prepare.warm_start import keras_file


def define_flags(flags: absl_flags.FlagValues) -> None:
    shared: dict[str, Any] = {"flag_values": flags}
    absl_flags.DEFINE_enum("format", None, ["onnx", "savedmodel"], "onnx or savedmodel.", **shared)
    absl_flags.DEFINE_string("out", None, "A new file or folder to write.", **shared)
    define_files_flag("data", "A labelled file to score the model and the export on.", flags)
    absl_flags.DEFINE_integer(
        "prune", None, "Write only a table's first N words, and those of training.", 0, **shared
    )
    absl_flags.DEFINE_string("words", None, "A file of text whose words to write too.", **shared)
    define_json_flag(flags)
    reading = absl_flags.FlagValues()
    define_settings(ReadOptions, reading)
    reading["format"].name = "data_format"  # --format is the export's
    for name in reading:
        flags[reading[name].name] = reading[name]


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError("`mek export` takes one model folder: `mek export DIR --format=onnx ...`.")
    folder, out = find_folder(arguments[0]), Path(required(flags, "out")).expanduser()
    is_onnx, reporter = required(flags, "format") == "onnx", ConsoleReporter()
    is_file = is_onnx and out.suffix == ".onnx"
    _check_free(out, is_file)
    if not is_onnx and (task := read_manifest(folder)["task"]) in reader.ZOO:
        raise file_error(folder, f"is for {task}, which has no SavedModel", "Use --format=onnx")
    # First, so that a fault in the data leaves nothing written.
    scores = {"model": _score(mek.load(folder), flags)} if flags.data else {}

    with reporter.task("Exporting"):
        model = ExportContents.open(folder, flags.prune, _words(folder, flags.words))
        if is_file:
            _write_onnx_files(model, out)
        else:
            with replacing(out) as draft:
                if is_onnx:
                    _write_onnx_files(model, draft / "model.onnx")
                else:
                    _write_saved_model(model, draft, has_word_list=bool(flags.words))
    for note in model.limits():
        reporter.note(note)
    runner = _reader_beside(out if is_file else out / "model")
    reporter.note(f"Exported to {out}. {runner} runs it without mek.")
    if scores:
        with reporter.task("Running the export"), warnings.catch_warnings():
            warnings.simplefilter("ignore", mek.MekWarning)  # the model's run gave them
            scores["export"] = _score(model_with_export(out, folder), flags)
        note_roughness(scores["model"])
        names = [name for name in MEASURES if scores["model"].get(name) is not None]
        shown = {who: {name: own[name] for name in names} for who, own in scores.items()}
        (print_json if flags["json"].value else _print_scores)(shown)


def _check_free(out: Path, is_file: bool) -> None:
    paths = [out]
    if is_file:
        paths += [out.with_suffix(".vocabulary.json"), out.with_suffix(".onnx.data")]
        runner = _reader_beside(out)
        if not (runner.is_file() and filecmp.cmp(runner, reader.__file__, shallow=False)):
            paths.append(runner)
    for path in paths:
        if path.exists() and (is_file or not path.is_dir() or any(contents(path))):
            raise file_error(path, "exists already", "Choose another --out, or delete it")


def _score(model: Model, flags: absl_flags.FlagValues) -> dict[str, Any]:
    reading = given_settings(ReadOptions, flags) | {"format": flags.data_format}
    return model.evaluate(flags.data, **reading)


def _print_scores(scores: dict[str, dict[str, float]]) -> None:
    rows = [(who, *(f"{100 * one:.2f}" for one in own.values())) for who, own in scores.items()]
    print_table(("", *scores["model"]), rows)


def _words(folder: Path, path: str | None) -> Iterator[str]:
    """Yields a file's words both as mek would split them, and as they stand between spaces."""
    splitter = Splitter.from_config(read_manifest(folder)["text"])
    for text, _ in read_texts(path) if path else ():
        joined = text if isinstance(text, str) else " ".join(map(str, text))
        yield from (*splitter.tokenizer.split(joined), *words_between_spaces(joined))


def _write_onnx_files(model: ExportContents, path: Path) -> None:
    from mek.export.onnx_model import write_onnx

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as draft:
        write_onnx(model, Path(draft, path.name))
        reader.open_session(Path(draft, path.name))  # if it cannot load, fail before production
        _write_beside(Path(draft, path.name), model.describe() | model.describe_ids())
        for written in Path(draft).iterdir():
            written.replace(path.with_name(written.name))


def _write_saved_model(model: ExportContents, folder: Path, has_word_list: bool) -> None:
    if not model.is_linear:
        keras_file(model.folder)  # so that a model without one fails before TensorFlow starts
    start_tensorflow()
    from mek.export.saved_model import write_saved_model

    write_saved_model(model, folder, has_word_list)
    _write_beside(folder / "model", model.describe())


def _write_beside(path: Path, description: dict[str, Any]) -> None:
    write_json(path.with_suffix(".vocabulary.json"), description, indent=None)
    shutil.copyfile(reader.__file__, _reader_beside(path))


def _reader_beside(path: Path) -> Path:
    name = re.sub(r"\W", "_", path.stem)
    return path.with_name(f"run_{name}.py")
