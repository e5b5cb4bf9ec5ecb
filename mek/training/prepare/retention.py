"""Keeps what a model knew when it is trained further, by using its own predictions as targets."""

import dataclasses
import itertools
from collections.abc import Collection, Iterator

import numpy as np

from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.runtime.evaluation import found_entities
from mek.runtime.model import Model
from mek.runtime.token_features import word_of
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, Example
from mek.text.parsing.input_file import listing
from mek.text.parsing.nesting import outer_and_inner
from mek.text.schemes import OUTSIDE, spans_from_tags, tags_from_spans
from mek.text.task_table import find_task
from mek.text.vocabulary import Vocabulary
from mek.training.prepare.holdout import Splits
from mek.training.prepare.warm_start import BaseModel

_SURE = 0.8
_COMMON_WORDS = 100
_SHARE_OF_COMMON_WORDS = 0.4
_FRAMES_KEPT = 0.3  # share of the synthetic texts that keep a real text's common words in place
_LONGEST_SYNTHETIC = 30


def keep_unmarked_types(splits: Splits, model: Model, reporter: Reporter) -> Splits:
    """For the model's types that the data never marks, adds the model's own predictions."""
    marked = count_labels(splits.learnt)
    unmarked = [label for label in model.labels if label not in marked]
    is_multi_label = splits.training.examples[0].labels is not None
    may_leave_out = is_multi_label or splits.training.scheme not in (None, "plain")
    # Data that marks nothing at all can only be there to correct mistakes.
    if not (may_leave_out and marked and unmarked):
        return splits
    reporter.note(
        f"The data never marks {listing(unmarked)}, so those stay as the model finds them. "
        "If there truly are none in it, set --nokeep_unmarked."
    )

    def to_score(corpus: Corpus | None) -> Corpus | None:
        missing = corpus and set(unmarked) - set(count_labels(corpus))
        return _with_types(corpus, model, missing, False) if corpus and missing else corpus

    return Splits(
        _with_types(splits.training, model, unmarked, as_gold=True),
        to_score(splits.dev),
        to_score(splits.test),
        splits.lent and _with_types(splits.lent, model, unmarked, as_gold=True),
    )


def _with_types(corpus: Corpus, model: Model, types: Collection[str], as_gold: bool) -> Corpus:
    """Adds the labels of these types that the model gives, or its entities where the file has `O`.

    Args:
        as_gold: Whether the entities that it is sure of become targets. All others become unknown.
    """
    scheme, examples = str(corpus.scheme), []
    texts = [one.with_features(one.tokens) if one.tokens else one.text for one in corpus.examples]
    for example, result in zip(corpus.examples, model.predict(texts), strict=True):
        if example.labels is not None:
            added = (label for label in result.labels if label in types)
            examples.append(dataclasses.replace(example, labels=(*example.labels, *added)))
            continue
        tags, unknown = list(example.tags or ()), set(example.unknown)
        inner = list(example.inner)
        for span, confidence in found_entities(result).items():
            extent = range(span.start, span.end)
            if span.label not in types:
                continue
            if any(tags[at] != OUTSIDE for at in extent):
                inner += [span] * model._task.has_overlaps
            elif as_gold and confidence >= _SURE and not unknown:
                tags = tags_from_spans([*spans_from_tags(tags, scheme), span], len(tags), scheme)
            else:
                unknown.update(extent)
        examples.append(
            dataclasses.replace(example, tags=tags, unknown=frozenset(unknown), inner=tuple(inner))
        )
    return dataclasses.replace(corpus, examples=examples)


def synthetic_examples(training: Corpus, base: BaseModel, count: int, seed: int) -> list[Example]:
    """Generates texts from the base model's vocabulary, and has that model label them.

    A model stores none of its training text. But its vocabulary is in the order in which the words
    first came, so runs of it, between common words, are enough like that text to rehearse on.
    """
    like, scheme = training.examples[0], str(training.scheme)
    blank = ("_",) * len((like.features or [()])[0])
    examples = [
        Example(0, words, features=[blank] * len(words) if blank else None)
        for words in itertools.islice(_synthetic_texts(training, base, seed), count)
    ]
    results = base.model.predict([one.with_features(one.tokens or []) for one in examples])
    labelled, random = [], np.random.default_rng([seed, 5])
    for example, result in zip(examples, results, strict=True):
        # Classes are drawn by their probabilities, so that the model keeps its doubts too.
        scores = result.get("scores", {})
        if like.labels is not None:
            drawn = tuple(label for label in scores if random.random() < scores[label])
            example = dataclasses.replace(example, labels=drawn)
        elif like.label is not None:
            label = list(scores)[random.choice(len(scores), p=list(scores.values()))]
            example = dataclasses.replace(example, label=label)
        if like.tags is None:
            example = dataclasses.replace(example, tokens=None, text=result.text)
        elif scheme == "plain":
            example = dataclasses.replace(example, tags=[one.tag for one in result.tokens])
        else:
            spans, inner = outer_and_inner(found_entities(result))
            tags = tags_from_spans(spans, len(result.tokens), scheme)
            example = dataclasses.replace(example, tags=tags, inner=tuple(inner))
        labelled.append(example)
    return labelled


def _synthetic_texts(training: Corpus, base: BaseModel, seed: int) -> Iterator[list[str]]:
    vocabulary = base.features.vocabulary.words
    ranked = files.map_array(base.folder / files.GATE_IDS)[:_COMMON_WORDS] - Vocabulary.RESERVED
    common = [vocabulary[at] for at in ranked.tolist()] or vocabulary[:_COMMON_WORDS]
    split = base.splitter.tokenizer.split
    texts = [one.tokens or split(one.text or "") for one in training.examples]
    # The new data's words are left out, since their labels may have to change.
    taught = {word_of(token).lower() for text in texts for token in text}
    words = [word for word in vocabulary if word.lower() not in taught and word.strip()] or common
    chances = 1 / np.arange(2, len(common) + 2)  # by Zipf's law
    chances /= chances.sum()
    random = np.random.default_rng([seed, 4])
    commonest, has_classes = set(common), find_task(training.task).has_classes
    while True:
        like = texts[random.integers(len(texts))][:_LONGEST_SYNTHETIC] or [""]
        at, text = int(len(words) * random.random() ** 2), []
        # Or a classifier would learn that any text in good grammar is of the new class.
        keeps_frame = has_classes and random.random() < _FRAMES_KEPT
        for word, draw in zip(like, random.random(len(like)), strict=True):
            if keeps_frame and word in commonest:
                text.append(word)
            elif not keeps_frame and draw < _SHARE_OF_COMMON_WORDS:
                text.append(common[random.choice(len(common), p=chances)])
            else:
                text.append(words[at % len(words)])
                at += 1
        yield text
