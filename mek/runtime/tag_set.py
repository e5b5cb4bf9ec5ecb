"""A tagger's own tags, and the way to and from the user's."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from mek.runtime.chain import Posterior
from mek.text import schemes
from mek.text.schemes import Span


class TagSet:
    """Span tags are learnt as IOBES, which marks both ends of a span; plain tags as they are.

    Attributes:
        labels: The entity types, or the plain tags.
        scheme: The user's scheme, in which results are given.
        names: The tag at each of the model's ids.
    """

    def __init__(self, labels: Iterable[str], scheme: str) -> None:
        self.labels = sorted(set(labels))
        self.scheme = scheme
        self.learnt_scheme = "plain" if scheme == "plain" else "iobes"
        self.names = schemes.tag_inventory(self.labels, self.learnt_scheme)
        self._ids = {name: index for index, name in enumerate(self.names)}

        groups = np.array([self._user_group(name) for name in self.names], object)
        self._same_user_tag = (groups[:, None] == groups).astype(float)
        self._opens = np.array([name[0] in "BS" for name in self.names])
        self._closes = np.array([name[0] in "ES" for name in self.names])

    def encode(self, tags: Sequence[str], unknown: Collection[int] = ()) -> list[int]:
        """Returns the model's ids for tags in the user's scheme, and -1 where they are unknown."""
        learnt = schemes.convert_tags(tags, self.scheme, self.learnt_scheme)
        return [-1 if at in unknown else self._ids[tag] for at, tag in enumerate(learnt)]

    def allowed(self, tags: Sequence[str], unknown: Collection[int]) -> np.ndarray:
        """Returns `(time, tags)`: which of the model's tags fit a partly labelled sentence.

        Next to an unknown token, BIO does not say whether a span ends, nor IOB1 whether it starts.
        """
        allowed = np.eye(len(self.names), dtype=bool)[self.encode(tags, unknown)]
        for at, tag in enumerate(tags if self.scheme != "plain" else ()):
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
            elif self.scheme in ("iobes", "bilou"):
                allowed[at] &= self._closes == (prefix in "ESLU")
        allowed[list(unknown)] = True
        return allowed

    def decode(self, ids: Sequence[int]) -> tuple[list[str], list[Span]]:
        """Returns a path's tags in the user's scheme, and its spans."""
        names = [self.names[index] for index in ids]
        if self.scheme == "plain":
            return names, []
        spans = schemes.spans_from_tags(names, self.learnt_scheme)
        return schemes.tags_from_spans(spans, len(names), self.scheme), spans

    def confidences(self, posterior: Posterior, paths: np.ndarray) -> np.ndarray:
        """Returns `(time, batch)` probabilities of the paths' tags, as the user's scheme has them.

        BIO's `B-PER`, say, is as likely as the model's `B-PER` and `S-PER` together.
        """
        alike = self._same_user_tag[paths]
        chances = (posterior.marginals * alike).sum(axis=-1)
        if self.scheme != "iob1":
            return chances
        # IOB1 writes B only where a span follows straight on one of its own type.
        of_b = posterior.of_moves(alike * self._closes, alike * self._opens)
        is_b = np.zeros(paths.shape, bool)
        is_b[1:] = self._closes[paths[:-1]] & (self._same_user_tag[paths[:-1], paths[1:]] > 0)
        return np.where(is_b, of_b, chances - of_b)

    def _user_group(self, name: str) -> str:
        if self.scheme == "bio":
            return {"S": "B", "E": "I"}.get(name[0], name[0]) + name[1:]
        return f"I{name[1:]}" if self.scheme == "iob1" and name != schemes.OUTSIDE else name
