"""Makes the Markdown tables of docs/results.md from the records."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from experiments.benchmarks.defaults.records import Record
from experiments.benchmarks.defaults.sets import SETS
from experiments.benchmarks.defaults.systems import PEERS

_SCORE_TITLES = {"classifier": "Classifiers, {} accuracy", "tagger": "Taggers, {} F1"}
_COST_TITLE = "CPU seconds / peak MB / folder MB"
_PREDICTION_TITLE = "Milliseconds to predict a text: among many / alone"

Cells = dict[str, dict[str, list[Record]]]  # by set, and then by system


def markdown(records: Sequence[Record], split: str) -> str:
    """Returns each task's tables: of scores on a split, of mean costs, and of mek's speed."""
    tables = []
    for task, title in _SCORE_TITLES.items():
        if not (own := [record for record in records if SETS[record.data].task == task]):
            continue
        systems = sorted({record.system for record in own}, key=_column_order)
        cells: Cells = {
            data: {s: [r for r in own if (r.data, r.system) == (data, s)] for s in systems}
            for data in SETS
            if any(record.data == data for record in own)
        }
        heads = [PEERS[name].title if name in PEERS else f"`{name}`" for name in systems]
        tables.append(_table([title.format(split), *heads], _score_rows(cells, systems, split)))
        tables.append(_table([_COST_TITLE, *heads], _cost_rows(cells)))
        if timed := [
            name for name in systems if any(r.milliseconds for r in own if r.system == name)
        ]:
            heads = [_PREDICTION_TITLE, *(f"`{name}`" for name in timed)]
            tables.append(_table(heads, _prediction_rows(cells, timed)))
    return "\n\n".join(tables)


def mismatches(records: Sequence[Record]) -> Iterator[str]:
    """Describes the records that should not be averaged or compared."""
    codes, files = defaultdict(set), defaultdict(set)
    for record in records:
        codes[record.system].add(record.code)
        files[record.data, record.seed].add(record.files)
    for system, digests in codes.items():
        if len(digests) > 1:
            yield f"The records of {system} are from {len(digests)} versions of its code."
    for (data, seed), digests in files.items():
        if len(digests) > 1:
            yield f"The records of {data}, seed {seed}, are not all from the same files."


def _column_order(system: str) -> tuple[int, str]:
    return list(PEERS).index(system) if system in PEERS else -1, system


def _score_rows(cells: Cells, systems: list[str], split: str) -> Iterator[list[str]]:
    def scores(data: str, system: str) -> list[float]:
        return [100 * getattr(record, split) for record in cells[data][system]]

    def mean_over(sets: list[str], system: str) -> str:
        if not all(cells[data][system] for data in sets):
            return ""
        return f"{statistics.mean(statistics.mean(scores(data, system)) for data in sets):.1f}"

    seeds = max(len(runs) for row in cells.values() for runs in row.values())
    for data in cells:
        yield [SETS[data].title, *(_spread(scores(data, system), seeds) for system in systems)]
    small = [data for data in cells if SETS[data].is_small]
    if 1 < len(small) < len(cells):
        yield ["Mean of the small sets", *(mean_over(small, system) for system in systems)]
    if len(cells) > 1:
        yield ["Mean", *(mean_over(list(cells), system) for system in systems)]


def _spread(scores: list[float], seeds: int) -> str:
    """Returns the mean and standard deviation, and the number of seeds if some are missing."""
    if not scores:
        return ""
    deviation = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
    count = f" ({len(scores)} of {seeds} seeds)" if len(scores) < seeds else ""
    return f"{statistics.mean(scores):.1f}{deviation}{count}"


def _cost_rows(cells: Cells) -> Iterator[list[str]]:
    for data, row in cells.items():
        yield [SETS[data].title, *map(_cost, row.values())]


def _prediction_rows(cells: Cells, systems: list[str]) -> Iterator[list[str]]:
    def times(runs: list[Record]) -> str:
        measured = [run.milliseconds.values() for run in runs if run.milliseconds]
        return " / ".join(f"{statistics.mean(one):.2f}" for one in zip(*measured, strict=True))

    for data, row in cells.items():
        if any(shown := [times(row[system]) for system in systems]):
            yield [SETS[data].title, *shown]


def _cost(runs: list[Record]) -> str:
    costs = [(run.cpu_seconds, run.peak_megabytes, run.folder_megabytes) for run in runs]
    return " / ".join(map(_mean, zip(*costs, strict=True)))


def _mean(values: Sequence[float | None]) -> str:
    if not (measured := [value for value in values if value is not None]):
        return "-"
    mean = statistics.mean(measured)
    return f"{mean:,.{int(mean < 10)}f}"


def _table(heads: list[str], rows: Iterator[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (heads, *rows))
    return "\n".join([head, "|-" * len(heads) + "|", *body])
