"""Usage: mek train tagger|classifier --train=FILE --out=DIR [flags]

Trains a model and saves its best epoch. The recipe chooses each setting that has no flag.
"""

from typing import Any

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter, print_json
from mek.cli.flags import define_settings, given_settings, required
from mek.errors import MekError
from mek.text.corpus import TASKS, ReadOptions
from mek.training.devices import STRATEGIES
from mek.training.epochs import describe_score
from mek.training.pipeline import DEFAULT_EMBEDDINGS, train
from mek.training.recipes import RECIPES
from mek.training.settings import Settings

EMBEDDINGS_HELP = "Named sets, vector files or hf:MODEL, with commas between."

_PASSED_ON = ("train", "out", "dev", "test", "embeddings", "recipe", "strategy", "allow_pickle")
_PATHS = {
    "train": "The labelled file to learn from.",
    "dev": "A labelled file that picks the best epoch. Without it, training data is held out.",
    "test": "A labelled file to score the saved model on.",
    "out": "The model's folder: new, empty, or holding an earlier model to replace.",
    "embeddings": f"{EMBEDDINGS_HELP} Default: {','.join(DEFAULT_EMBEDDINGS)}.",
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, description in _PATHS.items():
        absl_flags.DEFINE_string(name, None, description, flag_values=flags)
    absl_flags.DEFINE_enum("recipe", "fast", list(RECIPES), "The recipe.", flag_values=flags)
    absl_flags.DEFINE_enum(
        "strategy", "one_device", STRATEGIES, "How to use devices.", flag_values=flags
    )
    absl_flags.DEFINE_boolean("json", False, "Print the scores as JSON.", flag_values=flags)
    absl_flags.DEFINE_boolean(
        "allow_pickle", False, "Let a gensim file that needs it run code.", flag_values=flags
    )
    define_settings(Settings, flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1 or arguments[0] not in TASKS:
        raise MekError("say what to train: `mek train tagger ...` or `mek train classifier ...`.")
    required(flags, "train")
    required(flags, "out")
    model = train(arguments[0], reporter=ConsoleReporter(), **given_choices(flags))
    print_scores(model.scores, flags.json)


def given_choices(flags: absl_flags.FlagValues) -> dict[str, Any]:
    """Returns the flags that have a value, as keywords of `mek.train`."""
    chosen = {name: flags[name].value for name in _PASSED_ON if flags[name].value is not None}
    return chosen | given_settings(Settings, flags) | given_settings(ReadOptions, flags)


def print_scores(splits: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(splits)
        return
    for split, scores in splits.items():
        names = [name for name in ("f1", "accuracy") if scores[name] is not None]
        print(f"{split}: {', '.join(describe_score(scores, name) for name in names)}")
