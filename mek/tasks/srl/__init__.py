"""Labels the semantic roles of a sentence's predicates."""

import bisect
import functools
import itertools
import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mek.errors import MekError, file_error
from mek.runtime.batching import ModelInput
from mek.runtime.chain import Chain
from mek.runtime.evaluation import check_labels
from mek.runtime.results import Piece, Result, mark_spans
from mek.runtime.splitting import SplitText
from mek.tasks.base import Recipe, Workload
from mek.tasks.inputs import is_list
from mek.tasks.keras_task import KerasTask, Run, describe_span, tokens_at
from mek.tasks.settings import Settings
from mek.tasks.srl import reading
from mek.tasks.srl.reading import VERB, Proposition
from mek.text.audit import count_labels
from mek.text.corpus import Corpus
from mek.text.schemes import OUTSIDE, Span, allowed_moves, spans_from_tags, tag_inventory
from mek.text.scoring import score_extents
from mek.text.sentences import sentence_starts

_OTHER, _PREDICATE, _SEARCHING = 1, 2, 3  # the marks of tokens
_RULED_OUT = -1e9
_CONTINUED = "C-"
_LONG_TEXT = 300  # characters; a longer text is not shown whole for each of its predicates


class Sentences(NamedTuple):
    text: SplitText
    firsts: Sequence[int]  # each sentence's first token
    predicates: list[Span] | None  # None until they are found


class FramesResult(Result):
    __slots__ = ()

    def pieces(self) -> Iterator[Piece]:
        if not self.frames:
            yield Piece(self.text)
        for number, frame in enumerate(self.frames):
            spans = [(VERB, frame["predicate"]), *((one["label"], one) for one in frame["roles"])]
            yield Piece("\n" * bool(number))
            yield from mark_spans(self.text, spans, only_near=len(self.text) > _LONG_TEXT)


