"""Makes a small copy of a model folder."""

import shutil
from pathlib import Path

from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.inventory import write_manifest
from mek.runtime.token_vectors import write_gates
from mek.runtime.weights import read_weights
from mek.training.fit.card import write_card


def write_small_copy(source: Path, folder: Path, bits: int, prune: int, precompute: int) -> None:
    """Fills an empty folder. The Keras model is left out, since it repeats the tables."""
    manifest = files.read_manifest(source)
    for name in (files.WEIGHTS, files.SCORES, files.HISTORY):
        shutil.copyfile(source / name, folder / name)
    if files.NGRAMS in manifest["files"]:
        shutil.copyfile(source / files.NGRAMS, folder / files.NGRAMS)
    if manifest.get("encoders"):
        shutil.copytree(source / files.ENCODERS, folder / files.ENCODERS)
    features = Features.open(source, manifest["features"])
    settings = features.save(folder, prune, {8: "int8", 16: "float16"}[bits])
    shrunk = {"bits": bits, "prune": prune, "precompute": 0}
    if (weights := read_weights(source)).through_keras:
        shutil.copyfile(source / files.NETWORK, folder / files.NETWORK)
    else:
        commonest = files.map_array(source / files.GATE_IDS)[:precompute]
        write_gates(folder, Features.open(folder, settings), weights, commonest)
        shrunk["precompute"] = len(commonest)
    write_manifest(folder, manifest | {"features": settings, "shrunk": shrunk})
    write_card(folder)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
