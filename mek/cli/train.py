"""Usage: mek train TASK --train=FILE --out=DIR [flags]

Trains a model and saves its best epoch. The recipe chooses each setting that has no flag.
"""

from typing import Any

from absl import flags as absl_flags

from mek.analysis.selection import Budget
from mek.cli.console import ConsoleReporter, note_roughness, print_json
from mek.cli.flags import (
    define_files_flag,
    define_run_flags,
    define_settings,
    define_table_flags,
    define_threads_flag,
    given_settings,
    required,
)
from mek.errors import MekError
from mek.tasks.settings import DEFAULT_TABLES, Settings
from mek.text.corpus import ReadOptions
from mek.text.rough_scores import overall_names
from mek.text.task_table import TASKS, find_task
from mek.training.choices import RECIPES
from mek.training.fit.card import describe_teaching
from mek.training.fit.epochs import describe_score
from mek.training.pipeline import train

EMBEDDINGS_HELP = (
    "Named sets, vector files, hf:MODEL, spacy:PIPELINE, elmo:PATH, cove:PATH or "
    "transformer:MODEL, with commas between. auto chooses among the static ones after it, or else "
    "among those in the cache."
)
LANGUAGE_HELP = "A code such as de, which chooses the default tables. Default: the data's."

_FILES = {
    "train": "The labelled file to learn from.",
    "dev": "A labelled file that picks the best epoch. Without it, some training data is scored.",
    "test": "A labelled file to score the saved model on.",
    "unlabelled": "A file of raw text. A teacher labels it, and the model learns from it too.",
}
_PATHS = {
    "out": "The model's folder: new, empty, or holding an earlier model to replace.",
    "embeddings": f"{EMBEDDINGS_HELP} Default: {','.join(DEFAULT_TABLES)}.",
    "language": LANGUAGE_HELP,
    "start_from": "A saved model to train further. It brings its own tables.",
    "lexicon": "A term list for a tagger to consult: a term a line, or a term, a tab and its type.",
    "teacher": "What labels raw text: auto, a contextual source, or a trained model's folder.",
}
_PASSED_ON = (*_FILES, *_PATHS, "max_minutes", "recipe", "strategy", "resume", "allow_pickle")
_SETTINGS = (Settings, Budget, ReadOptions)


def usage() -> str:
    tasks = "".join(f"  {name:12}{find_task(name).summary}\n" for name in TASKS)
    return f"{__doc__}\n{tasks}"


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, description in _FILES.items():
        define_files_flag(name, description, flags)
    for name, description in _PATHS.items():
        absl_flags.DEFINE_string(name, None, description, flag_values=flags)
    help = "About how long teaching may take. It then uses only as much raw text as fits."
    absl_flags.DEFINE_float("max_minutes", None, help, flag_values=flags)
    define_run_flags(flags, RECIPES)
    define_threads_flag(flags)
    define_table_flags(flags)
    for settings in _SETTINGS:
        define_settings(settings, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1 or arguments[0] not in TASKS:
        raise MekError(f"say what to train, as in `mek train tagger ...`: {', '.join(TASKS)}.")
    if not flags.lexicon:
        required(flags, "train")
    required(flags, "out")
    if model := train(arguments[0], reporter=ConsoleReporter(), **given_choices(flags)):
        print_scores(model.scores, flags.json)


def given_choices(flags: absl_flags.FlagValues) -> dict[str, Any]:
    """Returns the flags that have a value, as keywords of `mek.train`."""
    chosen = {name: flags[name].value for name in _PASSED_ON if flags[name].value is not None}
    for settings in _SETTINGS:
        chosen |= given_settings(settings, flags)
    return chosen


def print_scores(splits: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(splits)
    elif "teaching" in splits:
        print(describe_teaching(splits["teaching"]))
    for split, scores in splits.items():
        if split == "teaching":
            continue
        names = overall_names(scores, "f1", "micro_f1")
        shown = [describe_score(scores, one) for one in names if one not in ("precision", "recall")]
        if "classes" in scores:
            shown.append(f"class {describe_score(scores['classes'], 'accuracy')}")
        when = f" (at epoch {scores['epoch']}, before it was learnt)" if "epoch" in scores else ""
        when += " (by cross-validation)" * ("cross_validated" in scores)
        when += " (in a trial, before it was learnt)" * ("of_trial" in scores)
        if not as_json:
            print(f"{split}: {', '.join(shown)}{when}", flush=True)
        note_roughness(scores, f"The {split}")
