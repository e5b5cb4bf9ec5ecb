"""The test scores of full-size models, and of their exports in a process that cannot import mek.

    python -m experiments.benchmarks.export_accuracy

Each model learns from a small sample, so that many test words are new to it. `MEK_DATA` names the
folder of data sets.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mek
from experiments.benchmarks.common import FULL_SIZE, record
from experiments.data_set import default_data_dir
from mek.export.shrinking import megabytes
from mek.text.corpus import Example, ReadOptions, read_corpus
from mek.text.scoring import score_labels, score_tags

SEED = 1
# The task, the training file, the test file, how to read them, and the size of the sample.
DATA_SETS: dict[str, tuple[str, str, str, dict[str, Any], int]] = {
    "ncbi-disease": ("tagger", "train.tsv", "test.tsv", {}, 400),
    "germeval2014": ("tagger", "germ.train.iob2.gz", "germ.test.iob2", {"tag_column": "2"}, 1000),
    "banking77": ("classifier", "train.csv", "test.csv", {}, 1000),
}
WITHOUT_MEK = """
import json, sys
sys.modules["mek"] = None
from run_model import Export
json.dump(Export(".").predict(json.load(sys.stdin)), sys.stdout)
"""


def train(task: str, examples: list[Example], folder: Path) -> Any:
    keys = ("tokens", "tags") if task == "tagger" else ("text", "label")
    lines = (json.dumps({key: getattr(one, key) for key in keys}) + "\n" for one in examples)
    (folder / "train.jsonl").write_text("".join(lines), encoding="ascii")
    return mek.train(task, folder / "train.jsonl", out=folder / "model", seed=SEED, **FULL_SIZE)


def run_export(model: Path, form: str, out: Path, texts: list[Any]) -> list[dict[str, Any]]:
    export = ["-m", "mek", "export", str(model), f"--format={form}", f"--out={out}"]
    subprocess.run([sys.executable, *export], check=True)
    command, given = [sys.executable, "-c", WITHOUT_MEK], json.dumps(texts).encode()
    return json.loads(subprocess.check_output(command, input=given, cwd=out))


def measure(name: str, folder: Path) -> dict[str, Any]:
    task, *files, options, size = DATA_SETS[name]
    training, test = (
        read_corpus(default_data_dir() / name / str(file), task, ReadOptions(**options)).examples
        for file in files
    )
    model = train(task, random.Random(SEED).sample(training, size), folder)
    is_tagger = task == "tagger"
    texts = [one.tokens if is_tagger else one.text for one in test]
    gold: list[Any] = [one.tags if is_tagger else one.label for one in test]

    def score(found: list[Any]) -> float:
        if is_tagger:
            return round(100 * score_tags(gold, found, "bio")["f1"], 2)
        return round(100 * score_labels(gold, found)["accuracy"], 2)

    own = [[t.tag for t in one.tokens] if is_tagger else one.label for one in model.predict(texts)]
    report: dict[str, Any] = {
        "measure": "f1" if is_tagger else "accuracy",
        "training_examples": size,
        "test_examples": len(test),
        "model": score(own),
    }
    for form in ("onnx", "savedmodel"):
        answers = run_export(model.folder, form, folder / form, texts)
        found = [answer["tags" if is_tagger else "label"] for answer in answers]
        report[form] = {
            "score": score(found),
            "examples_that_differ": sum(a != b for a, b in zip(found, own, strict=True)),
            "megabytes": round(megabytes(folder / form)),
        }
    return report


def main() -> None:
    results: dict[str, Any] = {"seed": SEED}
    for name in DATA_SETS:
        with tempfile.TemporaryDirectory() as scratch:
            results[name] = measure(name, Path(scratch))
    record("export_accuracy", results)


if __name__ == "__main__":
    main()
