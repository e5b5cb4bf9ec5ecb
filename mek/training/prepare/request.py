"""What a model is to be built from, besides its data."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mek.encoders import Encoder
from mek.lexicon.matching import Lexicon
from mek.training.prepare.language import ENGLISH
from mek.training.prepare.warm_start import BaseModel
from mek.vectors import Table


@dataclass(frozen=True)
class Request:
    """The user's choices, with their tables and encoders opened.

    Attributes:
        overrides: The settings that the user gave, which the recipe must keep.
        has_default_tables: Whether the user named none, so that the recipe may narrow them.
        sentence_encoders: For the linear classifier to choose from, whatever the recipe.
        language: Chooses the default encoders.
    """

    recipe: str
    overrides: Mapping[str, Any]
    tables: list[Table]
    encoders: Sequence[Encoder] = ()
    base: BaseModel | None = None
    has_default_tables: bool = False
    lexicon: Lexicon | None = None
    sentence_encoders: Sequence[Encoder] = ()
    language: str = ENGLISH

    def with_settings(self, **settings: Any) -> Self:
        return dataclasses.replace(self, overrides={**self.overrides, **settings})
