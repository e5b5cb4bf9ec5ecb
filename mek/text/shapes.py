"""A word's pattern of capitals, digits and marks, in any script."""

import functools
import itertools
import unicodedata

CLASSES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Lm": "o", "Nd": "d", "So": "e"}
LONGEST_RUN = 2
LONGEST_SHAPE = 8


@functools.lru_cache(maxsize=2**14)
def word_shape(word: str) -> str:
    """Gives `Xxx` for `Zoë` and `Москва`, `dd-dd` for `1996-97`, and `oo` for `東京`."""
    kinds = ((unicodedata.category(character), character) for character in word)
    classes = (CLASSES.get(kind, character) for kind, character in kinds if kind[0] != "M")
    runs = (itertools.islice(run, LONGEST_RUN) for _, run in itertools.groupby(classes))
    return "".join(itertools.islice(itertools.chain.from_iterable(runs), LONGEST_SHAPE))
