"""Usage: python -m experiments.sweep --tables=1,4,5 [--stand_ins] [flags]
       python -m experiments.sweep --data=A,B --embeddings=X --embeddings=X,Y [flags]

Trains data sets x embeddings x seeds, and keeps a record of each run, but not its model. A run
that has a record is not made again, so a sweep resumes where it stopped. Any setting of
`mek train` applies to every run.
"""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from absl import flags as absl_flags

from experiments.catalog import DATA_SETS
from experiments.launcher import define_data_dir
from experiments.sweeps import records, workers
from experiments.sweeps.embeddings import check_order, resolve
from experiments.sweeps.identity import current_commit, identify
from experiments.sweeps.plans import TABLES, Cell, Run, plan, table_cells
from mek.cli.console import ConsoleReporter, show_error
from mek.cli.flags import define_settings, given_settings
from mek.cli.running import exit_status, run_command
from mek.errors import MekError, MekWarning
from mek.tasks.settings import Settings
from mek.training.choices import RECIPES, check_choices
from mek.training.fit.epochs import describe_score


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_list("tables", None, "The paper's tables to run: 1, 4, 5.", flag_values=flags)
    absl_flags.DEFINE_boolean(
        "stand_ins", False, "Run them on the vectors in MEK_TEST_VECTORS.", flag_values=flags
    )
    absl_flags.DEFINE_list(
        "data", None, f"Only these data sets, of: {', '.join(DATA_SETS)}.", flag_values=flags
    )
    absl_flags.DEFINE_multi_string(
        "embeddings",
        None,
        "One run's tables, with commas between; repeat the flag for more runs. "
        "random:, complement: or matched: before a table ablates it.",
        flag_values=flags,
    )
    absl_flags.DEFINE_enum("recipe", "paper", list(RECIPES), "The recipe.", flag_values=flags)
    absl_flags.DEFINE_integer("seeds", 10, "Run seeds 1 to this.", lower_bound=1, flag_values=flags)
    absl_flags.DEFINE_boolean(
        "dev_only", False, "Never read the test data: for tuning.", flag_values=flags
    )
    define_data_dir(flags)
    absl_flags.DEFINE_string(
        "results", str(records.RESULTS), "Holds the records.", flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "cores",
        None,
        "Cores for each run; as many runs go at once as fit. Default: all, or 1 on Ray.",
        lower_bound=1,
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "ray_address", None, "A Ray cluster to run on, such as auto.", flag_values=flags
    )
    absl_flags.DEFINE_float(
        "gpus", 0, "GPUs for each run on Ray.", lower_bound=0, flag_values=flags
    )
    absl_flags.DEFINE_boolean(
        "dry_run", False, "Fetch the inputs, and list the runs still to make.", flag_values=flags
    )
    define_settings(Settings, flags)
    delattr(flags, "seed")


def sweep(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if arguments:
        raise MekError(f"a sweep takes only flags. Received: {arguments[0]!r}.")
    reporter, commit = ConsoleReporter(), current_commit()
    data_dir, results = (
        Path(path).expanduser().resolve() for path in (flags.data_dir, flags.results)
    )
    planned = _plan(flags)
    waiting, unavailable = _not_recorded(planned, data_dir, results, reporter)
    reporter.note(f"{len(waiting)} of {len(planned)} runs to make.")
    if flags.dry_run:
        print(*waiting, sep="\n", end="\n" * bool(waiting))
        waiting = []
    elif waiting:
        records.check_writable(results)

    if flags.ray_address and waiting:
        outcomes = workers.run_on_ray(waiting, data_dir, flags.cores, flags.gpus, flags.ray_address)
    else:
        outcomes = workers.run_here(waiting, data_dir, flags.cores)
    failed = 0
    for run, outcome in outcomes:
        if isinstance(outcome, Exception):
            failed += 1
            show_error(f"{run}: {outcome}")
            continue
        for message in outcome.pop("warnings", ()):
            warnings.warn(message, MekWarning, stacklevel=1)
        records.write_record({**outcome, "commit": commit}, results)
        split = "dev" if run.dev_only else "test"
        score = describe_score(outcome["scores"][split], outcome["metric"])
        print(f"{run}: {split} {score}, {outcome['seconds']:.0f} s", flush=True)
    counts = {"failed": failed, "lack their data or vectors": unavailable}
    if problems := [f"{n} of {len(planned)} runs {what}" for what, n in counts.items() if n]:
        raise MekError(f"{', and '.join(problems)}. The same command tries them again.")


def _plan(flags: absl_flags.FlagValues) -> list[Run]:
    _check_names("data", flags.data or [], list(DATA_SETS))
    _check_names("tables", flags.tables or [], TABLES)
    if bool(flags.tables) == bool(flags.embeddings) or not (flags.tables or flags.data):
        raise MekError("give either --tables, or --data and --embeddings.")
    if flags.stand_ins and not flags.tables:
        raise MekError("--stand_ins is for --tables. With --embeddings, name the files.")
    if flags.gpus and not flags.ray_address:
        raise MekError("--gpus is for --ray_address. Here, a run takes the first GPU that it sees.")
    cells: list[Cell] = [
        cell
        for table in flags.tables or ()
        for cell in table_cells(table, flags.stand_ins, flags.recipe)
    ]
    for listed in flags.embeddings or ():
        names = tuple(map(resolve, listed.split(",")))
        check_order(names)
        cells += [(data, names) for data in flags.data]
    cells = [cell for cell in cells if not flags.data or cell[0] in flags.data]
    if not cells:
        raise MekError("those tables have none of those data sets. Leave --data out.")
    overrides = given_settings(Settings, flags)
    for data, _ in cells:
        check_choices(flags.recipe, DATA_SETS[data].task, overrides)
    return plan(cells, flags.recipe, flags.seeds, overrides, flags.dev_only)


def _check_names(flag: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise MekError(f"--{flag} takes any of: {', '.join(known)}. Received: {name!r}.")


def _not_recorded(
    runs: list[Run], data_dir: Path, results: Path, reporter: ConsoleReporter
) -> tuple[list[Run], int]:
    """Returns the runs to make, and how many others lack their data or vectors."""
    seen = {record["key"] for record in records.read_records(results)}
    waiting, unavailable = [], 0
    broken_cells: set[Cell] = set()
    shown: set[str] = set()
    for run in runs:
        cell = (run.data, tuple(run.embeddings))
        try:
            if (
                cell not in broken_cells
                and (key := identify(run, data_dir, reporter)["key"]) not in seen
            ):
                seen.add(key)
                waiting.append(run)
        except (MekError, OSError) as error:
            broken_cells.add(cell)
            if str(error) not in shown:
                shown.add(str(error))
                show_error(f"skipping {run.data}: {error}")
        unavailable += cell in broken_cells
    return waiting, unavailable


def main(argv: Sequence[str]) -> int:
    command = "python -m experiments.sweep"
    return exit_status(lambda: run_command(command, __doc__, define_flags, sweep, argv))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
