"""Converts between a tagger's IOBES tag ids and the tags of the user's scheme."""

import functools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from mek.runtime.chain import Posterior
from mek.text import schemes

_USER_PREFIXES = {
    "bio": {"S": "B", "E": "I"},
    "iob1": dict.fromkeys("BES", "I"),
    "bilou": {"S": "U", "E": "L"},
    "bmes": {"I": "M"},
}


class TagSet:
    """Span tags are learnt as IOBES, which marks both ends of a span; plain tags as they are.

    Attributes:
        labels: The entity types, or the plain tags.
        scheme: The user's scheme, in which results are given.
        names: The tag at each of the model's ids.
        continues: Whether each of those carries on a span from the token before.
    """

    def __init__(self, labels: Iterable[str], scheme: str) -> None:
        self.labels = sorted(set(labels))
        self.scheme = scheme
        self.learnt_scheme = "plain" if scheme == "plain" else "iobes"
        self.names = schemes.tag_inventory(self.labels, self.learnt_scheme)
        self._ids = {name: index for index, name in enumerate(self.names)}

        self._opens, self._closes, self.continues = (
            np.array([scheme != "plain" and name[0] in roles for name in self.names])
            for roles in ("BS", "ES", "IE")
        )
        self._labels = np.array([name[2:] for name in self.names], object)
        self._user_tags = np.array([self._user_tag(name) for name in self.names], object)
        # Row `t` lists the tags that the user knows by the same name as `t`, and then others.
        alike = self._user_tags[:, None] == self._user_tags
        self._alike = np.argsort(~alike, axis=1, kind="stable")[:, : alike.sum(axis=1).max()]
        self._is_alike = np.take_along_axis(alike, self._alike, axis=1)
        # Whether a span of the same type may open straight after one closes, for IOB1's B.
        self._touches = alike & self._closes[:, None] & self._opens
        self._closers, self._openers = (
            np.argsort(~(alike & role), axis=1, kind="stable")[:, :2]
            for role in (self._closes, self._opens)
        )

    def encode(self, tags: Sequence[str], unknown: Collection[int] = ()) -> list[int]:
        """Returns the model's ids for tags in the user's scheme, and -1 where they are unknown."""
        learnt = schemes.convert_tags(tags, self.scheme, self.learnt_scheme)
        return [-1 if at in unknown else self._ids[tag] for at, tag in enumerate(learnt)]

    def allowed(
        self, tags: Sequence[str], unknown: Collection[int], has_exact_ends: bool = False
    ) -> np.ndarray:
        """Returns `(time, tags)`: which of the model's tags fit a partly labelled sentence.

        Next to an unknown token, BIO does not say whether a span ends, nor IOB1 whether it starts.
        """
        allowed = np.eye(len(self.names), dtype=bool)[self.encode(tags, unknown)]
        for at, tag in enumerate(() if self.scheme == "plain" or has_exact_ends else tags):
            if tag == schemes.OUTSIDE:
                continue
            own, prefix = allowed[at].argmax(), tag[0]
            allowed[at] = [name != schemes.OUTSIDE and name[1:] == tag[1:] for name in self.names]
            if at - 1 not in unknown:
                allowed[at] &= self._opens == self._opens[own]
            elif self.scheme != "iob1" or prefix == "B":
                allowed[at] &= self._opens == (prefix in "BSU")
            if at + 1 not in unknown:
                allowed[at] &= self._closes == self._closes[own]
            elif self.scheme in schemes.WITH_ENDS:
                allowed[at] &= self._closes == (prefix in "ESLU")
        allowed[list(unknown)] = True
        return allowed

    def user_tags(
        self, path: Sequence[int] | np.ndarray, edges: np.ndarray | None = None
    ) -> list[str]:
        """Returns an allowed path's tags in the user's scheme. With `edges`, of several texts."""
        path = np.asarray(path, np.intp)
        tags = self._user_tags[path]
        if self.scheme == "iob1":
            for at in self._touching(path, edges).tolist():
                tags[at] = f"B{tags[at][1:]}"
        return tags.tolist()

    def grouping(self) -> tuple[list[str], np.ndarray]:
        """Returns the user's tags, and which of them each of the model's is. Not for IOB1."""
        names = list(dict.fromkeys(self._user_tags))
        return names, np.array([names.index(tag) for tag in self._user_tags], np.int64)

    def spans(self, path: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Returns where an allowed path's spans start and stop, and their labels."""
        starts, lasts = self._opens[path].nonzero()[0], self._closes[path].nonzero()[0]
        labels = self._labels[path[starts]].tolist()
        return starts, lasts + 1, [label or schemes.UNTYPED for label in labels]

    def likely_spans(self, posterior: Posterior, least: float) -> dict[schemes.Span, float]:
        """Returns every span whose chance is over `least`. They may overlap."""
        found: dict[schemes.Span, float] = {}

        def add(starts: np.ndarray, size: int, types: np.ndarray, chances: np.ndarray) -> None:
            columns = (part[chances > least].tolist() for part in (starts, types, chances))
            for start, at, chance in zip(*columns, strict=True):
                found[schemes.Span(start, start + size, self.labels[at])] = chance

        begin, inside, end, single = self._by_role
        marginals = posterior.of_every_tag()
        starts, types = (marginals[:, single] > least).nonzero()
        add(starts, 1, types, marginals[starts, single[types]])
        starts, types = (marginals[:, begin] > least).nonzero()
        size, tags, chances = 1, begin[types], marginals[starts, begin[types]]
        while len(starts):
            ending, going_on = (
                chances * posterior.of_next(starts + size - 1, tags, role[types])
                for role in (end, inside)
            )
            add(starts, size := size + 1, types, ending)
            starts, types, chances = (part[going_on > least] for part in (starts, types, going_on))
            tags = inside[types]
        return found

    @functools.cached_property
    def _by_role(self) -> np.ndarray:
        """The ids of B, I, E and S, for each of `labels`."""
        marks = [[schemes.Span(0, 3, label), schemes.Span(3, 4, label)] for label in self.labels]
        return np.array([self.path_of(spans, 4) for spans in marks]).T

    def path_of(self, spans: Iterable[schemes.Span], length: int) -> np.ndarray:
        """Undoes `spans`."""
        tags = schemes.tags_from_spans(spans, length, self.learnt_scheme)
        return np.fromiter(map(self._ids.__getitem__, tags), np.int32, length)

    def confidences(self, posterior: Posterior, path: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Returns the probability of each of a path's tags, as the user's scheme has them.

        BIO's `B-PER`, say, is as likely as the model's `B-PER` and `S-PER` together.
        """
        chances = (posterior.of_tags(self._alike[path]) * self._is_alike[path]).sum(axis=1)
        if self.scheme == "iob1":
            inside = (self._is_alike[path, -1] & _follows_a_token(len(path), edges)).nonzero()[0]
            if len(inside):
                tags = path[inside]
                of_b = posterior.of_moves(inside, self._closers[tags], self._openers[tags])
                of_i = np.maximum(chances[inside] - of_b, 0)
                chances[inside] = np.where(self._touches[path[inside - 1], tags], of_b, of_i)
        return np.minimum(chances, 1)

    def _touching(self, path: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
        """IOB1 writes B only where a span follows straight on one of its own type."""
        touching = _follows_a_token(len(path), edges)
        touching[1:] &= self._touches[path[:-1], path[1:]]
        return touching.nonzero()[0]

    def _user_tag(self, name: str) -> str:
        return _USER_PREFIXES.get(self.scheme, {}).get(name[:1], name[:1]) + name[1:]


def _follows_a_token(tokens: int, edges: np.ndarray | None) -> np.ndarray:
    follows = np.ones(tokens + 1, bool)
    follows[0 if edges is None else edges] = False
    return follows[:-1]
