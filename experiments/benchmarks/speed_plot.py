"""The plots of accuracy against speed."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

DOCS = Path(__file__).parents[2] / "docs"

_OURS, _PEERS = "#0072b2", "0.35"
_TITLES = {
    "spaCy": "spaCy en_core_web_lg\n(not trained on CoNLL)",
    "Flair": "Flair biLSTM-CRF\n(untrained: speed only)",
    "BERT": "bert-base-NER",
}


def draw(results: dict[str, Any]) -> None:
    without_c = results["tokens"] / results["median_seconds"]["numpy"]
    points = results["systems"] | {
        "mek, NumPy only": {"tokens_a_second": without_c, "f1": results["systems"]["mek"]["f1"]}
    }
    plot(points, DOCS / "speed.png", peers=_TITLES)


def plot(points: dict[str, Any], path: Path, peers: Collection[str] = ()) -> None:
    """A point with no F1 is a line."""
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    lowest = min(point["f1"] for point in points.values() if point["f1"])
    for name, point in points.items():
        speed, colour = point["tokens_a_second"], _PEERS if name in peers else _OURS
        label: dict[str, Any] = {
            "text": _TITLES.get(name, name),
            "textcoords": "offset points",
            "color": colour,
        }
        if point["f1"] is None:
            axes.axvline(speed, color=colour, linestyle=":")
            axes.annotate(**label, xy=(speed, lowest), xytext=(6, 0))
            continue
        axes.plot(speed, point["f1"], "o", color=colour, fillstyle="none" if "," in name else None)
        side = {"ha": "right", "xytext": (-8, -4)} if name == "spaCy" else {"ha": "center"}
        axes.annotate(**label, xy=(speed, point["f1"]), **{"xytext": (0, 9)} | side)
    axes.set(xscale="log", xlabel="Tokens a second, on two CPU cores", ylabel="CoNLL-2003 test F1")
    axes.margins(0.1, 0.15)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
