"""Finds a list's terms among tokens, however the terms were spaced or capitalised."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import regex

from mek.text.plain import plain_word

_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # scripts without spaces between words
_PIECE = regex.compile(rf"[\w--[{_ALONE}]]+|\S", regex.V1)
_OR = "|"
_END = "\n"  # of a text; no key has it


class Match(NamedTuple):
    """Tokens `start` up to `end` spell a term."""

    start: int
    end: int
    type: str  # empty if the list gives none; as `LOC|PER` if it gives several
    key: str

    @property
    def is_ambiguous(self) -> bool:
        return _OR in self.type


def term_key(text: str) -> str:
    """Ends each word or mark with a space, so that a term's key is its tokens' keys end to end.

    >>> term_key("Non-Hodgkin  lymphoma")
    'non - hodgkin lymphoma '
    """
    if text.isascii() and text.isalnum():
        return f"{text.lower()} "
    text = text.encode(errors="replace").decode()  # the trie takes no lone surrogate
    return " ".join(_PIECE.findall(plain_word(text).casefold())) + " "


class Lexicon:
    """Holds terms in a trie. Threads may share it.

    Attributes:
        types: Each `Match.type` that it can give.
    """

    def __init__(self, keys_by_type: Mapping[str, Sequence[str]]) -> None:
        import marisa_trie

        self._trie = marisa_trie.Trie(itertools.chain(*keys_by_type.values()))
        self._longest = max(map(_count_pieces, keys_by_type.values()), default=0)
        self.types = sorted(keys_by_type, key=lambda name: (-len(keys_by_type[name]), name))
        # The commonest type needs no entries, which spares most lists any.
        self._type_of_id = {
            self._trie[key]: name for name in self.types[1:] for key in keys_by_type[name]
        }

    @classmethod
    def of_terms(cls, terms: Iterable[Sequence[Any]]) -> Self:
        """Takes each term with its type, which may be empty."""
        types: dict[str, str] = {}
        for term, name, *_ in terms:
            if (known := types.setdefault(key := term_key(term), name)) != name:
                types[key] = _OR.join(sorted({*known.split(_OR), name} - {""}))
        keys_by_type = defaultdict(list)
        for key, name in types.items():
            keys_by_type[name].append(key)
        return cls(keys_by_type)

    def __len__(self) -> int:
        return len(self._trie)

    def __contains__(self, key: str) -> bool:
        return key in self._trie

    def keys_by_type(self) -> dict[str, list[str]]:
        """Returns the argument that makes this lexicon."""
        found: dict[str, list[str]] = {name: [] for name in self.types}
        for key, id_ in sorted(self._trie.items()):
            found[self._type_of_id.get(id_, self.types[0])].append(key)
        return found

    def find(self, texts: Sequence[Sequence[str]]) -> list[list[Match]]:
        """Returns each text's matches. Of those that overlap, the first wins, then the longest."""
        words = list(itertools.chain.from_iterable((*text, None) for text in texts))
        firsts = [0, *itertools.accumulate(len(text) + 1 for text in texts)]
        matches: list[list[Match]] = [[] for _ in texts]
        end = 0
        for start, stop, term in self._longest_terms(words):
            if start >= end:
                end, at = stop, bisect.bisect(firsts, start) - 1
                name = self._type_of_id.get(self._trie[term], self.types[0])
                matches[at].append(Match(start - firsts[at], stop - firsts[at], name, term))
        return matches

    def _longest_terms(self, words: list[str | None]) -> Iterator[tuple[int, int, str]]:
        """Yields the longest term that starts at each token, if any does. None ends a text."""
        key_of = {word: _END if word is None else term_key(word) for word in set(words)}
        openers = {word for word, key in key_of.items() if next(self._trie.iterkeys(key), None)}
        keys = list(map(key_of.__getitem__, words))
        joined, edges = "".join(keys), [0, *itertools.accumulate(map(len, keys))]
        # In a large list nearly every word opens some term, so this runs no Python for each.
        opens = list(map(openers.__contains__, words))
        limits = itertools.chain(edges[self._longest :], itertools.repeat(None))
        ahead = map(slice, itertools.compress(edges, opens), itertools.compress(limits, opens))
        found = list(map(self._trie.prefixes, map(joined.__getitem__, ahead)))
        starts = itertools.compress(itertools.compress(itertools.count(), opens), found)
        for start, terms in zip(starts, filter(None, found), strict=True):
            for term in reversed(terms):
                stop = bisect.bisect_left(edges, edges[start] + len(term), start)
                # A term may also end within a token, as `breast` does in `breast-fed`.
                if edges[stop] == edges[start] + len(term):
                    yield start, stop, term
                    break


def _count_pieces(keys: Sequence[str]) -> int:
    return max(map(str.count, keys, itertools.repeat(" ")), default=0)
