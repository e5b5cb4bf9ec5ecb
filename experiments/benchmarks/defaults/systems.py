"""The systems that are compared: checkouts of mek, and the peers."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from experiments.benchmarks.common import HERE
from experiments.benchmarks.defaults.processes import measure, run_for_json
from experiments.sweeps.identity import ROOT
from mek.errors import file_error

SCRIPTS = HERE / "peers"

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# The rest of mek's cache holds encoded texts, which would make the later seeds look cheaper.
_KEPT_BETWEEN_RUNS = ("downloads", "vectors", "contextual")


class Job(NamedTuple):
    """One training. The model goes in `scratch`, which is empty; `cache` outlives the run."""

    task: str
    train: Path
    seed: int
    scratch: Path
    cache: Path
    is_timed: bool = False

    @property
    def out(self) -> Path:
        return self.scratch / "model"


class System(Protocol):
    @property
    def name(self) -> str:
        """Names its records."""

    @property
    def tasks(self) -> tuple[str, ...]: ...

    def hash_code(self) -> str:
        """Returns a digest that changes when its code or settings do."""

    def prepare(self, job: Job) -> None:
        """Downloads and converts what it needs, so that training is not charged for that."""

    def train(self, job: Job) -> dict[str, float]:
        """Saves a model in `job.out`, and returns the cost."""

    def predict(self, job: Job, inputs: list[Any]) -> dict[str, Any]:
        """Returns the saved model's `predictions`, and the `versions` that made them.

        If the job is timed, mek also gives its `milliseconds`.
        """


@dataclass(frozen=True)
class Mek:
    """`mek train` from a checkout. Another checkout than this one is named by its commit."""

    checkout: Path = ROOT
    flags: str = ""
    tasks = ("classifier", "tagger")

    @property
    def name(self) -> str:
        commit = [] if self.checkout == ROOT else [self._commit()]
        return " ".join(["mek", *commit, *self.flags.split()])

    def hash_code(self) -> str:
        package = self.checkout / "mek"
        return _digest(path for kind in ("py", "c", "h") for path in package.rglob(f"*.{kind}"))

    def prepare(self, job: Job) -> None:
        self.train(job)

    def train(self, job: Job) -> dict[str, float]:
        command = [sys.executable, "-P", "-m", "mek", "train", job.task]
        command += [f"--train={job.train}", f"--out={job.out}", f"--seed={job.seed}"]
        return measure([*command, *shlex.split(self.flags)], self._variables(job))

    def predict(self, job: Job, inputs: list[Any]) -> dict[str, Any]:
        script, job_file = SCRIPTS / "mek_prediction.py", _write(job, inputs=inputs)
        predicted = run_for_json([sys.executable, script, job_file], self._variables(job))
        return predicted | {"versions": {"mek": self._commit()}}

    def _variables(self, job: Job) -> dict[str, str]:
        """Gives the run a new cache, linked to the tables that this checkout has converted."""
        if not (cache := job.scratch / "cache").exists():
            cache.mkdir()
            owner = hashlib.sha256(bytes(self.checkout)).hexdigest()[:8]
            for name in _KEPT_BETWEEN_RUNS:
                (kept := job.cache / f"mek-{owner}" / name).mkdir(parents=True, exist_ok=True)
                (cache / name).symlink_to(kept)
        return {"PYTHONPATH": str(self.checkout), "MEK_CACHE": str(cache)}

    def _commit(self) -> str:
        """Returns the short commit, with "-changed" after it if the package differs from that."""

        def git(*arguments: str) -> str:
            command = ["git", "-C", str(self.checkout), *arguments]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode or not (self.checkout / "mek" / "__main__.py").exists():
                raise file_error(self.checkout, "is not a git checkout of mek", "Name a clone")
            return done.stdout.strip()

        changes = git("status", "--porcelain", "--", "mek")
        return git("rev-parse", "--short=7", "HEAD") + "-changed" * bool(changes)


@dataclass(frozen=True)
class Peer:
    """A script of peers/, run by the Python of `.venv-ENVIRONMENT` in the folder `environments`."""

    name: str
    title: str
    tasks: tuple[str, ...]
    script: str
    environment: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    environments: Path = ROOT

    def hash_code(self) -> str:
        return _digest([SCRIPTS / self.script, SCRIPTS / "steps.py"], json.dumps(self.settings))

    def prepare(self, job: Job) -> None:
        run_for_json(self._command("prepare", job), {})

    def train(self, job: Job) -> dict[str, float]:
        gpus = "" if job.is_timed else os.environ.get("CUDA_VISIBLE_DEVICES", "")
        variables = {"PYTHONHASHSEED": str(job.seed), "CUDA_VISIBLE_DEVICES": gpus}
        return measure(self._command("train", job), variables)

    def predict(self, job: Job, inputs: list[Any]) -> dict[str, Any]:
        return run_for_json(self._command("predict", job, inputs=inputs), {})

    def _command(self, step: str, job: Job, **more: Any) -> list[str | Path]:
        python = self.environments / f".venv-{self.environment}" / "bin" / "python"
        if not python.exists():
            remedy = f"Install {self.title} as BUILD.md says, or set --environments"
            raise file_error(python, "is not there", remedy)
        return [python, SCRIPTS / self.script, step, _write(job, **self.settings, **more)]


_CLASSIFIER, _TAGGER = ("classifier",), ("tagger",)
PEERS = {
    peer.name: peer
    for peer in (
        Peer("svm", "TF-IDF and an SVM", _CLASSIFIER, "svm_classifier.py", "sklearn"),
        Peer("fasttext", "fastText", _CLASSIFIER, "fasttext_classifier.py", "fasttext"),
        Peer(
            "model2vec",
            "model2vec, potion-base-32M",
            _CLASSIFIER,
            "model2vec_classifier.py",
            "model2vec",
            {"model": "minishlab/potion-base-32M", "distil": False},
        ),
        Peer(
            "model2vec_minilm",
            "model2vec, distilled from MiniLM",
            _CLASSIFIER,
            "model2vec_classifier.py",
            "model2vec",
            {"model": _MINILM, "distil": True},
        ),
        Peer(
            "setfit",
            "SetFit, MiniLM, 500 steps",
            _CLASSIFIER,
            "setfit_classifier.py",
            "setfit",
            {"model": _MINILM, "steps": 500},
        ),
        Peer("spacy", "spaCy", _TAGGER, "spacy_tagger.py", "spacy"),
        Peer("crfsuite", "sklearn-crfsuite", _TAGGER, "crfsuite_tagger.py", "sklearn"),
    )
}


def _write(job: Job, **more: Any) -> Path:
    path = job.scratch / "job.json"
    fields = job._asdict() | {"out": job.out} | more
    path.write_text(json.dumps(fields, default=str), encoding="utf-8")
    return path


def _digest(paths: Iterable[Path], settings: str = "") -> str:
    content = b"".join(path.read_bytes() for path in sorted(paths))
    return hashlib.sha256(content + settings.encode()).hexdigest()[:16]
