"""Counts a corpus's labels, and finds what would make a model trained on it worse."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from mek.errors import MekError, file_error, name_line
from mek.text.examples import Corpus, Example
from mek.text.parsing.classes import SEPARATORS
from mek.text.parsing.input_file import listing, locate_all, quote
from mek.text.parsing.nesting import entities_of
from mek.text.parsing.unknown_tags import known_tags
from mek.text.places import locate_examples
from mek.text.schemes import OUTSIDE, may_follow
from mek.text.spellings import merge_flag, without_marks
from mek.text.task_table import find_task

__all__ = ["count_labels", "data_problems", "overlap_problems"]

_RARE = 5
_LONG_SENTENCE = 1000
_INSIDE_FOR_EACH_OUTSIDE = 4
_NUMBER = re.compile(r"-?[0-9.]+")
_MISSPELT_SPAN_TAG = re.compile(r"[BI]_.+|[bi][-_].+|.+-[BI]")


def count_labels(corpus: Corpus) -> dict[str, int]:
    """Counts entities by type, or else plain tags or classes; the commonest come first."""
    counts = Counter(label for example in corpus.examples for label in _labels(corpus, example))
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def file_problems(corpus: Corpus) -> list[str]:
    """Finds signs that one file is not read as the user meant. Reading a corpus reports them."""
    if find_task(corpus.task).reader:
        return []
    return [*_invalid_sequences(corpus), *_wrong_layout(corpus, count_labels(corpus))]


def label_problems(
    corpus: Corpus, kept_apart: Collection[str], known: Collection[str]
) -> list[str]:
    """Finds signs, in all the files together, that the labels are not what the user meant.

    Args:
        kept_apart: Labels that may look alike.
        known: The labels that the model, or the training data, already has.
    """
    task = find_task(corpus.task)
    views = [] if task.reader else [corpus]
    if task.has_classes and (task.reader or task.has_tags):
        views.append(corpus.classes_only())
    problems: list[str] = []
    for view in views:
        counts = count_labels(view)
        problems += _lookalikes(view, counts, kept_apart)
        # A model that rehearses keeps its other labels, so one is enough to teach it.
        has_others = "rehearsal" in task.settings and not set(known).issubset(counts)
        problems += _odd_labels(view, counts, has_others)
    return problems


def unrelated_files(parts: Sequence[Corpus]) -> list[str]:
    """Finds files that name their labels another way. Numbers beside names are an error."""
    labels = [count_labels(part) for part in parts] if parts[1:] else []
    files_with = Counter(label for found in labels for label in found)
    problems = []
    for part, found in zip(parts, labels, strict=False):
        if not found or any(files_with[label] > 1 for label in found):
            continue
        others = [label for label in files_with if label not in found]
        problem = f"its labels ({listing(found)}) are none of the other files' ({listing(others)})"
        if (
            others
            and all(map(_NUMBER.fullmatch, found))
            and not any(map(_NUMBER.fullmatch, others))
        ):
            raise file_error(part.path, problem, "Set --label_names to each number's name, from 0")
        if len(found) > 1 and len(others) > 1 and part is not parts[0]:
            problems.append(f"{part.path}: {problem}. If some mean the same, name them alike.")
    return problems


def data_problems(corpus: Corpus) -> list[str]:
    """Finds rare labels, and texts that occur again with other labels."""
    problems = []
    if rare := [label for label, count in count_labels(corpus).items() if count < _RARE]:
        problems.append(
            f"{corpus.path}: rare labels, seen fewer than {_RARE} times: {listing(rare)}. "
            "Check their spelling, or add examples."
        )
    first_seen: dict[str, Example] = {}
    conflicts = []
    for example in corpus.examples:
        first = first_seen.setdefault(_plain_text(example), example)
        if (first.tags, {*first.classes}) != (example.tags, {*example.classes}):
            conflicts.append((example, first))
    if conflicts:
        later, first = conflicts[0]
        place = name_line(corpus.origin_of(first).path, first.line)
        if first.origin != later.origin:
            place = locate_examples(corpus, [first])
        problems.append(
            f"{locate_examples(corpus, (one for one, _ in conflicts))}: a duplicate of {place} "
            "with different labels. Make them agree."
        )
    return problems


def overlap_problems(training: Corpus, held_out: Corpus) -> list[str]:
    """Finds dev or test examples that are also in the training data, whatever their labels."""
    seen = {_plain_text(example): example for example in reversed(training.examples)}
    if not (shared := [one for one in held_out.examples if _plain_text(one) in seen]):
        return []
    return [
        f"{locate_examples(held_out, shared)}: {len(shared):,} of {len(held_out.examples):,} "
        "examples are also in the training data, the first at "
        f"{locate_examples(training, [seen[_plain_text(shared[0])]])}. Scores on them will be too "
        "high; remove them from one file."
    ]


def _plain_text(example: Example) -> str:
    return unicodedata.normalize("NFC", "\n".join(" ".join(one.split()) for one in example.texts))


def line_of_token(corpus: Corpus, example: Example, position: int) -> int:
    """Returns a token's own line where each has one, and otherwise its sentence's."""
    return example.line + (position if corpus.origin_of(example).format == "conll" else 0)


def _labels(corpus: Corpus, example: Example) -> list[str]:
    if example.tags is None:
        return list(example.classes)
    if corpus.scheme in (None, "plain"):
        return known_tags(example)
    return [span.label for span in entities_of(example, str(corpus.scheme))]


def _invalid_sequences(corpus: Corpus) -> Iterator[str]:
    if corpus.scheme is None or corpus.scheme == "plain":
        return
    cases = []
    for example in corpus.examples:
        tags = example.tags or []
        for position, move in enumerate(zip([OUTSIDE, *tags], [*tags, OUTSIDE], strict=True)):
            if move == (OUTSIDE, OUTSIDE) or not example.unknown.isdisjoint(
                {position - 1, position}
            ):
                continue
            if not may_follow(*move, corpus.scheme):
                before = quote(move[0]) if position else "the start"
                after = quote(move[1]) if position < len(tags) else "the end"
                line = line_of_token(corpus, example, min(position, len(tags) - 1))
                cases.append((line, f"{after} after {before}"))
    if cases:
        yield (
            f"{locate_all(corpus.path, [line for line, _ in cases])}: invalid tag sequence for "
            f"the scheme {corpus.scheme}: {cases[0][1]}. It is read as the edge of an entity; "
            "correct it, or set --scheme."
        )


def _lookalikes(
    corpus: Corpus, counts: dict[str, int], kept_apart: Collection[str]
) -> Iterator[str]:
    groups = defaultdict(list)
    for label in counts:
        groups[without_marks(label)].append(label)
    if alike := [group for group in groups.values() if group[1:] and set(group) - set(kept_apart)]:
        rarer = {label for group in alike for label in group[1:]}
        examples = [e for e in corpus.examples if rarer.intersection(_labels(corpus, e))]
        yield (
            f"{locate_examples(corpus, examples)}: labels differ only in case or in marks: "
            f"{'; '.join(map(listing, alike[:5]))}. They count as different; to join them, set "
            f"{merge_flag(group[0] for group in alike)}."
        )


def refuse_lists_of_classes(corpus: Corpus, meant: Collection[str]) -> None:
    """Raises an error at a class such as `a;b`, where `a` and `b` are classes too."""
    if corpus.has_tags or find_task(corpus.task).reader:
        return
    labels = count_labels(corpus)
    parts = {label: [part.strip(" []'\"") for part in SEPARATORS.split(label)] for label in labels}
    alone = {found[0] for found in parts.values() if len(found) == 1} - {""}
    lists = {label for label, found in parts.items() if found[1:] and alone.issuperset(found)}
    lists -= set(meant)
    if examples := [one for one in corpus.examples if one.label in lists]:
        raise MekError(
            f"{locate_examples(corpus, examples)}: {quote(examples[0].label)} looks like several "
            "classes. Set --multi_label, or --nomulti_label if it is one."
        )


def _odd_labels(corpus: Corpus, counts: dict[str, int], has_others: bool) -> Iterator[str]:
    path, size, flag = corpus.path, len(corpus.examples), _flag_for_labels(corpus)
    has_one = len(counts) == 1 and sum(counts.values()) > 1 and not has_others
    if has_one and corpus.scheme in (None, "plain"):
        yield f"{path}: the only label is {listing(counts)}. Add others, or set {flag}."
    elif not corpus.has_tags and size >= 20 and len(counts) > size / 2:
        yield f"{path}: {size:,} texts have {len(counts):,} classes. Is {flag} right?"
    if problem := too_few_outside(corpus):
        yield problem


def too_few_outside(corpus: Corpus) -> str | None:
    """Describes partly labelled data that shows what is an entity, but hardly what is none."""
    unknown = sum(len(one.unknown) for one in corpus.examples)
    if corpus.scheme == "plain" or not unknown:
        return None
    tags = [tag for one in corpus.examples for tag in known_tags(one)]
    whole = [tag for one in corpus.examples if not one.unknown for tag in one.tags or ()]
    outside, inside = tags.count(OUTSIDE), len(tags) - tags.count(OUTSIDE)
    # Whole sentences may show that nearly every token is in a span, as with chunks.
    is_dense = len(whole) >= 100 and whole.count(OUTSIDE) < len(whole) / _INSIDE_FOR_EACH_OUTSIDE
    if is_dense or unknown <= inside or inside <= _INSIDE_FOR_EACH_OUTSIDE * outside:
        return None
    known = f"only {outside:,} tokens are" if outside else "no token is"
    return (
        f"{corpus.path}: {known} known to be O, beside {inside:,} in entities, so a model would "
        "find entities everywhere. Add fully labelled sentences, as a further --train file."
    )


def _wrong_layout(corpus: Corpus, counts: dict[str, int]) -> Iterator[str]:
    path, flag = corpus.path, _flag_for_labels(corpus)
    if not counts and not corpus.has_tags:
        yield f"{path}: no text has a label. If they are in another column, set {flag}."
    elif not counts:
        yield f"{path}: every tag is O. If the entities are in another column, set {flag}."
    if corpus.scheme == "plain" and OUTSIDE in counts:
        misspelt = [tag for tag in counts if _MISSPELT_SPAN_TAG.fullmatch(tag)]
        if misspelt or counts[OUTSIDE] > sum(counts.values()) / 2:
            yield (
                f"{path}: the tags are read as plain, so there will be no entities or span "
                "scores. To mark entities, write tags such as B-PER and I-PER."
            )
    if long := [
        e.line for e in corpus.examples if len(e.tags or ()) > _LONG_SENTENCE and not e.text
    ]:
        yield (
            f"{locate_all(path, long)}: a sentence has over {_LONG_SENTENCE:,} tokens. Check "
            "that a blank line, or a column named sentence_id, separates the sentences."
        )


def _flag_for_labels(corpus: Corpus) -> str:
    return "--tag_column" if corpus.has_tags else "--label_column"
