"""Usage: mek evaluate DIR --data=FILE [--json] [--errors=FILE] [--report=FILE] [flags]
       mek evaluate --folds=K --train=FILE [flags of mek train]

Scores a model on a labelled file: overall, for each label, as a confusion matrix, and at each
threshold of confidence. It sorts a tagger's errors into kinds.
With --folds it cross-validates instead.
"""

import textwrap
from typing import Any

from absl import flags as absl_flags

import mek
from mek.cli.console import note_roughness, print_json, print_table
from mek.cli.flags import (
    define_files_flag,
    define_json_flag,
    define_settings,
    define_threads_flag,
    given_settings,
    required,
)
from mek.confidence.coverage import DEFAULT_PRECISION
from mek.errors import MekError
from mek.text.corpus import ReadOptions
from mek.text.rough_scores import overall_names, show_score

_MEASURES = ("precision", "recall", "f1")
_MOST_LABELS_IN_MATRIX = 12
_CONFUSIONS_LISTED = 20
_COMMONEST = 3


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_files_flag("data", "The labelled file to score on.", flags)
    define_json_flag(flags)
    absl_flags.DEFINE_string(
        "errors", None, "Write each example with a mistake here, as JSONL.", flag_values=flags
    )
    absl_flags.DEFINE_string(
        "report", None, "Write a page of HTML here, with each error in its text.", flag_values=flags
    )
    commonest = (
        f"How many of each kind of error to list. Default: {_COMMONEST}, or with --json none."
    )
    absl_flags.DEFINE_integer("commonest", None, commonest, 0, flag_values=flags)
    absl_flags.DEFINE_float(
        "precision",
        DEFAULT_PRECISION,
        "Find the threshold at which this share of the answers is right.",
        0,
        1,
        flag_values=flags,
    )
    absl_flags.DEFINE_boolean(
        "context",
        True,
        "Let a tagger trained with context read neighbouring sentences.",
        flag_values=flags,
    )
    define_threads_flag(flags)
    define_settings(ReadOptions, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError(
            "`mek evaluate` takes one model folder, and --data before each file: "
            "`mek evaluate DIR --data=FILE`."
        )
    data = required(flags, "data")
    usual = 0 if flags["json"].value else _COMMONEST
    scores = mek.load(arguments[0]).evaluate(
        data,
        errors=flags["errors"].value,
        report=flags.report,
        commonest=usual if flags.commonest is None else flags.commonest,
        context=flags.context,
        precision=flags.precision,
        **given_settings(ReadOptions, flags),
    )
    note_roughness(scores)
    if flags["json"].value:
        print_json(scores)
        return
    _print_scores(scores)
    if "classes" in scores:
        print("\nThe classes:")
        _print_scores(scores["classes"])


def _print_scores(scores: dict[str, Any]) -> None:
    overall = overall_names(scores, "accuracy", *_MEASURES)
    shown = "  ".join(f"{name}: {show_score(scores, name)}" for name in overall)
    print(f"examples: {scores['examples']:,}  {shown}")
    if interval := scores.get("interval"):
        low, high = (f"{100 * interval[end]:.1f}" for end in ("low", "high"))
        print(f"95% interval of {interval['score']}: {low} to {high}")
    if "predicates" in scores:
        print(f"finding the predicates: f1: {show_score(scores['predicates'], 'f1')}")
    if "muc" in scores:
        _print_coreference(scores)
    if "per_label" in scores:
        print()
        rows = scores["per_label"].items()
        print_table(
            ("label", *_MEASURES, "support"),
            [(label, *_measures(row), f"{row['support']:,}") for label, row in rows],
        )
    if groups := [name for name in ("outer", "inner", "seen", "new") if name in scores]:
        print()
        print_table(
            ("entities", *_MEASURES, "support"),
            [(name, *_measures(scores[name]), f"{scores[name]['support']:,}") for name in groups],
        )
    if any(scores.get("errors", {}).values()):
        print()
        _print_errors(scores["errors"], scores.get("commonest", {}))
    if scores.get("confusion"):
        print()
        _print_confusion(scores["confusion"])
    if scores.get("confidence"):
        print()
        _print_confidence(scores["confidence"])


def _print_errors(counts: dict[str, int], commonest: dict[str, Any]) -> None:
    rows = []
    for kind, count in counts.items():
        rows.append((kind.replace("_", " "), f"{count:,}", "", ""))
        for one in commonest.get(kind, ()):
            gold, predicted = (_entity(one[side]) for side in ("gold", "predicted"))
            rows.append(("", f"{one['count']:,}", gold, predicted))
    print_table(("error", "count", "gold", "predicted"), rows)


def _entity(entity: dict[str, str] | None) -> str:
    return (
        f"{textwrap.shorten(entity['text'], 40, placeholder='…')} ({entity['label']})"
        if entity
        else ""
    )


def _print_confidence(report: dict[str, Any]) -> None:
    print_table(
        ("threshold", "coverage", "precision"),
        [
            (f"{one['threshold']:.2f}", _percent(one["coverage"]), _percent(one["precision"]))
            for one in report["thresholds"]
        ],
    )
    print(f"\ncalibration error: {report['calibration_error']:.3f}")
    precision = f"{100 * report['wanted_precision']:g}% precision"
    if (wanted := report["wanted"]) and wanted["coverage"] == 1:
        print(f"It needs no threshold for {precision}.")
    elif wanted:
        keeps = f"which keeps {wanted['coverage']:.1%} of the answers"
        print(f"For {precision}, predict with --threshold={wanted['threshold']:g}, {keeps}.")
    else:
        print(f"No threshold gives {precision} on this data.")


def _print_coreference(scores: dict[str, Any]) -> None:
    print()
    titles = {"muc": "MUC", "b_cubed": "B³", "ceaf": "CEAF-φ4"}
    print_table(("", *_MEASURES), [(titles[name], *_measures(scores[name])) for name in titles])
    if linked := scores.get("without_singletons"):
        print(f"\nwithout singletons: f1: {_percent(linked['f1'])}")


def _measures(row: dict[str, float]) -> list[str]:
    return [_percent(row[name]) for name in _MEASURES]


def _print_confusion(confusion: dict[str, dict[str, int]]) -> None:
    labels = sorted({*confusion, *(label for row in confusion.values() for label in row)})
    if len(labels) <= _MOST_LABELS_IN_MATRIX:
        rows = [
            (gold, *(confusion.get(gold, {}).get(found, "") for found in labels)) for gold in labels
        ]
        print_table(("gold \\ predicted", *labels), rows)
        return
    mistakes: list[tuple[Any, ...]] = [
        (gold, found, count)
        for gold, row in confusion.items()
        for found, count in row.items()
        if gold != found
    ]
    mistakes.sort(key=lambda mistake: -mistake[2])
    print("The commonest confusions (--json has the whole matrix):")
    print_table(("gold", "predicted", "count"), mistakes[:_CONFUSIONS_LISTED])


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"
