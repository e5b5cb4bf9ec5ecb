"""Usage: mek export DIR --format=onnx|savedmodel --out=PATH [flags]

Writes a model in a form that runs without mek. ONNX takes ids, with the vocabulary beside it: --out
is a file that ends in .onnx, or a folder. A SavedModel takes token strings.
"""

import importlib.util
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter
from mek.cli.flags import required
from mek.devices import start_tensorflow
from mek.errors import MekError, file_error
from mek.export.word_list import Exported
from mek.files import replacing
from mek.runtime.folder import read_manifest
from mek.runtime.splitting import Splitter
from mek.text.corpus import read_texts
from mek.text.tokenizer import words_between_spaces

_FOR_ONNX = ("onnx", "onnxruntime")


def define_flags(flags: absl_flags.FlagValues) -> None:
    shared: dict[str, Any] = {"flag_values": flags}
    absl_flags.DEFINE_enum("format", None, ["onnx", "savedmodel"], "onnx or savedmodel.", **shared)
    absl_flags.DEFINE_string("out", None, "A new file or folder to write.", **shared)
    absl_flags.DEFINE_integer(
        "prune", 100_000, "Write a table's first N words, and those of training.", 0, **shared
    )
    absl_flags.DEFINE_string("words", None, "A file of text whose words to write too.", **shared)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError("`mek export` takes one model folder: `mek export DIR --format=onnx ...`.")
    folder, out = Path(arguments[0]).expanduser(), Path(required(flags, "out")).expanduser()
    is_onnx, reporter = required(flags, "format") == "onnx", ConsoleReporter()
    for package in _FOR_ONNX if is_onnx else ():
        if not importlib.util.find_spec(package):
            remedy = f"Run `pip install {' '.join(_FOR_ONNX)}`."
            raise MekError(f"`mek export --format=onnx` needs {package}. {remedy}")
    is_file = is_onnx and out.suffix == ".onnx"
    for path in [out, out.with_suffix(".vocabulary.json")] if is_file else [out]:
        if path.exists() and (is_file or not path.is_dir() or any(path.iterdir())):
            raise file_error(path, "exists already", "Choose another --out, or delete it")

    with reporter.task("Exporting"):
        model = Exported.open(folder, flags.prune, _words(folder, flags.words))
        if is_onnx and "projection" in model.weights:
            problem = "is a biattentive classifier, which mek cannot write as ONNX"
            raise file_error(folder, problem, "Use --format=savedmodel")
        if is_file:
            _write_onnx_files(model, out)
        else:
            with replacing(out) as draft:
                (_write_onnx_folder if is_onnx else _write_saved_model)(model, draft)
    for note in model.limits():
        reporter.note(note)
    reporter.note(f"Exported to {out}, with {len(model.vocabulary.words):,} words.")


def _words(folder: Path, path: str | None) -> Iterator[str]:
    """Yields a file's words both as mek would split them, and as they stand between spaces."""
    splitter = Splitter.from_config(read_manifest(folder)["text"])
    for text, _ in read_texts(path) if path else ():
        joined = text if isinstance(text, str) else " ".join(map(str, text))
        yield from (*splitter.tokenizer.split(joined), *words_between_spaces(joined))


def _write_onnx_files(model: Exported, path: Path) -> None:
    from mek.export.onnx_model import write_onnx

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as draft:
        write_onnx(model, Path(draft, path.name))
        for written in Path(draft).iterdir():
            shutil.move(written, path.parent)


def _write_onnx_folder(model: Exported, folder: Path) -> None:
    _write_onnx_files(model, folder / "model.onnx")


def _write_saved_model(model: Exported, folder: Path) -> None:
    start_tensorflow()
    from mek.export.saved_model import write_saved_model

    write_saved_model(model, folder)
