"""What the readers take and give: options, examples and a corpus."""

import codecs
from dataclasses import dataclass, field
from pathlib import Path

from mek.errors import MekError
from mek.settings import setting
from mek.text.schemes import SCHEMES, canonical_scheme

TASKS = ("tagger", "classifier")
FORMAT_NAMES = (
    "conll", "conllu", "conll2012", "aligned", "jsonl", "csv", "tsv", "lines", "fasttext",
)  # fmt: skip

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Example:
    """One labelled sentence or text, which starts at `line` of its file.

    For tagging it has `tokens` and `tags`, and where the file has raw text, `text` and the
    tokens' `offsets` in it. For classifying it has `text` and `label`. Tokens whose tag is not
    known are listed by position in `unknown`, and hold `O` in `tags`. `cuts` is None unless the
    entities came as character spans; then it lists the tokens that an entity's edge cut off the one
    before.
    """

    line: int
    tokens: list[str] | None = None
    tags: list[str] | None = None
    text: str | None = None
    label: str | None = None
    offsets: list[tuple[int, int]] | None = None
    unknown: frozenset[int] = frozenset()
    cuts: frozenset[int] | None = None


@dataclass
class Corpus:
    """A labelled file's examples, how it was read, and what the user should know about it."""

    path: Path
    task: str
    format: str
    examples: list[Example] = field(repr=False)
    scheme: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the content.

    `ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options))))` equals `options`.
    """

    format: str | None = setting(None, "The file's format, if the guess is wrong.", FORMAT_NAMES)
    encoding: str | None = setting(None, "The file's encoding, such as utf-8 or cp1251.")
    word_column: str | None = setting(
        None, "The words' column: a name, or a number from 1 (-1 is the last). Default: the first."
    )
    tag_column: str | None = setting(
        None, "The tags' column, by name or number. Default: the last; upos in CoNLL-U."
    )
    text_column: tuple[str, ...] | None = setting(
        None, "The text's column, by name or number. Several, as in title,body, are joined."
    )
    label_column: str | None = setting(None, "The class's column, by name or number.")
    coarse_labels: bool | None = setting(None, "Cut each class at its colon: LOC:city is LOC.")
    scheme: str | None = setting(None, f"The tag scheme. One of: {', '.join(SCHEMES)}.")
    unknown_tag: str | None = setting(
        None, "The tag of a token whose real tag is not known. Default: ? among span tags."
    )
    delimiter: str | None = setting(None, "What separates columns: a character, tab or space.")
    header: bool | None = setting(None, "Whether the first row names the columns.")

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMAT_NAMES:
            raise MekError(
                f"`format` must be one of: {', '.join(FORMAT_NAMES)}. "
                f"Received: format={self.format!r}."
            )
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.scheme is not None:
            object.__setattr__(self, "scheme", canonical_scheme(self.scheme))
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _delimiter(self.delimiter))
        for name in ("word_column", "tag_column", "label_column"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        if (columns := self.text_column) is not None:
            several = columns if isinstance(columns, list | tuple) else [columns]
            object.__setattr__(self, "text_column", tuple(map(str, several)))


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)  # also refuses codecs, such as hex, that are not text
    except (LookupError, UnicodeError):
        raise MekError(
            "`encoding` must name a text encoding, such as utf-8, utf-16 or cp1252. "
            f"Received: encoding={name!r}."
        ) from None


def _delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise MekError(
            "`delimiter` must be tab, space or one character other than a quote. "
            f"Received: delimiter={given!r}."
        )
    return delimiter
