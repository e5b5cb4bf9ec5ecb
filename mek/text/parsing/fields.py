"""Finds the columns of a table, or the keys of a JSON object, by name, number or content."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from mek.errors import MekError
from mek.text.parsing.input_file import COLUMN_FLAGS, InputFile, listing

# Usual names, the likeliest first.
TEXT_NAMES = (
    *("text", "sentence", "review", "review_text", "tweet", "utterance", "message", "content"),
    *("body", "description", "document", "comment", "comment_text", "question", "query", "phrase"),
)
LABEL_NAMES = (
    *("label", "labels", "class", "class_index", "category", "intent", "sentiment", "target"),
    *("topic", "polarity", "tag"),
)
WORD_NAMES = ("tokens", "words", "token", "word", "form")
TAG_NAMES = (
    *("tags", "ner_tags", "ner", "tag", "labels", "label", "slots"),
    *("upos", "pos_tags", "pos"),
)
SPAN_NAMES = ("spans", "entities", "label", "labels", "annotations")

_TITLE_NAMES = ("title", "subject", "headline")
_BODY_NAMES = ("content", "body", "description")
# In any language: #N/A, #DIV/0!, #¿NOMBRE?, #Н/Д. Then those that have no mark, and LibreOffice's.
_SHEET_ERROR = regex.compile(
    r"#[¡¿]?\p{Lu}[\p{Lu}/0_.]+[!?]|#\p{Lu}/\p{Lu}|#(?:NV|YOK|HIÁNYZIK|GETTING_DATA)|Err:[57]\d\d"
)
_COLUMN_NUMBER = re.compile(r"-?[0-9]{1,9}")


def fold(name: str) -> str:
    """Normalises a column's name, so that ` Class Index` equals `class_index`."""
    return "_".join(unicodedata.normalize("NFC", name.casefold()).replace("-", " ").split())


def column_name(names: Sequence[str], at: int) -> str:
    """Numbers a column that has no name of its own."""
    is_named = at < len(names) and names[at] and names.index(names[at]) == at
    return names[at] if is_named else f"column_{at + 1}"


def is_sheet_error(cell: str) -> bool:
    """Tells whether a cell is what a spreadsheet shows for a formula that failed."""
    return bool(_SHEET_ERROR.fullmatch(cell.strip()))


def given_names(*given: str | None) -> list[str]:
    """Folds the columns that flags give by name, and leaves out those given by number."""
    return [fold(name) for name in given if name and not name.lstrip("-").isdigit()]


def span_names(source: InputFile) -> tuple[str, ...]:
    given = source.options.tag_column
    return (fold(given), *SPAN_NAMES) if given else SPAN_NAMES


def word_names(source: InputFile) -> tuple[str, ...]:
    given = source.options.word_column
    return (fold(given), *WORD_NAMES) if given else WORD_NAMES


