"""Line-aligned files in one folder: `seq.in` has the words, `seq.out` tags, `label` classes."""

from pathlib import Path

from mek.io.compression import COMPRESSED_SUFFIXES
from mek.text.examples import Example
from mek.text.parsing.input_file import CLASSES, TAGS, InputFile, InputRows
from mek.text.tokenizer import words_between_spaces

_SEQ_IN, _SEQ_OUT, _LABEL = "seq.in", "seq.out", "label"


def recognise(source: InputFile) -> str | None:
    if source.shards or isinstance(source, InputRows):
        return None
    path = source.path
    name = path.stem if path.suffix in COMPRESSED_SUFFIXES else path.name
    if not (path.is_dir() or (name in (_SEQ_IN, _SEQ_OUT, _LABEL) and path.exists())):
        return None
    if not path.is_dir() and not _find(source, _SEQ_IN):
        return None
    has_only_labels = _find(source, _LABEL) and not _find(source, _SEQ_OUT)
    return CLASSES if name == _LABEL or has_only_labels else TAGS


def read(source: InputFile, kind: str) -> list[Example]:
    words = _open(source, _SEQ_IN)
    labels = _open(source, _SEQ_OUT if kind == TAGS else _LABEL)
    texts, targets = _without_blank_end(words.lines), _without_blank_end(labels.lines)
    if len(texts) != len(targets):
        raise labels.error(
            f"it has {len(targets):,} lines, but {words.path.name} has {len(texts):,}",
            "Give both one line for each example",
        )
    examples = []
    for number, (text, target) in enumerate(zip(texts, targets, strict=True), 1):
        tokens, tags = words_between_spaces(text), words_between_spaces(target)
        if not tokens and not tags:
            continue
        if kind == CLASSES:
            examples.append(Example(number, text=text, label=target))
        elif len(tokens) == len(tags):
            examples.append(Example(number, tokens, tags))
        else:
            raise labels.error(
                f"there are {len(tags)} tags for the {len(tokens)} words in {words.path.name}",
                "Give each word one tag",
                number,
            )
    return examples


def has_classes(source: InputFile) -> bool:
    return bool(_find(source, _LABEL))


def _find(source: InputFile, name: str) -> Path | None:
    folder = source.path if source.path.is_dir() else source.path.parent
    paths = (folder / f"{name}{suffix}" for suffix in ("", *COMPRESSED_SUFFIXES))
    return next((path for path in paths if path.is_file()), None)


def _open(source: InputFile, name: str) -> InputFile:
    if path := _find(source, name):
        return InputFile(path, source.options, warnings=source.warnings)
    raise source.error(
        f"there is no {name} {'in this folder' if source.path.is_dir() else 'beside it'}",
        f"Name a labelled file, or a folder that holds {_SEQ_IN} with {_SEQ_OUT} or {_LABEL}",
    )


def _without_blank_end(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]
