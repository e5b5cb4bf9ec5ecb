"""Draws mek's test score with no flags beside its peers', on each set."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from experiments.benchmarks.defaults.records import Record
from experiments.benchmarks.defaults.sets import SETS
from experiments.benchmarks.defaults.systems import PEERS

_PANELS = {"classifier": "Classifiers: test accuracy", "tagger": "Taggers: test F1"}
_OURS = {"label": "mek", "marker": "o", "color": "#0072b2", "s": 55, "zorder": 3}
_MARKERS = "sx^vD+*"
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "0.35")


def draw(records: Sequence[Record], path: Path) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        scores[record.system][record.data].append(100 * record.test)
    figure = Figure((10, 4.2), layout="constrained")
    for axes, (task, title) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        sets = [name for name in SETS if SETS[name].task == task]
        peers = [name for name in PEERS if task in PEERS[name].tasks and name in scores]
        styles = {"mek": _OURS} | {
            name: {"label": PEERS[name].title, "marker": _MARKERS[at], "color": _COLOURS[at % 4]}
            for at, name in enumerate(peers)
        }
        for system, style in styles.items():
            rows = [at for at, name in enumerate(sets) if scores[system][name]]
            axes.scatter([statistics.mean(scores[system][sets[at]]) for at in rows], rows, **style)
        axes.set_yticks(range(len(sets)), [SETS[name].title for name in sets])
        axes.set(title=title, ylim=(len(sets) - 0.5, -0.5), axisbelow=True)
        axes.grid(axis="y", color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.4, -0.08), ncols=2, frameon=False)
    figure.savefig(path, dpi=100)
