"""How a model splits the texts it is given."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from mek.errors import MekError
from mek.text.cleaning import clean_tokens
from mek.text.examples import Corpus, Example
from mek.text.parsing.cut_tokens import fit_to_cuts, whole_tokens
from mek.text.sentences import paragraph_starts, sentence_starts
from mek.text.task_table import find_task
from mek.text.tokenizer import Tokenizer, at_offsets, split_on_spaces, words_between_spaces

Text = str | Sequence[str] | Sequence[Sequence[str]]

_LEAST_WITH_PARAGRAPHS = 0.1  # share of the training examples


class SplitText(NamedTuple):
    text: str
    tokens: list[str]
    starts: Sequence[int]
    ends: Sequence[int]
    with_features: list[tuple[str, ...]] | None = None  # each token as `(word, *features)`
    sentence_starts: Sequence[int] = ()  # if it is to be tagged in parts
    paragraph_starts: Sequence[int] = ()  # if it is tagged whole, though it has several


@dataclass(frozen=True)
class Splitter:
    """`clean` and `max_tokens` (0 for no limit) are for classifiers, and the rest for taggers."""

    tokenizer: Tokenizer
    clean: bool = False
    max_tokens: int = 0
    features: Sequence[str] = ()  # the names of the columns that come with each word
    longest: int = 0  # a paragraph with more tokens than any training example is cut into sentences
    joins_paragraphs: bool = False  # whether training examples had several

    def for_tagging(self, training: Corpus) -> Self:
        """Returns a splitter that cuts texts into sentences only as far as the data was."""
        if training.is_cut:
            return replace(self, longest=1, joins_paragraphs=False)
        examples = training.examples
        with_paragraphs = sum(
            len(paragraph_starts(one.text, *zip(*one.offsets, strict=True))) > 1
            for one in examples
            if one.text and one.offsets
        )
        longest = max(self.longest, *(len(one.tokens or ()) for one in examples))
        joins = self.joins_paragraphs or with_paragraphs > _LEAST_WITH_PARAGRAPHS * len(examples)
        return replace(self, longest=longest, joins_paragraphs=joins)

    def split(self, text: Text, tokenized: bool = False) -> SplitText:
        """Splits a string. A list of tokens stays as it is, and its text is joined by spaces."""
        if isinstance(text, SplitText):
            return text
        if self.features:
            rows = self._rows(text)
            return self._joined([row[0] for row in rows])._replace(with_features=rows)
        if isinstance(text, str):
            if tokenized:
                tokens, starts, ends = at_offsets(text, split_on_spaces(text))
            else:
                tokens, starts, ends = self.tokenizer.split_with_offsets(text)
            return SplitText(text, tokens, starts, ends, None, *self.cut(text, starts, ends))
        try:
            if not isinstance(text, list) and isinstance(text, Mapping | Set):
                raise TypeError  # its keys would pass for tokens
            return self._joined(list(text))
        except TypeError:
            raise MekError(
                f"Each of `texts` must be a string or a list of strings. Received: {text!r:.80}"
            ) from None

    def with_own_tokens(self, example: Example) -> Any:
        """Returns its tokens; cut into sentences if the model learnt documents, and it is one."""
        tokens, text = whole_tokens(example), example.text
        if self.longest != 1 or self.features or example.cuts or not (text and example.offsets):
            return example.with_features(tokens)
        starts, ends = zip(*example.offsets, strict=True)
        return SplitText(text, tokens, starts, ends, None, *self.cut(text, starts, ends))

    def split_without_offsets(self, text: Text, tokenized: bool = False) -> SplitText:
        """As `split`, in less time."""
        if self.features or not isinstance(text, str):
            return self.split(text)
        split = words_between_spaces if tokenized else self.tokenizer.split
        return SplitText(text, split(text), (), ())

    def cut(
        self, text: str, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[int], Sequence[int]]:
        """Returns `sentence_starts` and `paragraph_starts`. Each paragraph is cut alone."""
        paragraphs = paragraph_starts(text, starts, ends)
        is_short = len(starts) <= self.longest
        if not self.longest or (is_short and (self.joins_paragraphs or len(paragraphs) == 1)):
            return (), paragraphs[1:]
        firsts = []
        for first, stop in itertools.pairwise([*paragraphs, len(starts)]):
            if stop - first <= self.longest:
                firsts.append(first)
                continue
            shift = starts[first]
            own = ([at - shift for at in edges[first:stop]] for edges in (starts, ends))
            firsts += [first + at for at in sentence_starts(text[shift : ends[stop - 1]], *own)]
        return firsts, ()

    def _joined(self, tokens: list[Any]) -> SplitText:
        text, starts, ends = self.tokenizer.join(tokens)
        return SplitText(text, tokens, starts, ends)

    def _rows(self, text: Any) -> list[tuple[str, ...]]:
        rows = list(text) if isinstance(text, Iterable) else [text]
        for row in rows:
            fits = isinstance(row, list | tuple) and len(row) == 1 + len(self.features)
            if not (fits and all(isinstance(value, str) for value in row)):
                raise MekError(
                    "This model reads feature columns, so each of `texts` must be a list of "
                    f"(word, {', '.join(self.features)}), all strings. Received: {text!r:.80}"
                )
        return list(map(tuple, rows))

    def words_to_classify(self, text: str, tokens: list[str]) -> list[str]:
        words = clean_tokens(text) if self.clean else tokens
        return words[: self.max_tokens or None]

    def to_config(self) -> dict[str, Any]:
        return {**vars(self), "tokenizer": self.tokenizer.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "tokenizer": Tokenizer.from_config(config["tokenizer"])})


def fit_tokenizer(training: Corpus) -> Tokenizer:
    """Follows the tokenised files, and splits more finely where character spans need it."""
    sentences = [one.tokens for one in training.examples if one.tokens and one.cuts is None]
    with_cuts = [one for one in training.examples if one.cuts]
    if not sentences and not with_cuts:
        return find_task(training.task).default_tokenizer
    if not sentences:
        return fit_to_cuts(with_cuts)
    tokenizer = Tokenizer.fit(sentences)
    if not with_cuts:
        return tokenizer

    # A finer split is taken if it parts more cut tokens than tokens that were given whole.
    votes = Counter(cut for e in with_cuts for cut in set(whole_tokens(e)) - set(e.tokens or ()))
    votes.subtract(token for sentence in sentences for token in sentence if not token.isalpha())

    def agreement(candidate: Tokenizer) -> int:
        return sum(count for token, count in votes.items() if len(candidate.split(token)) > 1)

    default = Tokenizer().to_config()
    for name, value in fit_to_cuts(with_cuts).to_config().items():
        if value != default[name]:
            finer = Tokenizer.from_config(tokenizer.to_config() | {name: value})
            tokenizer = max(tokenizer, finer, key=agreement)
    return tokenizer
