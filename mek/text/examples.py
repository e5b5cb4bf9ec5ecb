"""What the readers take and give: options, examples and a corpus."""

import codecs
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from mek.errors import MekError
from mek.settings import setting
from mek.text.schemes import SCHEMES, Span, canonical_scheme
from mek.text.tokenizer import Tokenizer

FORMAT_NAMES = (
    "conll", "conllu", "conll2012", "aligned", "jsonl", "records", "csv", "tsv", "lines",
    "fasttext", "brat", "tagged_words",
)  # fmt: skip
OFFSET_UNITS = ("code_points", "utf16", "graphemes")

_LEAST_DOCUMENTS = 10
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Origin(NamedTuple):
    """The file that an example was read from."""

    path: Path | str
    format: str


@dataclass(frozen=True)
class Example:
    """One labelled sentence or text, which starts at `line` of its file.

    For tagging it has `tokens` and `tags`, and where the file has raw text, `text` and the
    tokens' `offsets` in it. For classifying it has `text`, and `label` or else any number of
    `labels`. For a joint model it has tags and a `label`. Tokens whose tag is not known are listed
    by position in `unknown`, and hold `O` in `tags`. `cuts` is None unless the entities came as
    character spans; then it lists the tokens that an entity's edge cut off the one before.
    `features` holds each token's values in the feature columns, if any were asked for.
    `opens_document` tells whether the file marks a new document just before it. It has an
    `origin` if its corpus is of several files. For the spans task, `inner` has the entities that
    overlap those of `tags`. `others` has the rest of its row, if that was asked for. A task with a
    reader of its own has a subclass.
    """

    line: int
    tokens: list[str] | None = None
    tags: list[str] | None = None
    text: str | None = None
    label: str | None = None
    offsets: list[tuple[int, int]] | None = None
    unknown: frozenset[int] = frozenset()
    cuts: frozenset[int] | None = None
    labels: tuple[str, ...] | None = None
    features: list[tuple[str, ...]] | None = None
    opens_document: bool = False
    origin: Origin | None = field(default=None, kw_only=True)
    inner: tuple[Span, ...] = field(default=(), kw_only=True)
    others: Mapping[str, Any] | None = field(default=None, kw_only=True)

    @property
    def classes(self) -> tuple[str, ...]:
        """The text's one class, or its labels."""
        return self.labels or (() if self.label is None else (self.label,))

    @property
    def texts(self) -> list[str]:
        """All that a model reads of it."""
        return [" ".join(self.tokens) if self.tokens else self.text or ""]

    def with_classes(self, names: Mapping[str, str]) -> Self:
        """Returns a copy whose `classes` have the new names that they are mapped to."""
        classes = tuple(dict.fromkeys(names.get(label, label) for label in self.classes))
        if self.label is None:
            return dataclasses.replace(self, labels=self.labels and classes)
        return dataclasses.replace(self, label=classes[0])

    def count_tokens(self, tokenizer: Tokenizer) -> int:
        return len(self.tokens or ()) or sum(len(tokenizer.split(text)) for text in self.texts)

    def with_features(self, words: list[str]) -> list[Any]:
        """Returns its words as a model takes them: alone, or each as `(word, *features)`."""
        if self.features is None:
            return words
        return [(word, *values) for word, values in zip(words, self.features, strict=True)]


