"""Opens a model folder, and pickles a model."""

import copyreg
import mmap
import os
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mek.errors import MekError, describe_os_error, file_error
from mek.io.files import TemporaryFolder, cache_folder, delete_unused, replacing
from mek.runtime import folder as files
from mek.runtime.inventory import (
    NOT_READ_TO_PREDICT,
    Contents,
    check_inventory,
    identity,
    leaves_folder,
    write_contents,
)
from mek.runtime.mixing import EncodesTexts
from mek.runtime.model import Model
from mek.runtime.weights import read_weights
from mek.text.task_table import TASKS
from mek.vectors import hub
from mek.vectors.hub.files import HubFiles
from mek.vectors.hub.folders import download_files
from mek.vectors.sources import CONTEXTUAL_PREFIXES

if TYPE_CHECKING:
    from mek.encoders import Encoder

_SMALLEST_MAPPED = 1 << 20  # bytes; each mapping keeps a file open


def load(folder: str | os.PathLike[str]) -> Model:
    """Opens a model that `mek train` saved. It needs no network or vector files.

    `hf:OWNER/MODEL`, or `hf:OWNER/MODEL@REVISION`, downloads one from the Hugging Face Hub.

    It predicts without Keras, unless it has a contextual encoder in 32 bits.
    """
    return load_folder(find_folder(folder))


def load_folder(folder: Path, temporary: TemporaryFolder | None = None) -> Model:
    """The model keeps a temporary folder from being deleted."""
    model = open_model(folder, lambda encoder, _: encoder)
    model._contents, model._temporary = _map_files(model.folder), temporary
    return model


def find_folder(name: str | os.PathLike[str]) -> Path:
    """Returns a model's folder, after downloading it if it is on the hub."""
    if not isinstance(name, str | os.PathLike):
        raise MekError(f"expected a model's folder, or hf:OWNER/MODEL. Received: {name!r:.80}.")
    if not (isinstance(name, str) and name.startswith(hub.PREFIX)):
        return Path(name).expanduser()
    model = name.removeprefix(hub.PREFIX)
    if model and (local := Path(model).expanduser()).is_dir():
        return local
    source = HubFiles(model)
    listed = (source.read_json(files.MANIFEST) or {}).get("files")
    if not isinstance(listed, dict) or any(map(leaves_folder, listed)):
        problem = f"is not a mek model (it has no sound {files.MANIFEST})"
        raise file_error(name, problem, "To train on its vectors, give it to --embeddings")
    return download_files(source, [files.MANIFEST, *listed], NOT_READ_TO_PREDICT)


def open_model(folder: Path, read_through: Callable[["Encoder", int], EncodesTexts]) -> Model:
    """`read_through` gets each encoder, and how many of its layers the model mixes."""
    manifest = files.read_manifest(folder)
    manifest.check_known("task", manifest["task"], TASKS)
    check_inventory(folder, manifest["files"])
    for source in manifest.get("encoders", ()):
        manifest.check_known("encoder", source["name"].partition(":")[0] + ":", CONTEXTUAL_PREFIXES)
    encoders = [read_through(*source) for source in open_encoders(folder, manifest)]
    return Model(folder, manifest, read_weights(folder), encoders)


def open_encoders(folder: Path, manifest: dict[str, Any]) -> list[tuple["Encoder", int]]:
    if not (sources := manifest.get("encoders")):
        return []
    from mek.encoders.sources import open_copy

    opened = []
    for index, source in enumerate(sources):
        whole = open_copy(folder / files.ENCODERS / str(index), source["name"])
        encoder = whole.reduced(source.get("bits", 32), source.get("blocks", 0))
        opened.append((encoder, source["layers"]))
    return opened


def reload(folder: str, expected_identity: str, contents: Contents | None = None) -> Model:
    """Undoes pickling. The model's own folder comes first, so that processes share its tables."""
    path = Path(folder)
    if _holds(path, expected_identity):
        return load(path)
    if contents is None:
        raise file_error(
            path,
            "does not hold the model that was pickled",
            "This pickle only points to its folder: put a copy of that at this path",
        )
    return load(_unpack(contents, expected_identity))


def reload_unsaved(contents: Contents) -> Model:
    """Undoes the pickling of a model that has no folder of its own."""
    temporary = TemporaryFolder()
    write_contents(temporary.path, contents)
    return load_folder(temporary.path, temporary)


def _pickled(model: Model) -> tuple[Any, ...]:
    if model._temporary:
        return reload_unsaved, (model._contents,)
    return reload, (str(model.folder), model._identity, model._contents)


def _sent_to_a_worker(model: Model) -> tuple[Any, ...]:
    """`multiprocessing` pickles a model for each task, and its workers can see the folder."""
    if not model._temporary and _holds(model.folder, model._identity):
        return reload, (str(model.folder), model._identity)
    return _pickled(model)


def _map_files(folder: Path) -> Contents:
    """Maps the files, which costs no memory and outlasts the folder's deletion or replacement."""
    names = [*files.read_manifest(folder)["files"], *sorted(NOT_READ_TO_PREDICT)]
    return {name: _bytes_of(folder / name) for name in names if (folder / name).is_file()}


def _holds(folder: Path, expected_identity: str) -> bool:
    """Tells whether a folder is an undamaged copy of the model with that identity."""
    try:
        manifest = files.read_manifest(folder)
        check_inventory(folder, manifest["files"])
        return identity(manifest) == expected_identity
    except (MekError, OSError):
        return False


def _unpack(contents: Contents, expected_identity: str) -> Path:
    """Returns a copy in the cache, which the processes of a machine share."""
    from filelock import FileLock  # slow to import

    folder = cache_folder() / "unpickled" / expected_identity
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / ".lock"):
            if not _holds(folder, expected_identity):
                delete_unused(folder.parent)
                with replacing(folder) as draft:
                    write_contents(draft, contents)
            folder.touch()
    except OSError as error:
        problem = f"cannot take the pickled model: {describe_os_error(error)}"
        raise file_error(folder.parent, problem, "Set MEK_CACHE to a folder with room") from None
    return folder


def _bytes_of(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        if path.stat().st_size < _SMALLEST_MAPPED:
            return np.frombuffer(file.read(), np.uint8)
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


copyreg.pickle(Model, _pickled)
ForkingPickler.register(Model, _sent_to_a_worker)