def find_named(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """Returns the positions of those `wanted` names that occur, in the order wanted."""
    folded = [fold(name) for name in names]
    return [folded.index(name) for name in wanted if name in folded]


def keys_named(keys: Sequence[str], wanted: Iterable[str]) -> list[str]:
    """Returns those `wanted` names that occur, as the file spells them."""
    return [keys[index] for index in find_named(keys, wanted)]


def find_given(
    source: InputFile,
    flag: str,
    given: str,
    names: Sequence[str],
    width: int,
    line: int | None = None,
) -> int:
    """Returns the position of the column that the user gave, by name or by number."""
    if given in names:
        return names.index(given)
    if _COLUMN_NUMBER.fullmatch(given):
        if 1 <= abs(number := int(given)) <= width:
            return number - 1 if number > 0 else width + number
    elif found := find_named(names, [fold(given)]):
        return found[0]
    choices = f"one of {listing(names, 20)}, or " if names else ""
    raise source.error(
        f"there is no column {given!r}",
        f"Set --{flag} to {choices}a number from 1 to {width}",
        line,
    )


def are_predictions(names: Sequence[str]) -> bool:
    """Tells the columns or keys that mek writes."""
    return {"text", "confidence"} <= set(map(fold, names))


def forget_absent_columns(source: InputFile, names: Sequence[str]) -> None:
    """Lets mek's predictions be read beside a file whose columns have to be named by flags."""
    present = set(map(fold, names))
    for flag in COLUMN_FLAGS:
        given = getattr(source.options, flag) or ()
        parts = given.split(",") if isinstance(given, str) else given
        if given_names(*parts) and {fold(",".join(parts)), *map(fold, parts)}.isdisjoint(present):
            source.forget_columns([flag])
            source.warn(f"has no column {listing(parts)}, so it is read as mek's predictions are")


def find_text(
    source: InputFile,
    names: Sequence[str],
    columns: Sequence[Sequence[str]],
    label: int | None = None,
) -> list[int]:
    """Returns the positions of the columns that hold the text. `columns` are sample values."""
    if given := source.options.text_column:
        return [find_given(source, "text_column", name, names, len(columns)) for name in given]
    if named := [index for index in find_named(names, TEXT_NAMES) if index != label]:
        has_title = fold(names[named[0]]) in _BODY_NAMES
        titles = find_named(names, _TITLE_NAMES) if has_title else []
        return [index for index in titles if index != label][:1] + named[:1]

    free = [index for index in range(len(columns)) if index != label and any(columns[index])]
    if not free:
        raise source.error("no column holds text", "Name one with --text_column")
    main = max(free, key=lambda index: sum(map(len, set(columns[index]))))
    chosen = [index for index in free if index == main or is_prose(columns[index])]
    if label is None and chosen == free and len(free) == 2 and not names:
        chosen = [main]  # the other is a label of several words
    if names and (len(free) > 1 + (label is None) or not is_prose(columns[main])):
        source.warn(
            f"took the text from {listing(names[index] for index in chosen)}. "
            "To choose, set --text_column"
        )
    return chosen


def find_text_and_label(
    source: InputFile, names: Sequence[str], columns: Sequence[Sequence[str]]
) -> tuple[list[int], int]:
    """Returns the positions of the text's columns and of the class's."""
    if given := source.options.label_column:
        label = find_given(source, "label_column", given, names, len(columns))
        return find_text(source, names, columns, label), label
    if source.class_fields:
        sole = None if source.class_fields[1:] else names.index(source.class_fields[0])
        text = find_text(source, names, columns, sole)
        return text, names.index(annotated_class(source, [names[at] for at in text], names))
    if named := find_named(names, LABEL_NAMES):
        for other in named[1:]:
            _check_second_class_column(source, names, columns, named[0], other)
        return find_text(source, names, columns, named[0]), named[0]

    text = find_text(source, names, columns)
    others = [index for index, values in enumerate(columns) if index not in text and any(values)]
    repeating = [index for index in others if 1 < len(set(columns[index])) < len(columns[index])]
    candidates = others if len(others) == 1 else repeating
    if len(candidates) != 1:
        choices = listing(names, 20) if names else f"1 to {len(columns)}"
        raise source.error(
            "cannot tell which column holds the class", f"Set --label_column to one of {choices}"
        )
    if names and len(others) > 1:
        source.warn(f"took the class from {names[candidates[0]]!r}. To choose, set --label_column")
    return text, candidates[0]


def annotated_class(source: InputFile, texts: Sequence[str], names: Sequence[str]) -> str:
    """Returns the one field that Label Studio's annotators can have chosen the class in."""
    found = [name for name in source.class_fields or () if name in names and name not in texts]
    if len(found) != 1:
        raise source.error(
            f"cannot tell the annotators' class among {listing(found or names)}",
            "Set --label_column. Only Label Studio's full JSON keeps imported fields apart",
        )
    return found[0]


def _check_second_class_column(
    source: InputFile,
    names: Sequence[str],
    columns: Sequence[Sequence[str]],
    first: int,
    other: int,
) -> None:
    """Warns or fails if two columns have usual names for the class, unless they correspond."""
    pairs = set(zip(columns[first], columns[other], strict=False))
    if not any(columns[other]) or len(pairs) == len({*columns[first]}) == len({*columns[other]}):
        return
    if fold(names[first]) not in ("label", "labels", "class") or not any(columns[first]):
        raise conflict_error(source, "label_column", names[first], names[other])
    source.warn(
        f"took the class from {names[first]!r}, not {names[other]!r}. To choose, set --label_column"
    )


def conflict_error(
    source: InputFile, flag: str, first: str, second: str, line: int | None = None
) -> MekError:
    return source.error(
        f"both {first!r} and {second!r} could hold the labels, and they differ",
        f"Set --{flag} to the right one",
        line,
    )


def tags_as_features(source: InputFile) -> MekError:
    return source.error(
        "--feature_columns names the tags, which the model would only copy",
        "Leave that column out, or set --tag_column",
    )


def join_text(parts: Iterable[str]) -> str:
    """Joins the cells of several text columns."""
    return " ".join(part for part in parts if part.strip())


def is_prose(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    wordy = sum(" " in value and not value[:4].isdigit() for value in filled)  # not dates
    is_long = sum(value.count(" ") for value in filled) > 5 * len(filled)
    return wordy > len(filled) / 2 and (is_long or len(set(filled)) > len(filled) * 0.7)
