"""Usage: python -m experiments.benchmarks.defaults [flags]

Trains mek with no flags, and its peers, on the same training files. Then scores each on dev and
test data, and prints Markdown tables of all the systems that have records. A run is made again only
if its code or files have changed, so a stopped benchmark resumes.
"""

import dataclasses
import sys
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

from absl import flags as absl_flags

from experiments.benchmarks.common import RESULTS
from experiments.benchmarks.defaults import plot, tables
from experiments.benchmarks.defaults.records import read_records
from experiments.benchmarks.defaults.runs import Runner
from experiments.benchmarks.defaults.sets import SETS
from experiments.benchmarks.defaults.systems import PEERS, Mek, System
from experiments.launcher import define_data_dir
from experiments.sweeps.identity import ROOT
from experiments.sweeps.records import check_writable
from mek.cli.console import ConsoleReporter, show_error
from mek.cli.running import exit_status, run_command
from mek.errors import MekError, MekWarning

_SYSTEMS = ["mek", *PEERS]
_FOLDERS = {
    "environments": (ROOT, "Holds the peers' environments, such as .venv-spacy."),
    "results": (RESULTS / "defaults", "Holds the records."),
    "work": (ROOT / "runs" / "defaults", "Holds the sets' files, and converted tables."),
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_list("sets", ",".join(SETS), "The data sets.", flag_values=flags)
    absl_flags.DEFINE_enum("task", None, Mek.tasks, "Only this task's sets.", flag_values=flags)
    absl_flags.DEFINE_list(
        "systems", ",".join(_SYSTEMS), "The systems to run; may be empty.", flag_values=flags
    )
    absl_flags.DEFINE_multi_string(
        "checkout", [], "Also run the mek of this clone, with its kernels built.", flag_values=flags
    )
    absl_flags.DEFINE_multi_string(
        "mek_flags", [], "Also run this mek with these flags, as one string.", flag_values=flags
    )
    absl_flags.DEFINE_list("seeds", "1,2,3", "The seeds.", flag_values=flags)
    absl_flags.DEFINE_boolean(
        "timed", True, "Record times. Turn it off on a busy machine.", flag_values=flags
    )
    absl_flags.DEFINE_enum(
        "show", "test", ["dev", "test"], "The scores to show. Tune on dev.", flag_values=flags
    )
    absl_flags.DEFINE_string("plot", None, "Also draw the scores to this file.", flag_values=flags)
    define_data_dir(flags)
    for name, (default, description) in _FOLDERS.items():
        absl_flags.DEFINE_string(name, str(default), description, flag_values=flags)


def benchmark(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if arguments:
        raise MekError(f"the benchmark takes only flags. Received: {arguments[0]!r}.")
    _check_names("sets", flags.sets, SETS)
    sets = [name for name in flags.sets if flags.task in (None, SETS[name].task)]
    if not sets:
        raise MekError("--sets and --task leave no data set. Leave one of them out.")
    if not all(seed.isdecimal() for seed in flags.seeds):
        raise MekError(f"--seeds takes whole numbers. Received: {','.join(flags.seeds)!r}.")
    systems, seeds = _systems(flags), list(map(int, flags.seeds))
    runner = Runner(_path(flags.data_dir), _path(flags.work), _path(flags.results), flags.timed)
    check_writable(runner.results)

    reporter, failed = ConsoleReporter(), 0
    for run, outcome in runner.run(sets, systems, seeds):
        if isinstance(outcome, Exception):
            failed += 1
            show_error(f"{run}: {outcome}")
        else:
            score = f"{flags.show} {100 * getattr(outcome, flags.show):.1f}"
            cost = f", {outcome.cpu_seconds:.0f} CPU s" if flags.timed else ""
            reporter.note(f"{run}: {score}{cost}")

    records = [
        one for one in read_records(runner.results) if one.data in sets and one.seed in seeds
    ]
    for mismatch in tables.mismatches(records):
        warnings.warn(f"{mismatch} Run them again.", MekWarning, stacklevel=1)
    print(tables.markdown(records, flags.show))
    if flags.plot:
        plot.draw(records, _path(flags.plot))
    if failed:
        raise MekError(f"{failed} of the runs failed. The same command tries them again.")


def _systems(flags: absl_flags.FlagValues) -> list[System]:
    _check_names("systems", flags.systems, _SYSTEMS)
    systems: list[System] = [
        *([Mek()] if "mek" in flags.systems else []),
        *(Mek(flags=given) for given in flags.mek_flags),
        *(Mek(_path(folder)) for folder in flags.checkout),
        *(
            dataclasses.replace(peer, environments=_path(flags.environments))
            for name, peer in PEERS.items()
            if name in flags.systems
        ),
    ]
    return list({system.name: system for system in systems}.values())


def _check_names(flag: str, given: Sequence[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise MekError(f"--{flag} takes any of: {', '.join(known)}. Received: {name!r}.")


def _path(given: str) -> Path:
    return Path(given).expanduser().resolve()


def main(argv: Sequence[str]) -> int:
    command = "python -m experiments.benchmarks.defaults"
    return exit_status(lambda: run_command(command, __doc__, define_flags, benchmark, argv))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