@dataclass
class Corpus:
    """A labelled file's examples, how it was read, and what the user should know about it.

    For several files, `path` and `format` name them all, as in `a.conll + b.jsonl`. It has a
    `tokenizer` once one has been fitted to it. `is_cut` tells that its examples are the sentences
    of the file's documents.
    """

    path: Path | str
    task: str
    format: str
    examples: list[Example] = field(repr=False)
    scheme: str | None = None
    warnings: list[str] = field(default_factory=list)
    tokenizer: Tokenizer | None = field(default=None, repr=False, compare=False)
    is_cut: bool = False

    @property
    def has_tags(self) -> bool:
        return self.scheme is not None

    @property
    def has_documents(self) -> bool:
        """Whether the file marks documents, and enough of them hold several sentences."""
        files = {
            one.origin for one in self.examples if not one.origin or one.origin.format != "brat"
        }
        further_files = max(len(files) - 1, 0)
        marked = sum(example.opens_document for example in self.examples) - further_files
        return _LEAST_DOCUMENTS <= marked <= len(self.examples) / 2

    def origin_of(self, example: Example) -> Origin:
        return example.origin or Origin(self.path, self.format)

    def classes_only(self) -> "Corpus":
        """Returns a corpus with classes as a classifier would have read it."""
        examples = [
            Example(one.line, text=one.text or one.texts[0], label=one.label, origin=one.origin)
            for one in self.examples
        ]
        return dataclasses.replace(self, task="classifier", examples=examples, scheme=None)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the content.

    `ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options))))` equals `options`.
    """

    format: str | None = setting(
        None, "The file's format, if the guess is wrong.", FORMAT_NAMES, any_task=True
    )
    encoding: str | None = setting(
        None, "The file's encoding, such as utf-8 or cp1251.", any_task=True
    )
    word_column: str | None = setting(
        None,
        "The words' column: a name, or a number from 1 (-1 is the last). Default: the first.",
        remembered=True,
    )
    tag_column: str | None = setting(
        None,
        "The tags' column, by name or number. Default: the last. In CoNLL-U, upos, or a key "
        "such as NER. Levels of nesting may be listed, as in 2,3.",
        remembered=True,
    )
    feature_columns: tuple[str, ...] | None = setting(
        None,
        "Further columns that a tagger reads beside each word, by name or number.",
        remembered=True,
    )
    text_column: tuple[str, ...] | None = setting(
        None,
        "The text's column, by name or number. Several, as in title,body, are joined.",
        remembered=True,
    )
    label_column: str | None = setting(
        None, "The class's column, by name or number.", remembered=True
    )
    multi_label: bool | None = setting(
        None, "Let a text have any number of classes.", remembered=True
    )
    label_separator: str | None = setting(
        None,
        "What separates a text's classes: a character or space. Default: ; or |, else a comma.",
        remembered=True,
    )
    coarse_labels: bool | None = setting(
        None, "Cut each class at its colon: LOC:city is LOC.", remembered=True
    )
    scheme: str | None = setting(None, f"The tag scheme. One of: {', '.join(SCHEMES)}.")
    unknown_tag: str | None = setting(
        None,
        "The tag of a token whose real tag is not known. Default: ? among span tags.",
        remembered=True,
    )
    delimiter: str | None = setting(
        None, "What separates columns: a character, tab or space.", any_task=True
    )
    header: bool | None = setting(None, "Whether the first row names the columns.", any_task=True)
    sheet: str | None = setting(
        None,
        "The sheet of a workbook, or the file in a zip archive: a name, or a number from 1. Or the "
        "name of a JSON file's split.",
        any_task=True,
    )
    label_names: tuple[str, ...] | None = setting(
        None,
        "The names of the tags or classes that are written as ids, from id 0.",
        remembered=True,
    )
    merge_labels: tuple[str, ...] | None = setting(
        None,
        "Spellings to keep apart. A label that differs from one only in case, spacing or "
        "punctuation becomes it.",
        remembered=True,
    )
    offsets: str | None = setting(None, "What the offsets of spans count.", OFFSET_UNITS)
    annotator: str | None = setting(
        None, "Whose annotations to read, in an export of Label Studio or Prodigy."
    )

    def __post_init__(self) -> None:
        for name, choices in (("format", FORMAT_NAMES), ("offsets", OFFSET_UNITS)):
            if getattr(self, name) not in (None, *choices):
                raise MekError(
                    f"`{name}` must be one of: {', '.join(choices)}. "
                    f"Received: {name}={getattr(self, name)!r}."
                )
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.scheme is not None:
            object.__setattr__(self, "scheme", canonical_scheme(self.scheme))
        for name in ("delimiter", "label_separator"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, _one_character(name, getattr(self, name)))
        if self.label_separator and not self.multi_label:
            raise MekError("--label_separator does nothing without --multi_label.")
        for name in ("word_column", "tag_column", "label_column", "sheet", "annotator"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        for name in ("text_column", "feature_columns", "label_names", "merge_labels"):
            if (columns := getattr(self, name)) is not None:
                several = columns if isinstance(columns, list | tuple) else [columns]
                object.__setattr__(self, name, tuple(map(str, several)))
        for name in ("label_names", "merge_labels"):
            if not all(label.strip() for label in getattr(self, name) or ()):
                raise MekError(
                    f"--{name} must list names between commas, and none may be empty. "
                    f"Received: {','.join(getattr(self, name))}."
                )
        if any(name.startswith("-") for name in self.feature_columns or ()):
            raise MekError(
                "--feature_columns must count from the left, since text to tag has no tags. "
                f"Received: {','.join(self.feature_columns or ())}."
            )


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)  # also refuses codecs, such as hex, that are not text
    except (LookupError, UnicodeError):
        raise MekError(
            "`encoding` must name a text encoding, such as utf-8, utf-16 or cp1252. "
            f"Received: encoding={name!r}."
        ) from None


def _one_character(name: str, given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise MekError(
            f"`{name}` must be tab, space or one character other than a quote. "
            f"Received: {name}={given!r}."
        )
    return delimiter
