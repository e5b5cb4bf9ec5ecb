"""Finds the command and runs it.

A command is a module here with `define_flags(flags)` and `run(arguments, flags)`. Its help is its
docstring, or what its `usage()` returns.
"""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence

import mek
from mek.cli.running import HELP_FLAGS, exit_status, run_command
from mek.devices import hide_extras_from_keras
from mek.errors import MekError

COMMANDS = {
    "demo": "train and run a small tagger, to see mek work",
    "check": "show a labelled file's counts, labels and problems",
    "convert": "write a labelled file in another format",
    "train": "train a tagger, a classifier, or a model for another task",
    "evaluate": "score a model on a labelled file, or cross-validate",
    "predict": "run a model on text",
    "audit": "list the labels in a file that are likeliest to be wrong",
    "suggest": "choose the texts most worth labelling",
    "explain": "show the words that weigh most with a classifier",
    "lexicon": "replace a model's term list",
    "serve": "serve a model over HTTP, with a page to try it on",
    "shrink": "make a small copy of a model",
    "export": "write a model as ONNX or a SavedModel",
    "pretrain": "train an ELMo or CoVe encoder on your own text",
    "vectors": "list, describe, compare, choose or train word vectors",
}
_MODULES = {  # of the commands that are not named as their module
    "audit": "loop.audit",
    "suggest": "loop.suggest",
    "vectors compare": "compare",
    "vectors select": "select",
    "vectors train": "train_vectors",
    "pretrain elmo": "pretrain.elmo",
    "pretrain cove": "pretrain.cove",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns the exit status."""
    if argv is None:  # mek is the whole process
        # Loading TensorFlow and tracing make many objects, and each full collection scans them all.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        hide_extras_from_keras()
    return exit_status(lambda: _dispatch(list(sys.argv[1:] if argv is None else argv)))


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

    if (longer := " ".join(argv[:2])) in _MODULES:
        name = longer
    module, rest = _MODULES.get(name, name), argv[len(name.split()) :]
    if name == "evaluate" and any(one.partition("=")[0].lstrip("-") == "folds" for one in argv):
        # It takes the flags of training, of which some clash with its own.
        name, module = "evaluate --folds", "loop.folds"
    command = importlib.import_module(f"mek.cli.{module}")
    usage = command.usage() if hasattr(command, "usage") else str(command.__doc__)
    run_command(f"mek {name}", usage, command.define_flags, command.run, rest)
