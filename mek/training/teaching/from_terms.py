"""Labels raw text by a term list's matches, for a first tagger with no labelled data."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mek.analysis.measures import unit_rows
from mek.errors import file_error
from mek.lexicon.matching import Lexicon, Match, term_key
from mek.lexicon.reading import TermList
from mek.reporting import Reporter
from mek.runtime.batching import runs_of_texts
from mek.runtime.splitting import Splitter
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example, ReadOptions
from mek.text.schemes import tags_from_spans
from mek.text.shapes import word_shape
from mek.text.task_table import find_task
from mek.text.tokenizer import Tokenizer
from mek.text.unlabelled import read_raw_texts
from mek.training.teaching.raw_texts import draw_texts, new_examples
from mek.vectors import Table

_UNTYPED_LABEL = "TERM"
_TOKENS_SEARCHED = 1_000_000
_TOKENS_LEARNT = {True: 30_000, False: 15_000}  # in sentences with a match, and in others
_USUAL_SENTENCE = 60  # tokens; a longer paragraph is cut into sentences
_FEWEST_MATCHES = 5
_MOSTLY_IN_TERMS = 0.25  # of a word's occurrences


class _Sentence(NamedTuple):
    words: list[str]
    matches: list[Match]
    ambiguous: list[Match]  # of terms that have several types


@dataclass(frozen=True)
class MatchedTexts:
    """Sentences of raw text, and where a list's terms are in them."""

    task: str
    path: Path | str
    sentences: list[_Sentence]
    default_label: str

    @classmethod
    def find(
        cls,
        task: str,
        listed: TermList,
        lexicon: Lexicon,
        unlabelled: Any,
        scored: Sequence[Corpus],
        options: ReadOptions,
        seed: int,
        reporter: Reporter,
    ) -> Self:
        """Leaves out the texts of `scored`. If those mark one type, untyped terms are of it."""
        untyped = next((term for term in listed.terms if not term.type), None)
        if untyped and any(term.type for term in listed.terms):
            problem = "this term has no type, though others have"
            raise file_error(listed.path, problem, "Add a tab and its type", untyped.line)
        tagger = find_task(task)(Splitter(Tokenizer(), longest=_USUAL_SENTENCE), [], "bio")
        with reporter.task("Finding the terms"):
            texts = draw_texts(read_raw_texts(unlabelled, options), _TOKENS_SEARCHED, seed)
            sentences = _match(
                listed, lexicon, list(map(tagger.words, new_examples(tagger, texts, scored)))
            )
        keys = [one.key for sentence in sentences for one in sentence.matches]
        if len(keys) < _FEWEST_MATCHES:
            problem = (
                f"its terms occur only {len(keys)} times in the raw text, too few to learn from"
            )
            raise file_error(listed.path, problem, "Give more terms, or text in which they occur")
        reporter.note(
            f"{len(set(keys)):,} terms occur in the raw text, {len(keys):,} times in all."
        )
        kept = []
        for has_match, most in _TOKENS_LEARNT.items():
            own = [one for one in sentences if bool(one.matches) == has_match]
            kept += own[next(runs_of_texts([len(one.words) for one in own], most), slice(0))]
        labels = {label for corpus in scored for label in count_labels(corpus)}
        return cls(task, listed.path, kept, labels.pop() if len(labels) == 1 else _UNTYPED_LABEL)

    def labelled(self, tables: Sequence[Table] = ()) -> Corpus:
        """Matches are entities. Words that the tables show to be like theirs have no known tag."""
        doubtful = self._words_like_terms(tables) if tables else set()
        examples = []
        for words, matches, ambiguous in self.sentences:
            spans = [
                (*one[:2], "_".join(one.type.split()) or self.default_label) for one in matches
            ]
            unknown = {at for at, word in enumerate(words) if word in doubtful} | _places(ambiguous)
            tags = tags_from_spans(spans, len(words), "bio")
            examples.append(Example(0, words, tags, unknown=frozenset(unknown - _places(matches))))
        return Corpus(self.path, self.task, "lines", examples, "bio")

    def _words_like_terms(self, tables: Sequence[Table]) -> set[str]:
        """Fits a linear model to tell the words of matches from others, and returns its picks."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import OneHotEncoder

        counts = Counter(word for one in self.sentences for word in one.words)
        inside = Counter(one.words[at] for one in self.sentences for at in _places(one.matches))
        words = list(counts)
        is_term = np.array([inside[word] >= _MOSTLY_IN_TERMS * counts[word] for word in words])
        if is_term.all() or not is_term.any():
            return set()
        shapes = OneHotEncoder(sparse_output=False, max_categories=30, dtype=np.float32)
        of_shape = shapes.fit_transform([[word_shape(word)] for word in words])
        rows = np.hstack([of_shape, *(unit_rows(table, words) for table in tables)])
        model = LogisticRegression(class_weight="balanced").fit(rows, is_term)
        return set(itertools.compress(words, model.predict(rows)))


def _match(listed: TermList, lexicon: Lexicon, texts: list[list[str]]) -> list[_Sentence]:
    """Drops a match of one word that lacks its term's capitals, as `as` does for `AS`."""
    has_capitals = any(word != word.lower() for word in itertools.chain(*texts))
    small = {term_key(term.text) for term in listed.terms if term.text == term.text.lower()}
    sentences = []
    for words, found in zip(texts, lexicon.find(texts), strict=True):
        sentences.append(sentence := _Sentence(words, [], []))
        for one in found:
            is_small = one.end - one.start == 1 and words[one.start].islower()
            if not (is_small and has_capitals and one.key not in small):
                (sentence.ambiguous if one.is_ambiguous else sentence.matches).append(one)
    return sentences


def _places(matches: Sequence[Match]) -> set[int]:
    return {at for one in matches for at in range(one.start, one.end)}
