"""Opens a model folder."""

import os
from pathlib import Path

from mek.errors import MekError, file_error
from mek.runtime import folder as files
from mek.runtime.classifier import Classifier
from mek.runtime.inventory import check_inventory, identity
from mek.runtime.joint import JointModel
from mek.runtime.model import Model
from mek.runtime.tagger import Tagger
from mek.runtime.weights import read_weights

_MODELS: dict[str, type[Model]] = {kind.task: kind for kind in (Tagger, Classifier, JointModel)}


def load(folder: str | os.PathLike[str]) -> Model:
    """Opens a model that `mek train` saved. It needs no TensorFlow, network or vector files."""
    folder = Path(folder).expanduser()
    manifest = files.read_manifest(folder)
    try:
        check_inventory(folder, dict(manifest["files"]))
        return _MODELS[manifest["task"]](folder, manifest, read_weights(folder))
    except MekError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise files.damaged(folder / files.MANIFEST) from error


def reload(folder: str, expected_identity: str) -> Model:
    """Undoes pickling."""
    path = Path(folder)
    if not path.is_dir() or identity(files.read_manifest(path)) != expected_identity:
        raise file_error(
            path,
            "does not hold the model that was pickled",
            "A pickle only points to its folder: put a copy of that at this path on each machine",
        )
    return load(path)
