"""Writes a model folder's README.md, in the form of a model card on the Hugging Face Hub."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mek.runtime import folder as files
from mek.runtime.inventory import write_signed
from mek.text.corpus import Corpus
from mek.text.rough_scores import overall_names, show_score
from mek.training.fit.epochs import metric_name
from mek.vectors.licences import licence_of

_MOST_LABELS = 40


def describe_data(splits: Mapping[str, Corpus | None]) -> dict[str, Any]:
    """Returns each split's size and the names of its files, without their folders."""
    return {
        split: {
            "examples": len(corpus.examples),
            "files": [path.name for path in _paths(corpus) if isinstance(path, Path)],
        }
        for split, corpus in splits.items()
        if corpus
    }


def describe_teaching(report: Mapping[str, Any]) -> str:
    """Says how the models compared, and which was kept."""
    shown = [
        f"{name} {100 * report[name]:.1f}"
        for name in ("plain", "teacher", "student")
        if name in report
    ]
    compared = f"Held-out {metric_name(report['metric'])}: {', '.join(shown)}. " * bool(shown)
    if report["kept"] == "plain":
        return f"{compared}Kept the plain model."
    return f"{compared}Kept the student, which also learnt from {report['texts']:,} texts."


def write_card(folder: Path) -> None:
    manifest, scores = files.read_manifest(folder), files.read_json(folder / files.SCORES)
    write_signed(folder / files.CARD, "\n".join(_lines(manifest, scores)))


def _paths(corpus: Corpus) -> list[Path | str]:
    return list(dict.fromkeys(corpus.origin_of(one).path for one in corpus.examples))


def _lines(manifest: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[str]:
    task, training = manifest["task"], manifest["training"]
    yield f"---\nlibrary_name: mek\ntags:\n- mek\n- {task}\n---\n\n# A mek {task} model\n"
    yield '```python\nimport mek\n\nmodel = mek.load("hf:OWNER/MODEL")  # or its folder\n```\n'
    if labels := list(dict.fromkeys([*manifest["labels"], *manifest.get("classes", ())])):
        rest = f", and {len(labels) - _MOST_LABELS:,} more" * (len(labels) > _MOST_LABELS)
        yield f"Its labels are {', '.join(map(_escape, labels[:_MOST_LABELS]))}{rest}.\n"
    recipe = f" with the {training['recipe']} recipe" if "recipe" in training else ""
    yield f"mek {manifest['mek_version']} trained it{recipe}.\n"
    if "teaching" in scores:
        source = scores["teaching"].get("source")
        teacher = f"A teacher read with {_escape(source)}. " if source else ""
        yield f"{teacher}{describe_teaching(scores['teaching'])}\n"
    if "shrunk" in manifest:
        yield "This is a small copy. The scores are those of the full model.\n"

    yield "## Data and scores\n\n| Split | Files | Examples | Scores |\n|-|-|-|-|"
    data = training.get("data", {})
    for split in (one for one in ("train", "dev", "test") if one in data or one in scores):
        own, source = scores.get(split, {}), data.get(split, {})
        names = ", ".join(map(_escape, source.get("files", ()))) or "data in memory"
        if not source:
            names = "held out of the training data" * bool(data)
        shown = (f"{name} {show_score(own, name)}" for name in overall_names(own, "f1"))
        count = source.get("examples") or own.get("examples", 0)
        yield f"| {split} | {names} | {count:,} | {', '.join(shown)} |"
    raw = " and the raw text" * bool(scores.get("teaching", {}).get("texts"))
    terms = ", and holds the whole term list" * (files.TERMS in manifest["files"])
    held = f"lists the words of the training data{raw}{terms}"
    yield f"\nThe folder {held}, so think before you share it.\n"

    yield "## Vectors\n\nThe folder holds a copy of each.\n\n| Source | Licence |\n|-|-|"
    for source in (*manifest["features"]["tables"], *manifest.get("encoders", ())):
        yield f"| {_escape(source['name'])} | {licence_of(source['name'])} |"


def _escape(text: str) -> str:
    """Keeps a name from being read as Markdown or HTML."""
    plain = " ".join(text.encode(errors="replace").decode().split())
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", plain)
