"""Draws the learning curves of the guide, from the quick records of `few_labels`.

python -m experiments.benchmarks.few_labels_curves docs/few-labels.png
"""

import json
import sys

import pandas as pd
from matplotlib.figure import Figure

from experiments.benchmarks.common import RESULTS

_LINES = {
    "terms_raw": ("List and raw text", "#000000", "D"),
    "terms": ("--lexicon", "#009e73", "^"),
    "raw": ("--unlabelled", "#0072b2", "o"),
    "copies": ("--teacher=auto", "#cc79a7", "v"),
    "plain": ("No flags", "#d55e00", "s"),
}


def draw(out: str) -> None:
    paths = (RESULTS / "few_labels" / "quick").glob("*.json")
    records = pd.DataFrame(json.loads(path.read_bytes()) for path in paths)
    records["sentences"] = records.data.str.rpartition(", ")[2].str.replace(",", "").astype(int)
    scores = 100 * records.pivot_table("test", "sentences", "way")
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for way, (label, colour, marker) in _LINES.items():
        axes.plot(scores[way], label=label, color=colour, marker=marker)
    axes.set(xscale="log", xlabel="Labelled sentences of NCBI disease", ylabel="Test F1")
    axes.set_xticks(scores.index, map(str, scores.index))
    axes.minorticks_off()
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(out, dpi=100)
    print(scores.round(1).to_string())


if __name__ == "__main__":
    draw(sys.argv[1])
