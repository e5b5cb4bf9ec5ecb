"""A linear classifier over n-grams and mean vectors."""

from typing import NamedTuple

import numpy as np

from mek.runtime.manifest import Positive
from mek.runtime.ops.base import Arrays, Graph, Operation, Step
from mek.runtime.ops.id_lists import IdLists
from mek.vectors.pooling import sum_rows

NGRAM_IDS = "ngrams"  # an ONNX input: `(n, 2)`, a text's index and an n-gram's id

TINY = np.float32(1e-6)


class Bags(NamedTuple):
    """Some texts as a linear classifier reads them, one a row.

    Attributes:
        ngrams: The ids of the text's known n-grams, in order.
        weights: What each counts for: `1 / sqrt(n)`, if the text has `n` distinct n-grams. Unknown
            ones count in `n`, so an unfamiliar text scores low.
        means: The text's mean vector in each table and then in each encoder, side by side.
    """

    ngrams: IdLists
    weights: np.ndarray
    means: np.ndarray

    def take(self, rows: np.ndarray) -> "Bags":
        return Bags(self.ngrams.take(rows), self.weights[rows], self.means[rows])


class Linear(Operation, tag="linear"):
    """Scores a bag. Each source's mean vector, of its width in `widths`, is first standardised."""

    widths: list[Positive]

    takes, gives = ("bags",), "texts"
    shapes = {
        "ngram_kernel": "ngrams units",
        "centre": "means",
        "kernel": "means units",
        "bias": "units",
    }
    width = "units"

    def sizes(self) -> dict[str, int]:
        return {"means": sum(self.widths)}

    def standardise(self, means: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Centres each source's mean, and gives it unit length. One that is all zeros stays so."""
        members = self.members()
        centred = means - centre
        lengths = np.maximum(np.sqrt(np.square(centred) @ members), TINY)
        return centred * ((np.sign(np.abs(means) @ members) / lengths) @ members.T)

    def step(self, arrays: Arrays) -> Step:
        def score(bags: Bags, _: np.ndarray) -> np.ndarray:
            of_means = self.standardise(bags.means, arrays["centre"]) @ arrays["kernel"]
            of_ngrams = sum_rows(arrays["ngram_kernel"], *bags.ngrams) * bags.weights[:, None]
            return of_ngrams + of_means + arrays["bias"]

        return score

    def onnx_nodes(self, node: Graph, arrays: Arrays, value: str) -> str:
        """`value` is the `(batch, width)` means."""
        members, centred = self.members(), node("Sub", value, arrays["centre"])
        lengths = node("Sqrt", node("MatMul", node("Mul", centred, centred), members))
        is_present = node("Sign", node("MatMul", node("Abs", value), members))
        scales = node("MatMul", node("Div", is_present, node("Max", lengths, TINY)), members.T)
        of_means = node("MatMul", node("Mul", centred, scales), arrays["kernel"])

        texts, ids = (node("Gather", NGRAM_IDS, column, axis=1) for column in ([0], 1))
        rows, zeros = node("Gather", arrays["ngram_kernel"], ids), node("Sub", of_means, of_means)
        places = node("Expand", texts, node("Shape", rows))
        ones = node("Expand", np.float32(1), node("Shape", rows))
        sums, counts = (
            node("ScatterElements", zeros, places, values, reduction="add")
            for values in (rows, ones)
        )
        of_ngrams = node("Div", sums, node("Sqrt", node("Max", counts, np.float32(1))))
        return node("Add", node("Add", of_ngrams, of_means), arrays["bias"])

    def members(self) -> np.ndarray:
        """Returns `(columns, sources)`: 1 where a column is that source's."""
        return np.repeat(np.eye(len(self.widths), dtype=np.float32), self.widths, axis=0)
