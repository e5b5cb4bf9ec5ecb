"""The fields of `mek.json`, with their types. docs/reference/model-folder.md describes them."""

import dataclasses
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from mek.errors import MekError, file_error
from mek.text.corpus import ReadOptions
from mek.text.schemes import SCHEMES
from mek.text.tokenizer import Tokenizer
from mek.vectors.casing import CASES

REMEDY = "Copy the whole model folder again, or train again"

Record = TypeVar("Record")
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Positive = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]


def _keys_of(record: type) -> Any:
    """Returns the type of a dict that has no key but a dataclass's fields."""
    names = tuple(field.name for field in dataclasses.fields(record))
    return dict[Literal[names], Any]  # type: ignore[valid-type]


class _Closed(msgspec.Struct, forbid_unknown_fields=True):
    """A part of the manifest to which a task cannot add fields."""


class _Text(_Closed):
    tokenizer: _keys_of(Tokenizer)  # type: ignore[valid-type]
    clean: bool
    max_tokens: Count
    features: list[str]
    longest: Count
    joins_paragraphs: bool = False


class _TokenFeatures(_Closed):
    shapes: bool
    columns: Count
    terms: bool = False


class _Table(_Closed):
    name: str
    case: Literal[CASES]  # type: ignore[valid-type]
    scale: float
    equal_rows: bool


class _Features(_Closed):
    max_word_length: Positive
    traits: _TokenFeatures
    filled: bool
    tables: list[_Table]
    lower_case: bool = False


class _Encoder(_Closed):
    name: str
    layers: Positive
    bits: Literal[8, 32] = 32
    blocks: Count = 0


class _Operation(msgspec.Struct):
    """The class of each kind, in `mek.runtime.ops`, declares its other fields."""

    kind: str


class _Settings(msgspec.Struct):
    """The one setting of training that prediction reads."""

    context: Count


class _Training(msgspec.Struct):
    settings: _Settings


class _Fields(msgspec.Struct):
    """The top level. A task may add fields, and check them with `Manifest.convert`."""

    format_version: Positive
    task: str
    labels: list[str]
    text: _Text
    reading: _keys_of(ReadOptions)  # type: ignore[valid-type]
    features: _Features
    training: _Training
    files: dict[str, str]
    operations: list[_Operation] = []  # format 1 has none
    encoders: list[_Encoder] = []
    classes: list[str] = []
    scheme: Literal[SCHEMES] = "plain"  # type: ignore[valid-type]
    seen_entities: bytes = b""  # in base 64
    codec: dict[str, Any] = {}
    usual_known_share: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None

    def __post_init__(self) -> None:
        if len(self.seen_entities) % 4:
            raise ValueError("`seen_entities` must have four bytes for each entity")
        if len(self.text.features) < self.features.traits.columns:
            raise ValueError("`text.features` must name each of `features.traits.columns`")


class Manifest(dict[str, Any]):
    """The contents of a `mek.json` whose fields have been checked, exactly as it stores them."""

    def __init__(self, path: Path, stored: dict[str, Any]) -> None:
        super().__init__(stored)
        self.path = path
        self._convert(stored, _Fields, "$")
        self._convert(self["text"]["tokenizer"], Tokenizer, "$.text.tokenizer")
        # Not strictly, since `mek.train(multi_label=1)` stores the 1.
        self._convert(self["reading"], ReadOptions, "$.reading", strict=False)

    def convert(self, field: str, kind: type[Record]) -> Record:
        """Returns a field as any type that msgspec knows, or raises the error that names it."""
        if field not in self:
            raise self.damaged(f"It lacks the field `{field}`")
        return self._convert(self[field], kind, f"$.{field}")

    def damaged(self, problem: str) -> MekError:
        return file_error(self.path, f"is damaged. {problem}", REMEDY)

    def check_known(self, what: str, name: str, known: Container[str]) -> None:
        """Refuses a task, operation or encoder that a later mek may have added to this format."""
        if name not in known:
            problem = f"needs the {what} {name!r:.40}, which this mek does not have"
            raise file_error(self.path.parent, problem, "Upgrade mek")

    def __missing__(self, field: str) -> Any:
        """Names a field that only some tasks need. Any other key is the caller's mistake."""
        if field in _Fields.__struct_fields__:
            raise self.damaged(f"It lacks the field `{field}`")
        raise KeyError(field)

    def _convert(self, value: Any, kind: type[Record], place: str, strict: bool = True) -> Record:
        try:
            return msgspec.convert(value, kind, strict=strict)
        except (msgspec.ValidationError, UnicodeEncodeError) as error:  # a surrogate in a name
            problem, _, inner = str(error).partition(" - at `$")
            raise self.damaged(f"{problem.rstrip('.')}, at `{place}{inner or '`'}") from None
