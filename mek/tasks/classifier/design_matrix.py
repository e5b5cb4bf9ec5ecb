"""The matrix that the linear classifier is fitted to, and the way back to its stored weights."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from mek.encoders import Encoder
from mek.reporting import Reporter
from mek.runtime.batching import runs_of_texts
from mek.runtime.features import Features
from mek.runtime.ops.base import BAG, LOGITS, Arrays
from mek.runtime.ops.linear import Bags, Linear
from mek.tasks.linear_part import bag_maker
from mek.text.ngrams import CHARACTERS, is_word_pair, text_ngrams
from mek.text.vocabulary import Vocabulary

# The mean square length of a row's part from each kind of source.
_SHARES = {"words": 0.4, "characters": 0.3, "tables": 0.3, "encoders": 1.0}

# These bound time and memory.
_MOST_NGRAM_WEIGHTS, _NGRAM_RANGE = 2_000_000, (20_000, 200_000)
_MOST_TOKENS_COUNTED = 3_000_000
_MOST_VALUES = 60_000_000
_TOKENS_AT_ONCE, _TOKENS_PER_ROW = 400_000, 50
_MOST_ROWS_ROTATED = 2500
_MOST_DIRECTIONS = 256


class DesignMatrix:
    """Has a row for each text, or for as many of the first as fit in memory.

    The first texts also choose the n-grams and the scales, so give them in a random order.

    Args:
        encoders: Each with the number of its top layers to average.
        blank_rows: How many rows of zeros to add at the end.

    Attributes:
        rows: A NumPy array or a SciPy CSR array.
    """

    def __init__(
        self,
        texts: Sequence[Sequence[str]],
        features: Features,
        encoders: Sequence[tuple[Encoder, int]],
        classes: int,
        blank_rows: int,
        reporter: Reporter,
    ) -> None:
        ngrams, self._ngram_scales = _choose_ngrams(texts, classes)
        self.make_bags = bag_maker(ngrams, features, encoders)
        widths = [*features.widths, *(encoder.dim for encoder, _ in encoders)]
        self.operation = Linear(name=LOGITS, inputs=[BAG], widths=widths)
        is_small = len(texts) <= _MOST_ROWS_ROTATED

        parts: list[sparse.csr_array] = []
        with reporter.task("Reading the texts", len(texts)) as advance:
            sizes = [len(text) + _TOKENS_PER_ROW for text in texts]
            for run in runs_of_texts(sizes, _TOKENS_AT_ONCE):
                bags = self.make_bags(texts[run])
                if not parts:
                    self._fit_scales(bags, len(encoders), narrows=not is_small)
                parts.append(self._scaled(bags))
                advance(len(bags.means))
                if sum(part.nnz for part in parts) > _MOST_VALUES:
                    break
        blanks = sparse.csr_array((blank_rows, parts[0].shape[1]), dtype=np.float32)
        self.rows = self._sparse = sparse.vstack([*parts, blanks], format="csr")
        if is_small and classes > 2:
            self.rows = _rotated(self._sparse, len(ngrams))

    def arrays(self, kernel: np.ndarray, bias: np.ndarray) -> Arrays:
        """Returns the operation's arrays that score a text as `row @ kernel + bias` does."""
        if self.rows is not self._sparse:
            kernel = self._sparse.T @ linalg.solve_triangular(self.rows.T, kernel)
        of_ngrams, of_means = np.split(kernel, [len(self._ngram_scales)])
        arrays = {
            "ngram_kernel": self._ngram_scales[:, None] * of_ngrams,
            "centre": self._centre,
            "kernel": self._projection @ of_means,
            "bias": bias,
        }
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}

    def _fit_scales(self, bags: Bags, encoders: int, narrows: bool) -> None:
        squares = self._ngram_matrix(bags).power(2).mean(axis=0) * np.square(self._ngram_scales)
        of_characters = np.array([one.startswith(CHARACTERS) for one in self.make_bags.ngrams])
        for kind, own in (("words", ~of_characters), ("characters", of_characters)):
            self._ngram_scales[own] *= np.sqrt(_SHARES[kind] / (squares[own].sum() or 1))
        self._centre = bags.means.mean(axis=0)
        tables = len(self.operation.widths) - encoders
        counts = ((_SHARES["tables"], tables), (_SHARES["encoders"], encoders))
        shares = [share / count for share, count in counts for _ in range(count)]
        scales = np.repeat(np.sqrt(shares, dtype=np.float32), self.operation.widths)
        self._projection = sparse.diags_array(scales)
        if narrows:  # to the principal components
            means = self.operation.standardise(bags.means, self._centre) * scales
            directions = linalg.eigh(means.T @ means)[1][:, -_MOST_DIRECTIONS:]
            self._projection = scales[:, None] * directions

    def _scaled(self, bags: Bags) -> sparse.csr_array:
        means = self.operation.standardise(bags.means, self._centre) @ self._projection
        ngrams = self._ngram_matrix(bags) @ sparse.diags_array(self._ngram_scales)
        return sparse.hstack([ngrams.tocsr(), sparse.csr_array(means)], format="csr")

    def _ngram_matrix(self, bags: Bags) -> sparse.csr_array:
        values, edges = np.repeat(bags.weights, bags.ngrams.counts), bags.ngrams.edges
        shape = len(bags.means), len(self._ngram_scales)
        return sparse.csr_array((values, bags.ngrams.ids, edges.astype(np.int32)), shape)


def _choose_ngrams(texts: Sequence[Sequence[str]], classes: int) -> tuple[Vocabulary, np.ndarray]:
    """Returns the n-grams that most texts have, commonest first, and each id's IDF."""
    counted = texts[next(runs_of_texts(list(map(len, texts)), _MOST_TOKENS_COUNTED))]
    counts = Counter(itertools.chain.from_iterable(map(text_ngrams, counted)))
    most = np.clip(_MOST_NGRAM_WEIGHTS // classes, *_NGRAM_RANGE)
    # The pairs that only one text has would spell that text out in the model's folder.
    kept = (one for one in counts if counts[one] > 1 or not is_word_pair(one))
    # Ties go by spelling, since the order of a set varies between processes.
    ngrams = sorted(sorted(kept), key=counts.__getitem__, reverse=True)[:most]
    idf = 1 + np.log((1 + len(counted)) / (1 + np.array([counts[one] for one in ngrams])))
    return Vocabulary(ngrams), np.pad(idf, (Vocabulary.RESERVED, 0)).astype(np.float32)


def _rotated(rows: sparse.csr_array, first_dense: int) -> np.ndarray:
    """Returns a square matrix whose rows have the same inner products.

    An L2 penalty then gives the same model, which with few texts has far fewer weights to fit.
    """
    rows = rows.astype(np.float64)
    ngrams, means = rows[:, :first_dense], rows[:, first_dense:].toarray()
    products = (ngrams @ ngrams.T).toarray() + means @ means.T
    products[np.diag_indices_from(products)] += 1e-3  # copies of a text would make it singular
    return linalg.cholesky(products, lower=True).astype(np.float32)
