import json

import keras
import numpy as np

from mek.runtime.features import Features

TEXTS = [["Ana"], ["Omar", "Silva", "hates", "Zürich", ".", "Ken", "Oslo"], ["Rome", "."] * 100]


def keras_outputs(model):
    """Runs the folder's Keras model on `TEXTS`, as docs/model-folder.md says to."""
    manifest = json.loads((model.folder / "mek.json").read_bytes())
    features = Features.open(model.folder, manifest["features"])
    inputs, padding = {"words": features.vocabulary.encode(TEXTS)}, [(2, 0), (0, 0)]
    words = features.vocabulary.words
    if manifest["training"]["settings"]["character_filters"]:
        inputs["characters"] = np.pad(features.spell(words), padding)[inputs["words"]]
    if features.traits.count:
        inputs["traits"] = np.pad(features.traits.ids(words), padding)[inputs["words"]]
    network = keras.saving.load_model(model.folder / "model.keras")
    return network, inputs, keras.tree.map_structure(np.asarray, network(inputs))
