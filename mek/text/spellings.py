"""Gives labels that a person would take for the same, such as `Lost` and `lost`, one spelling."""

import dataclasses
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import regex

from mek.text.examples import Corpus, Example
from mek.text.parsing.input_file import quote
from mek.text.parsing.unknown_tags import known_tags
from mek.text.places import locate_examples
from mek.text.plain import plain_word
from mek.text.schemes import is_span_tag

_IGNORED = re.compile(r"(?<=\d)\.0+$|(?<=\w)\.$|(?<!\d)\s|\s(?!\d)")
_MARKS = regex.compile(r"[\u0300-\u036f\ufe0f]|[^\p{L}\p{M}\p{N}$]")  # PRP$ is not a typo of PRP
_MOST_SHOWN, _MOST_IN_A_FLAG = 5, 50


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


def label_key(label: str) -> str:
    """Returns a key that ignores a label's case, spacing and invisible characters."""
    return _IGNORED.sub("", plain_word(label)).casefold()


def without_marks(label: str) -> str:
    """Returns a key that also ignores accents and punctuation, but keeps `C++` and `-1`."""
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", label_key(label)))
    return bare if sum(map(str.isalpha, bare)) > 1 else label_key(label)


def merge_flag(labels: Iterable[str]) -> str:
    return f"--merge_labels={shlex.quote(','.join(list(labels)[:_MOST_IN_A_FLAG]))}"


def unify_spellings(
    parts: Sequence[Corpus],
    listed: Collection[str],
    known_labels: Collection[str],
    known_classes: Collection[str],
) -> None:
    """Respells the labels of each file's corpus in place, and adds a warning to it.

    Args:
        listed: The spellings that the user chose, by `merge_labels`.
        known_labels: Those of the model or the training data. They come before the commonest.
        known_classes: The same for a joint model's classes.
    """
    listed = [tidy(label) for label in listed]
    if parts[0].scheme is not None:
        _unify(parts, _types, _rename_types, listed, known_labels)
    known = known_labels if parts[0].scheme is None else known_classes
    _unify(parts, lambda _, one: one.classes, _rename_classes, listed, known)


def _unify(
    parts: Sequence[Corpus],
    labels_of: Callable[[Corpus, Example], Iterable[str]],
    rename: Callable[[Corpus, Example, dict[str, str]], Example],
    listed: Collection[str],
    known: Collection[str],
) -> None:
    counts = Counter(label for p in parts for one in p.examples for label in labels_of(p, one))
    are_plain_tags = labels_of is _types and any(part.scheme == "plain" for part in parts)
    chosen = _listed_spellings(counts, listed, known)
    others = Counter({label: count for label, count in counts.items() if label not in chosen})
    guessed = _usual_spellings(others, known, are_plain_tags)
    names = {label: name for label, name in (chosen | guessed).items() if label != name}
    for part in parts if names else ():
        found = [(one, label) for one in part.examples for label in labels_of(part, one)]
        if told := [(one, label) for one, label in found if guessed.get(label, label) != label]:
            changes = {label: guessed[label] for _, label in told}
            place = locate_examples(part, (one for one, _ in told))
            part.warnings.append(f"{place}: {_describe(changes)}")
        part.examples = [rename(part, one, names) for one in part.examples]


def _listed_spellings(
    labels: Iterable[str], listed: Collection[str], known: Collection[str]
) -> dict[str, str]:
    """Gives each label that is like a listed one the nearest of those."""
    ways = [(key, {key(one): one for one in listed}) for key in (str, label_key, without_marks)]
    chosen: dict[str, str] = {}
    for label in labels if listed else ():
        for key, names in ways[: 2 if label in known else 3]:
            if key(label) in names:
                chosen.setdefault(label, names[key(label)])
    return chosen


def _usual_spellings(
    counts: Counter[str], known: Collection[str], are_plain_tags: bool
) -> dict[str, str]:
    """Gives each label a known spelling, or else the commonest."""

    def key(label: str) -> str:
        # Case tells single letters apart, and the codes of some tag sets, such as Ng and NG.
        letters = _IGNORED.sub("", plain_word(label))
        is_code = are_plain_tags and not (len(letters) > 2 and letters.isalpha())
        return letters if is_code or (len(letters) == 1 and letters.isalpha()) else label_key(label)

    seen: Counter[str] = Counter()
    for label, count in counts.items():
        seen[plain_word(label)] += count
    groups = defaultdict(list)
    for label in (*known, *counts):
        groups[key(label)].append(label)
    kept = set(known)

    def rank(one: str) -> tuple[bool, int, bool, int]:
        return one in kept, seen[plain_word(one)], one == plain_word(one), counts[one]

    best = {name: max(group, key=rank) for name, group in groups.items()}
    return {label: label if label in kept else best[key(label)] for label in counts}


def _describe(changes: dict[str, str]) -> str:
    shown = [f"{quote(label)} as {quote(name)}" for label, name in changes.items()]
    more = f" and {len(shown) - _MOST_SHOWN:,} more" * (len(shown) > _MOST_SHOWN)
    apart = [pair for pair in changes.items() if len(set(map(plain_word, pair))) > 1]
    flag = merge_flag(dict.fromkeys(one for pair in apart for one in pair if one.isprintable()))
    return (
        f"labels differ only in case or spelling, so read {', '.join(shown[:_MOST_SHOWN])}{more}."
        + f" To keep them apart, set {flag}." * bool(apart)
    )


def _types(corpus: Corpus, example: Example) -> list[str]:
    """Returns each token's entity type, or its plain tag."""
    if corpus.scheme == "plain":
        return known_tags(example)
    of_tags = [tag[2:] for tag in example.tags or () if tag[1:] and is_span_tag(tag)]
    return of_tags + [span.label for span in example.inner]


def _rename_types(corpus: Corpus, example: Example, names: dict[str, str]) -> Example:
    start = 0 if corpus.scheme == "plain" else 2
    tags = [tag[:start] + names.get(tag[start:], tag[start:]) for tag in example.tags or ()]
    inner = tuple(one._replace(label=names.get(one.label, one.label)) for one in example.inner)
    return dataclasses.replace(example, tags=tags, inner=inner)


def _rename_classes(corpus: Corpus, example: Example, names: dict[str, str]) -> Example:
    return example.with_classes(names)
