"""Scripts without spaces between words: Chinese, Japanese, Thai and its neighbours.

Their text is first split into characters. If the training data has longer words, a linear model
then decides at each gap whether to join the two sides.
"""

import itertools
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import regex

from mek.text.plain import plain_text

IDEOGRAPHS_AND_KANA = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc"
SCRIPTS = IDEOGRAPHS_AND_KANA + r"\p{Line_Break=Complex_Context}"

Offsets = list[tuple[int, int]]

_LETTER = regex.compile(f"[{SCRIPTS}]")
_NEEDS_NO_SPACE = regex.compile(rf"[{SCRIPTS}\u3000-\u303f\uff01-\uff20]")
_LEAST_SHARE = 0.3  # of the tokens, for data to count as unspaced
_NEARLY_ALL = 0.98
_MOST_GAPS, _MOST_FEATURES = 300_000, 30_000
_WEIGHT_UNIT = 100
_REACH = 3


def join_tokens(
    tokens: Sequence[str], is_spaced: Callable[[str, str], bool] | None = None
) -> tuple[str, list[int], list[int]]:
    """Returns the text, and each token's start and end. By default, scripts decide the spaces."""
    is_spaced = is_spaced or has_space_between
    gaps = ["", *(" " * is_spaced(*pair) for pair in itertools.pairwise(tokens))]
    parts = list(map(str.__add__, gaps, tokens))
    ends = list(itertools.accumulate(map(len, parts)))
    return "".join(parts), [end - len(one) for end, one in zip(ends, tokens, strict=True)], ends


def has_space_between(before: str, after: str) -> bool:
    return not _NEEDS_NO_SPACE.search(before[-1:] + after[:1])


def learn_splitting(
    sentences: Sequence[Sequence[str]], split: Callable[[str], Offsets]
) -> dict[str, Any]:
    """Returns `Tokenizer`'s settings for unspaced data. `split` finds a text's characters."""
    tokens = list(itertools.chain.from_iterable(sentences))
    own = [one for one in tokens if not one.isascii() and _LETTER.search(one)]
    if len(own) <= _LEAST_SHARE * len(tokens):
        return {}
    if not _are_single(own):
        return {"split_unspaced": True, **_fit_gaps(sentences, split)}
    others = [one for one in tokens if one.isalnum() and not _LETTER.search(one)]
    return {"split_unspaced": True, "split_characters": bool(others) and _are_single(others)}


def join_words(text: str, offsets: Offsets, weights: Mapping[str, int]) -> Offsets:
    """Joins the characters that the model of gaps takes for one word."""
    joined = {at for at, names in _gaps(text, offsets) if sum(weights.get(n, 0) for n in names) > 0}
    firsts = [at for at in range(len(offsets) + 1) if at not in joined]
    return [(offsets[first][0], offsets[stop - 1][1]) for first, stop in itertools.pairwise(firsts)]


def _are_single(tokens: Sequence[str]) -> bool:
    single = sum(len(one) == 1 or bool(regex.fullmatch(r"\X", one)) for one in tokens)
    return single >= _NEARLY_ALL * len(tokens)


def _gaps(text: str, offsets: Offsets) -> Iterator[tuple[int, list[str]]]:
    """Yields each place where a word may go on, with the features of what lies around it."""
    units = [*" " * _REACH, *(text[start:end] for start, end in offsets), *" " * _REACH]
    kinds = [unicodedata.name(unit[0], "?")[:3] for unit in units]
    for at, ((_, end), (start, _)) in enumerate(itertools.pairwise(offsets), 1):
        if end == start and _LETTER.search(text, start - 1, start + 1):
            near, of_near = units[at : at + 2 * _REACH], kinds[at + 1 : at + 2 * _REACH - 1]
            runs = (
                f"{first}{size}{''.join(near[first : first + size])}"
                for size in (1, 2, 3)
                for first in range(len(near) - size + 1)
            )
            # Counted twice, the two scripts win over single characters when both explain the data.
            scripts = "".join(of_near[1:3])
            yield at, ["", "".join(of_near), scripts, scripts, *runs]


def _fit_gaps(
    sentences: Sequence[Sequence[str]], split: Callable[[str], Offsets]
) -> dict[str, Any]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.svm import LinearSVC

    def examples() -> Iterator[tuple[list[str], bool]]:
        for text, starts, _ in map(join_tokens, sentences):
            # Raw text is made plain before it is split, so the gaps are learnt on that spelling.
            words = [plain_text(text[a:b]) for a, b in itertools.pairwise([*starts, None])]
            plain, edges = "".join(words), set(itertools.accumulate(map(len, words)))
            offsets = split(plain)
            yield from ((names, offsets[at][0] not in edges) for at, names in _gaps(plain, offsets))

    found = list(itertools.islice(examples(), _MOST_GAPS))
    if len({joins for _, joins in found}) < 2:
        return {}
    counter = CountVectorizer(analyzer=list)
    rows = counter.fit_transform([names for names, _ in found])
    # A sparse model loses nothing when only its largest weights are stored.
    model = LinearSVC("l1", C=0.5, dual=False, tol=0.01, fit_intercept=False, random_state=0)
    # On a few sentences, it never settles between features that are equally good.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = model.fit(rows, [joins for _, joins in found]).coef_[0]
    kept = sorted(
        (-abs(weights)).argsort(kind="stable")[: min(_MOST_FEATURES, (weights != 0).sum())]
    )
    return {
        "gap_features": tuple(counter.get_feature_names_out()[kept].tolist()),
        "gap_weights": tuple((_WEIGHT_UNIT * weights[kept]).round().astype(int).tolist()),
    }
