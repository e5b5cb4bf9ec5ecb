"""Opens a model folder."""

import copyreg
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mek.errors import MekError, file_error
from mek.runtime import folder as files
from mek.runtime.classifier import Classifier
from mek.runtime.inventory import check_inventory, identity
from mek.runtime.joint import JointModel
from mek.runtime.mixing import Reader
from mek.runtime.model import Model
from mek.runtime.tagger import Tagger
from mek.runtime.weights import read_weights
from mek.zoo import CODECS
from mek.zoo.model import ZooModel

if TYPE_CHECKING:
    from mek.encoders import Encoder

_MODELS: dict[str, type[Model]] = {
    "tagger": Tagger,
    "classifier": Classifier,
    "joint": JointModel,
    **dict.fromkeys(CODECS, ZooModel),
}


def load(folder: str | os.PathLike[str]) -> Model:
    """Opens a model that `mek train` saved. It needs no network or vector files.

    A model of the zoo, or with a contextual source, starts Keras when it first predicts. No other
    needs it.
    """
    return open_model(Path(folder).expanduser(), lambda encoder, _: encoder)


def open_model(folder: Path, read_through: Callable[["Encoder", int], Reader]) -> Model:
    """`read_through` gets each encoder, and how many of its layers the model mixes."""
    manifest = files.read_manifest(folder)
    try:
        check_inventory(folder, dict(manifest["files"]))
        encoders = [read_through(*source) for source in open_encoders(folder, manifest)]
        return _MODELS[manifest["task"]](folder, manifest, read_weights(folder), encoders)
    except MekError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise files.damaged(folder / files.MANIFEST) from error


def open_encoders(folder: Path, manifest: dict[str, Any]) -> list[tuple["Encoder", int]]:
    if not (sources := manifest.get("encoders")):
        return []
    from mek.encoders.sources import open_copy

    return [
        (open_copy(folder / files.ENCODERS / str(index), source["name"]), source["layers"])
        for index, source in enumerate(sources)
    ]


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


def _pickled(model: Model) -> tuple[Any, ...]:
    """A pickle holds only the folder's place, so that processes share the mapped tables."""
    return reload, (str(model.folder), model._identity)


for _kind in _MODELS.values():
    copyreg.pickle(_kind, _pickled)
