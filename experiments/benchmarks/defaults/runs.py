"""Makes the runs that lack a record or a time, or whose code or files have changed since."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from experiments.benchmarks.defaults.records import Record, read_records, write_record
from experiments.benchmarks.defaults.sets import SETS, Row, inputs_of, score, write_rows
from experiments.benchmarks.defaults.systems import Job, System
from experiments.machine import describe_machine
from experiments.sweeps.training import RunError
from mek.errors import MekError

_WARM_UP_ROWS = 40


@dataclass(frozen=True)
class Sample:
    """A set's rows for one seed, its training file, and a digest of all three files."""

    data: str
    seed: int
    rows: dict[str, list[Row]]
    train: Path
    digest: str

    @property
    def task(self) -> str:
        return SETS[self.data].task


@dataclass
class Runner:
    """Keeps the records in `results`, and the plain files and converted tables in `work`."""

    data_dir: Path
    work: Path
    results: Path
    is_timed: bool = True
    _prepared: set[tuple[str, str]] = field(default_factory=set)

    def run(
        self, sets: Sequence[str], systems: Sequence[System], seeds: Sequence[int]
    ) -> Iterator[tuple[str, Record | Exception]]:
        """Yields each run's description with its record or error.

        The systems take turns, so that a change in the machine's speed bears on all alike.
        """
        made = {
            (one.data, one.system, one.seed): (one.files, one.code)
            for one in read_records(self.results)
            if one.cpu_seconds is not None or not self.is_timed
        }
        for seed in seeds:
            for data in sets:
                if not (able := [one for one in systems if SETS[data].task in one.tasks]):
                    continue
                try:
                    sample = self._write_sample(data, seed)
                except MekError as error:
                    yield f"{data}, seed {seed}", error
                    continue
                for system in able:
                    if made.get((data, system.name, seed)) != (sample.digest, system.hash_code()):
                        yield f"{data}, {system.name}, seed {seed}", self._try(system, sample)

    def _write_sample(self, data: str, seed: int) -> Sample:
        rows, folder = SETS[data].draw(seed, self.data_dir), self.work / "data" / f"{data}-{seed}"
        paths = {split: write_rows(folder / f"{split}.jsonl", rows[split]) for split in rows}
        digest = hashlib.sha256(b"\n".join(path.read_bytes() for path in paths.values()))
        return Sample(data, seed, rows, paths["train"], digest.hexdigest()[:16])

    def _try(self, system: System, sample: Sample) -> Record | Exception:
        try:
            if (system.name, sample.task) not in self._prepared:
                self._prepare(system, sample)
                self._prepared.add((system.name, sample.task))
            record = self._train_and_score(system, sample)
        except (RunError, MekError) as error:
            return error
        write_record(record, self.results)
        return record

    def _prepare(self, system: System, sample: Sample) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            train = write_rows(Path(scratch, "train.jsonl"), _warm_up_rows(sample))
            system.prepare(Job(sample.task, train, sample.seed, Path(scratch), self.work / "cache"))

    def _train_and_score(self, system: System, sample: Sample) -> Record:
        dev, test, code = sample.rows["dev"], sample.rows["test"], system.hash_code()
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch), self.work / "cache"
            job = Job(sample.task, sample.train, sample.seed, *folders, self.is_timed)
            cost = system.train(job)
            size = sum(path.stat().st_size for path in job.out.rglob("*") if path.is_file())
            predicted = system.predict(job, inputs_of(dev + test))
        return Record(
            data=sample.data,
            system=system.name,
            seed=sample.seed,
            dev=round(score(dev, predicted["predictions"][: len(dev)]), 5),
            test=round(score(test, predicted["predictions"][len(dev) :]), 5),
            seconds=cost["seconds"] if self.is_timed else None,
            cpu_seconds=cost["cpu_seconds"] if self.is_timed else None,
            peak_megabytes=cost["peak_megabytes"],
            folder_megabytes=round(size / 1e6, 2),
            milliseconds=predicted.get("milliseconds", {}),
            files=sample.digest,
            code=code,
            versions=predicted["versions"],
            machine={name: describe_machine()[name] for name in ("processor", "cores")},
        )


def _warm_up_rows(sample: Sample) -> list[Row]:
    """Returns a few rows that can be trained on: with spans, or of only two classes."""
    rows = sample.rows["train"]
    if sample.task == "tagger":
        return [row for row in rows if set(row["tags"]) != {"O"}][:_WARM_UP_ROWS]
    classes = list(dict.fromkeys(row["label"] for row in rows))[:2]
    return [row for row in rows if row["label"] in classes][:_WARM_UP_ROWS]
