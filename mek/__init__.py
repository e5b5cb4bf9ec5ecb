"""Tag and classify text with several pretrained embeddings at once.

Everything is imported on first use, so that prediction never waits for TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mek.errors import MekError, MekWarning

if TYPE_CHECKING:
    from mek.conversion import convert
    from mek.loading import load
    from mek.loop.folds import cross_validate
    from mek.loop.suggestions import suggest
    from mek.loop.suspects import audit
    from mek.training.pipeline import train
    from mek.training.replacing_terms import replace_lexicon

__version__ = "0.2.0"
__all__ = [
    "MekError",
    "MekWarning",
    "audit",
    "convert",
    "cross_validate",
    "load",
    "replace_lexicon",
    "suggest",
    "train",
]

_FUNCTIONS = {
    "audit": "mek.loop.suspects",
    "convert": "mek.conversion",
    "cross_validate": "mek.loop.folds",
    "load": "mek.loading",
    "replace_lexicon": "mek.training.replacing_terms",
    "suggest": "mek.loop.suggestions",
    "train": "mek.training.pipeline",
}
_MODULES = (
    "addons", "analysis", "crf", "encoders", "layers", "losses", "metrics", "models", "optimizers",
    "reporting", "sklearn", "text", "vectors",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(_FUNCTIONS[name]), name)
    if name in _MODULES:
        return importlib.import_module(f"mek.{name}")
    raise AttributeError(f"module 'mek' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
