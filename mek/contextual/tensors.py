"""Checks a weight file's tensors against the shapes that its model needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mek.errors import file_error

Shapes = dict[str, tuple[int, ...]]
Tensors = dict[str, np.ndarray]


def check_shapes(
    path: Path, found: Mapping[str, Any], wanted: Shapes, basis: str, parts: tuple[str, ...]
) -> None:
    """Refuses a tensor that is missing or misshapen, or left over from one of the model's parts.

    Args:
        basis: Names what the wanted shapes follow from.
        parts: How the names of those parts' tensors start.
    """
    remedy = "Use files of one and the same model"
    for name, shape in wanted.items():
        if name not in found:
            raise file_error(path, f"has no tensor {name}, which {basis} needs as {shape}", remedy)
        if (own := tuple(found[name].shape)) != shape:
            problem = f"the tensor {name} has shape {own}, but {basis} needs {shape}"
            raise file_error(path, problem, remedy)
    for name in sorted(found.keys() - wanted.keys()):
        if name.startswith(parts):
            own = tuple(found[name].shape)
            problem = f"has the tensor {name}, of shape {own}, for which {basis} has no place"
            raise file_error(path, problem, remedy)


def as_floats(path: Path, name: str, tensor: Any) -> np.ndarray:
    if tensor.dtype.kind != "f" or not np.isfinite(values := np.asarray(tensor, np.float32)).all():
        problem = f"the tensor {name} holds values that are not finite floats"
        raise file_error(path, problem, "Copy the file again, or train again")
    return values


def own_datasets(file: Any) -> dict[str, Any]:
    """Returns an open HDF5 file's data sets by their paths, but for those that read other files."""
    import h5py

    found = {}

    def collect(name: str, item: Any) -> None:  # a visit follows no links
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual):
            found[name] = item

    file.visititems(collect)
    return found
