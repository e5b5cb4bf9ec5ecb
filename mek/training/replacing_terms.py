"""Gives a trained model another term list."""

import dataclasses
import warnings
from typing import Any

from mek.errors import MekWarning, file_error
from mek.io.files import TemporaryFolder
from mek.lexicon.matching import Lexicon
from mek.lexicon.reading import read_terms
from mek.loading import load, load_folder
from mek.runtime import folder as files
from mek.runtime.features import Features, write_terms
from mek.runtime.inventory import write_contents, write_manifest
from mek.runtime.model import Model
from mek.text.parsing.input_file import listing


def replace_lexicon(model: Any, lexicon: Any, *, encoding: str | None = None) -> Model:
    """Returns a copy of a model with another term list. To store it, call its `save`.

    Its `scores` and its card stay those from training.

    Args:
        model: A model that was trained with a `lexicon`, or its folder.
        lexicon: As for `mek.train`.
        encoding: The file's, if it is not UTF-8.
    """
    model = model if isinstance(model, Model) else load(model)
    temporary = TemporaryFolder()
    write_contents(folder := temporary.path, model._contents)
    manifest = files.read_manifest(folder)
    features = Features.open(folder, manifest["features"]).token_features
    if features.lexicon is None:
        problem = "was trained without a term list, so it has not learnt to use one"
        raise file_error(model.folder, problem, "Train it with --lexicon")
    listed = read_terms(lexicon, encoding)
    terms = Lexicon.of_terms(listed.terms)
    if new := dataclasses.replace(features, lexicon=terms).unlearnt_types():
        kinds = listing(name or "no type" for name in new)
        message = (
            f"training matched no term with {kinds}, so the model knows only that they are listed."
        )
        warnings.warn(f"{listed.path}: {message}", MekWarning, stacklevel=2)
    write_terms(folder, terms)
    write_manifest(folder, manifest)
    return load_folder(folder, temporary)
