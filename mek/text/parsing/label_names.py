"""Turns a label as a file writes it, an id or an untidy word, into its name."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence

from mek.text.examples import Example, ReadOptions
from mek.text.parsing.annotations import listed, mapping
from mek.text.parsing.input_file import InputFile, InputRows
from mek.text.parsing.json_values import get, parse_values
from mek.text.plain import plain_text, plain_word
from mek.text.readers import columnar
from mek.text.schemes import OUTSIDE, UNKNOWN_MARK, is_span_tag
from mek.text.spellings import tidy

_HUGGING_FACE_INFO = "dataset_info.json"
_ID = re.compile(r"\s*(-?[0-9]{1,9})(?:\.0*)?\s*")
_NO_LABEL = ("-1", "-100")  # as Hugging Face's datasets and transformers write it
_OTHER_FORMS = (
    re.compile(r"(?P<role>[BIMESLU])_(?P<type>.+)"),
    re.compile(r"(?![BIESLU]-)(?P<type>.+)[-_](?P<role>[BIMESLU])"),
)
_LOOSE_SPAN_TAG = re.compile(r"([BIMESLUbimeslu]) ?- ?(.+)")


def known_names(source: InputFile) -> Sequence[str]:
    """Returns the names of the ids, from the flag or else from the data set."""
    column = source.label_column
    return source.options.label_names or (hugging_face_names(source, column) if column else ())


def hugging_face_names(source: InputFile, column: str) -> list[str]:
    """Returns the names that a Hugging Face data set keeps for a column's ids, if any."""
    if isinstance(source, InputRows):
        return _described_names(source, [source.features or ""], column)
    described = [columnar.description(shard) or "" for shard in source.shards[:1]]
    if names := _described_names(source, described, column):
        return names
    path = (source.path if source.is_folder else source.path.parent) / _HUGGING_FACE_INFO
    if not path.is_file():
        return []
    beside = InputFile(path, ReadOptions(), warnings=source.warnings)
    return _described_names(beside, beside.lines, column)


def _described_names(source: InputFile, lines: list[str], column: str) -> list[str]:
    for _, value in parse_values(source, lines):
        info = mapping(mapping(value).get("info", value))
        feature = get(mapping(info.get("features")), column)
        # A list of ids is described as [{...}], or as {"feature": {...}}.
        feature = mapping(next(iter(listed(feature)), feature))
        return list(map(str, listed(mapping(feature.get("feature", feature)).get("names"))))
    return []


def name_ids(source: InputFile, examples: list[Example]) -> list[Example]:
    """Replaces ids among the tags, or else the classes. An id of -1 stands for no label."""
    labels = {label for one in examples for label in one.tags or one.classes if label.strip()}
    ids = set(filter(_ID.fullmatch, labels))
    if not ids:
        return examples
    if not (names := known_names(source)):
        if ids == labels:
            _warn_of_unnamed_ids(source, examples)
        return examples
    if ids != labels and labels <= set(names):  # names, of which some are numbers
        return examples
    if labels <= set(names) and any(str(at) != one for at, one in enumerate(names)):
        source.warn(
            "the labels are read as ids, from 0, though they are also among --label_names. If they "
            "are names already, give each id its own number as its name"
        )

    def name(label: str, line: int) -> str | None:
        if not (match := _ID.fullmatch(label)):
            return label
        if match[1] in _NO_LABEL:
            return None
        if not 0 <= int(match[1]) < len(names):
            raise source.error(
                f"the id {match[1]} has no name, as the names are for 0 to {len(names) - 1}",
                "Set --label_names to a name for each id, from 0",
                line,
            )
        return names[int(match[1])]

    named, unlabelled = [], []
    for one in examples:
        found = [name(label, one.line) for label in one.tags or one.classes]
        known = [label for label in found if label is not None]
        if found and not known:
            unlabelled.append(one.line)
        elif one.tags is not None:
            unknown = frozenset(at for at, tag in enumerate(found) if tag is None)
            tags = [tag or OUTSIDE for tag in found]
            named.append(dataclasses.replace(one, tags=tags, unknown=unknown))
        elif one.labels is not None:
            named.append(dataclasses.replace(one, labels=tuple(known)))
        else:
            named.append(dataclasses.replace(one, label=known[0]))
    if not named:
        raise source.error("every label is -1, which stands for none", "Give a labelled split")
    source.warn_of_lines(unlabelled, "skipped an example whose label is -1, which stands for none")
    return named


def _warn_of_unnamed_ids(source: InputFile, examples: list[Example]) -> None:
    if examples[0].tags and source.options.scheme is None:
        source.warn(
            "the tags are numbers, so they mark no entities. Name them with --label_names, or set "
            "--scheme=plain"
        )
    # -1 is a class beside 1, or beside 0 and 1, unless it is as rare as a gap would be.
    counts = Counter(one.label for one in examples)
    if counts["-1"]:
        is_scale = counts["1"] and (counts["-2"] or not counts["2"])
        if not is_scale or counts["-1"] < len(examples) / 50:
            source.warn_of_lines(
                [one.line for one in examples if one.label == "-1"],
                "-1 is read as a class. If it stands for no label, set --label_names",
            )


def tidy_class(source: InputFile, label: str) -> str:
    """Normalises a class name. One of only invisible characters becomes empty."""
    name = tidy(label.partition(":")[0] if source.options.coarse_labels else label)
    return name if plain_text(name).strip() else ""


def _with_prefix_first(names: dict[str, str]) -> dict[str, str]:
    """Rewrites a file's tags if all but `O` are written as `B_PER`, or all as `PER-B`."""
    for form in _OTHER_FORMS if OUTSIDE in names.values() else ():
        found = {tag: form.fullmatch(name) for tag, name in names.items() if name != OUTSIDE}
        if all(found.values()):
            return names | {tag: m.expand(r"\g<role>-\g<type>") for tag, m in found.items() if m}
    return names


def respell_tags(source: InputFile, examples: list[Example]) -> list[Example]:
    """Tidies tags. Among span tags, `b - PER` can only be `B-PER`, and `o` only `O`."""
    options = source.options
    written = {tag for one in examples for tag in one.tags or ()}
    mark = options.unknown_tag or UNKNOWN_MARK
    names = {tag: tidy(tag) or tag for tag in written - {mark}}
    if options.scheme != "plain":
        names = _with_prefix_first(names)
    loose = {
        tag: _LOOSE_SPAN_TAG.fullmatch(name) or _LOOSE_SPAN_TAG.fullmatch(plain_word(name))
        for tag, name in names.items()
    }
    others = {plain_word(names[tag]) for tag, match in loose.items() if not match}
    has_signs = others or any(map(is_span_tag, written))
    if options.scheme != "plain" and others <= {"O", "o"} and any(loose.values()) and has_signs:
        names = {tag: f"{m[1].upper()}-{m[2]}" if m else OUTSIDE for tag, m in loose.items()}
    if all(tag == name for tag, name in names.items()):
        return examples
    return [
        dataclasses.replace(one, tags=[names.get(tag, tag) for tag in one.tags or ()])
        for one in examples
    ]
