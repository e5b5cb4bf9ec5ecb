"""Under which spelling a table is asked for a word."""

import itertools
import unicodedata
from collections.abc import Callable, Sequence

from mek.vectors.table import Table

CASES = ("auto", "exact", "lower", "web")

_WEB_PREFIXES = {"http": "URL", "@": "@@@@", "#": "####"}
_WEB_WORDS = {'"': ",", "<3": "&lt;3"} | dict.fromkeys(
    (":)", ":(((", ":D", "=)", ":-)", "=(", "(=", "=[["), ";)"
)
_PLAIN_PUNCTUATION = str.maketrans("‘’“”", "''\"\"")


def table_keys(table: Table, words: Sequence[str], case: str) -> list[str]:
    """Returns the spelling under which each word is looked up. The table may still lack it."""
    if case == "auto":
        return _first_known_spellings(table, words)
    return list(map(_RESPELLINGS[case], words))


def _first_known_spellings(table: Table, words: Sequence[str]) -> list[str]:
    keys = list(words)
    tried = {at: words[at] for at in (~table.contains(keys)).nonzero()[0].tolist()}
    for respell in _FALLBACKS:
        new = {at: key for at, last in tried.items() if (key := respell(words[at])) != last}
        tried |= new
        for at in itertools.compress(new, table.contains(list(new.values())) if new else ()):
            keys[at] = tried.pop(at)
    return keys


def _plain(word: str) -> str:
    """Composes accents and straightens quotes, as most tables have them."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", word).translate(_PLAIN_PUNCTUATION)


def _web(word: str) -> str:
    """Spells a word as the text behind the w2v-30M vectors did."""
    for prefix, placeholder in _WEB_PREFIXES.items():
        if word.startswith(prefix):
            return placeholder
    return _WEB_WORDS.get(word, word)


_FALLBACKS: list[Callable[[str], str]] = [_plain, lambda word: _plain(word).lower(), str.capitalize]
_RESPELLINGS: dict[str, Callable[[str], str]] = {"exact": str, "lower": str.lower, "web": _web}