@dataclass(frozen=True)
class SemanticRoles(KerasTask):
    """A row is a sentence with one predicate marked, or with none, to find the predicates.

    A row's origin is its first token, and its predicate.
    """

    name = "srl"
    summary = "labels the semantic roles of predicates"
    reader: ClassVar[Any] = reading
    further_keys = ("predicates",)
    form = '{"text": "Ana left Rome.", "predicates": ["left"]}'
    settings = ("layers", "marker_dim", "window", "recurrent_dropout", "find_predicates")
    nonzero_settings = ("marker_dim",)

    window: int
    find_predicates: bool
    on_spans: bool  # or else on head words

    @classmethod
    def fast(cls, work: Workload) -> Recipe:
        return super().fast(work) | {
            "units": 128,
            "layers": 4,
            "marker_dim": 32,
            "character_filters": 48,
            "window": 200,
            "find_predicates": True,
            "word_dropout": (0.05,),
            "dropout": 0.3,
            "recurrent_dropout": 0.15,
            "learning_rate": 0.004,
            "batch_size": work.batch_size(32),
            "epochs": work.epochs(20, 25_000, 4, 40),
        }

    @classmethod
    def paper(cls, work: Workload) -> Recipe:
        """He et al. (2017)."""
        return {
            "case": ("lower",),
            "finetune": (True,),
            "units": 300,
            "layers": 8,
            "marker_dim": 100,
            "dropout": 0.0,
            "recurrent_dropout": 0.1,
            "optimizer": "adadelta",
            "learning_rate": 1.0,
            "clip_norm": 1.0,
            "batch_size": 80,
            "epochs": 500,
            "patience": 200,
            "batch_tokens": 2**30,
        }

    @classmethod
    def check_files(cls, parts: Sequence[Corpus]) -> None:
        first = parts[0]
        for part in parts:
            if part.format != first.format:
                raise file_error(
                    part.path,
                    f"it is {part.format} and {first.path} is {first.format}, whose roles differ",
                    "Give only roles on spans, or only on head words",
                )

    @classmethod
    def fields_from_data(cls, training: Corpus, settings: Settings) -> dict[str, Any]:
        return {"on_spans": _is_on_spans(training)}

    @functools.cached_property
    def classes(self) -> list[str]:
        tags = tag_inventory([*self.labels, VERB], "bio")
        return [tag for tag in tags if self.on_spans or not tag.startswith("I-")]

    def check(self, corpus: Corpus) -> None:
        if not count_labels(corpus):
            raise file_error(corpus.path, "no predicate in it has a role", "Give a file with roles")
        if _is_on_spans(corpus) != self.on_spans:
            theirs, ours = ("head words", "spans")[:: 1 if self.on_spans else -1]
            problem = f"its roles are on {theirs}, but the model's are on {ours}"
            raise file_error(corpus.path, problem, "Use files in one layout")
        check_labels(corpus, self.labels)

    def parse(self, given: Any, tokenized: bool) -> Sentences:
        (text,) = self.split_texts(given, tokenized)
        named = given.get("predicates") if isinstance(given, Mapping) else None
        if named is None and text.tokens and not self.find_predicates:
            raise MekError(f"this model cannot find predicates. Name them, as in {self.form}.")
        if named is not None and not is_list(named):
            raise self._wrong_form(given)
        is_string = isinstance(self._unsplit(given)[0], str)  # a list of tokens is one sentence
        firsts = sentence_starts(text.text, text.starts, text.ends) if is_string else [0]
        found = None if named is None else [span for one in named for span in _locate(text, one)]
        return Sentences(text, firsts, found)

    def input_of(self, example: Proposition) -> Sentences:
        text = self.splitter.split(example.tokens or [])
        return Sentences(text, [0], [frame.predicate for frame in example.frames])

    def rows(self, item: Sentences) -> list[ModelInput]:
        edges = [*item.firsts, len(item.text.tokens)]
        if item.predicates is None:
            return [
                self._row(item, first, min(first + self.window, stop), None)
                for start, stop in itertools.pairwise(edges)
                for first in range(start, stop, self.window)
            ]
        rows = []
        for predicate in item.predicates:
            sentence = bisect.bisect(item.firsts, predicate.start) - 1
            start, stop = edges[sentence : sentence + 2]
            first = max(start, min(predicate.start - self.window // 2, stop - self.window))
            rows.append(self._row(item, first, min(first + self.window, stop), predicate))
        return rows

    def _row(self, item: Sentences, first: int, stop: int, predicate: Span | None) -> ModelInput:
        marks = np.full(stop - first, _OTHER if predicate else _SEARCHING, np.int32)
        if predicate:
            marks[predicate.start - first : predicate.end - first] = _PREDICATE
        return ModelInput([item.text.tokens[first:stop]], {"marks": marks}, (first, predicate))

    def training_pairs(self, example: Proposition) -> Iterator[tuple[ModelInput, Any]]:
        item = self.input_of(example)
        for row, frame in zip(self.rows(item), example.frames, strict=True):
            yield row, self._target(row, [frame.predicate, *frame.roles])
        for row in self.rows(item._replace(predicates=None)) if self.find_predicates else ():
            yield row, self._target(row, item.predicates or [])

    def _target(self, row: ModelInput, spans: Iterable[Span]) -> np.ndarray:
        """Leaves out a span that is not all in the row, or that overlaps a previous one."""
        target = np.zeros(len(row.texts[0]), np.int32)
        for start, end, label in spans:
            start, end = start - row.origin[0], end - row.origin[0]
            if start >= 0 and end <= len(target) and not target[start:end].any():
                tags = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
                target[start:end] = list(map(self.classes.index, tags))
        return target

    def answer(self, items: Sequence[Sentences], run: Run) -> list[Result]:
        unnamed = [item for item in items if item.predicates is None]
        found = iter(self._find_predicates(unnamed, run))
        items = [
            one._replace(predicates=next(found)) if one.predicates is None else one for one in items
        ]
        return super().answer(items, run)

    def _find_predicates(self, items: Sequence[Sentences], run: Run) -> list[list[Span]]:
        rows = [self.rows(item._replace(predicates=None)) for item in items]
        outputs = run(itertools.chain(*rows))
        return [
            [span for pair in zip(own, outputs, strict=False) for span, _ in self._decode(*pair)]
            for own in rows
        ]

    def result(self, item: Sentences, outputs: Iterable[tuple[ModelInput, Any]]) -> Result:
        frames = [
            Result(
                predicate=describe_span(item.text, *row.origin[1][:2]),
                roles=[
                    describe_span(item.text, start, end, label=label, confidence=confidence)
                    for (start, end, label), confidence in self._decode(row, logits)
                    if label != VERB
                ],
            )
            for row, logits in outputs
        ]
        return FramesResult(text=item.text.text, frames=frames)

    @functools.cached_property
    def _chain(self) -> Chain:
        return Chain(*(np.where(one, 0, -np.inf) for one in allowed_moves(self.classes, "bio")))

    @functools.cached_property
    def _allowed_tags(self) -> np.ndarray:
        """A row for each mark."""
        marks, tags = np.arange(_SEARCHING + 1)[:, None], np.array(self.classes)
        is_verb = np.isin(tags, [f"B-{VERB}", f"I-{VERB}"])
        return np.where(
            marks == _SEARCHING, is_verb | (tags == OUTSIDE), is_verb == (marks == _PREDICATE)
        )

    def _decode(self, row: ModelInput, logits: np.ndarray) -> list[tuple[Span, float]]:
        """Returns the spans of the best valid BIO tags that have `V` on the predicate alone."""
        marks = row.extras["marks"]
        emissions = np.where(self._allowed_tags[marks], logits[: len(marks)], _RULED_OUT).astype(
            np.float32
        )
        path, posterior = self._chain.decode(emissions, np.array([0, len(marks)], np.int64))
        spans = spans_from_tags([self.classes[at] for at in path.tolist()], "bio")
        starts, stops = (np.array([span[at] for span in spans], int) for at in (0, 1))
        first, chances = row.origin[0], posterior.of_runs(path, starts, stops).tolist()
        moved = (Span(first + start, first + end, label) for start, end, label in spans)
        return list(zip(moved, chances, strict=True))

    def answer_and_score(
        self, examples: Sequence[Proposition], run: Run
    ) -> tuple[dict[str, Any], list[Result]]:
        scores, results = super().answer_and_score(examples, run)
        if self.find_predicates:
            items = list(map(self.input_of, examples))
            wanted = [item.predicates or [] for item in items]
            found = score_roles(wanted, self._find_predicates(items, run), on_spans=False)
            scores["predicates"] = {name: found[name] for name in ("precision", "recall", "f1")}
        return scores, results

    def score(self, examples: Sequence[Proposition], results: Sequence[Result]) -> dict[str, Any]:
        gold = [_spans(frame) for example in examples for frame in self._frames(example)]
        predicted = [_spans(frame) for result in results for frame in result.frames]
        return score_roles(gold, predicted, self.on_spans)

    def mistake(self, example: Proposition, result: Result) -> dict[str, Any] | None:
        pairs = zip(self._frames(example), result.frames, strict=True)
        if not (wrong := [pair for pair in pairs if _spans(pair[0]) != _spans(pair[1])]):
            return None
        gold, predicted = map(list, zip(*wrong, strict=True))
        return {"text": result.text, "gold": gold, "predicted": predicted}

    def _frames(self, example: Proposition) -> list[Result]:
        """Returns the right frames, as a result has them."""
        text = self.input_of(example).text
        return [
            Result(
                predicate=describe_span(text, *predicate[:2]),
                roles=[describe_span(text, start, end, label=label) for start, end, label in roles],
            )
            for predicate, roles in example.frames
        ]


def score_roles(
    gold: Sequence[Iterable[Span]], predicted: Sequence[Iterable[Span]], on_spans: bool
) -> dict[str, Any]:
    """Labelled precision, recall and F1 of each predicate's roles.

    Among spans, as in CoNLL-2005, `C-ARG1` is a further piece of the `ARG1` before it, and an
    argument is right only if all its pieces are.
    """

    def arguments(roles: Iterable[Span]) -> dict[Hashable, str]:
        found: list[tuple[str, list[tuple[int, int]]]] = []
        for start, end, label in sorted(roles):
            whole = label.removeprefix(_CONTINUED) if on_spans else label
            begun = [pieces for other, pieces in found if other == whole and whole != label]
            if begun:
                begun[-1].append((start, end))
            else:
                found.append((whole, [(start, end)]))
        return {tuple(pieces): label for label, pieces in found}

    return score_extents(list(map(arguments, gold)), list(map(arguments, predicted)))


def _is_on_spans(corpus: Corpus) -> bool:
    return corpus.format == "conll2012"


def _spans(frame: Result) -> list[Span]:
    return [Span(role.start, role.end, role.label) for role in frame.roles]


def _locate(text: SplitText, named: Any) -> list[Span]:
    """Finds a predicate given by its word, wherever that stands, or by its characters."""
    found = []
    match named.tolist() if isinstance(named, np.ndarray) else named:
        case str():
            found = [Span(at, at + 1, VERB) for at, word in enumerate(text.tokens) if word == named]
        case [start, end] | {"start": start, "end": end} if all(
            isinstance(one, numbers.Integral) for one in (start, end)
        ):
            first, stop = tokens_at(text, start, end)
            found = [Span(first, stop, VERB)] * (
                first < stop and 0 <= start < end <= len(text.text)
            )
    if not found:
        raise MekError(
            f"the predicate {named!r:.40} is not in {text.text!r:.80}. Give one of its words, or "
            "the word's start and end in characters."
        )
    return found
