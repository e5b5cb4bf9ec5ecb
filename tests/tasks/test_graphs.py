"""ONNX Runtime must compute what Keras does, for each of the zoo's networks."""

import io
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto

import mek
from mek import models
from mek.graphs.graph import Graph
from mek.graphs.saved_network import SavedNetwork
from mek.graphs.session import start_session
from mek.models.front_end import GivenVectors
from mek.models.keras_file import save_keras_model
from mek.runtime.batching import stack_padded

STORED = Path(__file__).parent.parent / "promises" / "stored" / "0.1" / "zoo"
PLAIN, MIXED = (GivenVectors(None, 0.0, input_width=5, output_width=width) for width in (0, 2))
SPANS = {"units": 3, "dense_units": 4, "longest_span": 4, "antecedents": 5}
NETWORKS = {
    "esim": lambda: models.esim(MIXED, 3, units=3, marker_dim=2),
    "bcn": lambda: models.biattentive_classifier(MIXED, 3, units=3, pairs=True),
    "gru reader": lambda: models.attentive_reader(MIXED, units=3),
    "lstm reader": lambda: models.attentive_reader(PLAIN, units=3, encoder="bilstm", marker_dim=2),
    "roles": lambda: models.role_labeller(MIXED, 4, units=3, layers=2, marker_dim=2),
    "spans": lambda: models.span_ranker(MIXED, **SPANS, span_ratio=0.9),
    "narrow spans": lambda: models.span_ranker(PLAIN, **SPANS, span_ratio=0.3, span_dim=4),
}


def batch(random):
    """Each side has an empty text, and one of a single token. Sentences have a break between."""
    inputs = {}
    for prefix, lengths in (("", [24, 0, 1, 9]), ("second_", [3, 4, 1, 0])):
        words = stack_padded([np.ones(length, np.int32) for length in lengths])
        inputs |= {f"{prefix}words": words}
        inputs[f"{prefix}marks"] = words * random.integers(1, 4, words.shape, np.int32)
        for name, width in (("input", 5), ("output", 2)):
            vectors = random.standard_normal((*words.shape, width), np.float32)
            inputs[f"{prefix}{name}_vectors"] = vectors * (words[..., None] > 0)
    rows = [[(1, 8), (9, 11), (12, 25)], [(1, 1)], [(1, 2)], [(1, 5), (6, 10)]]
    sentences = [stack_padded([np.arange(*one, dtype=np.int32) for one in row]) for row in rows]
    return inputs | {"sentences": stack_padded(sentences)}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_graph_gives_what_keras_gives(name, tmp_path):
    model, random = NETWORKS[name](), np.random.default_rng(0)
    for weight in model.weights:
        values = random.normal(0, 0.6, weight.shape)
        weight.assign(np.abs(values) if "variance" in weight.name else values)
    save_keras_model(model, tmp_path / "network.keras")
    inputs = {key: one for key, one in batch(random).items() if key in model.input}
    found = SavedNetwork.open(tmp_path / "network.keras").start()(inputs)
    keras.tree.map_structure(
        lambda ours, theirs: assert_allclose(ours, theirs, rtol=2e-4, atol=2e-4),
        found,
        model(inputs),
    )


def test_stored_models_predict_without_tensorflow(run_python):
    script = (
        "import sys, mek\n"
        "for folder in sys.argv[1:]:\n"
        "    model = mek.load(folder)\n"
        "    print(len(model.predict([model._task.example_input()])))\n"
        "print('tensorflow' in sys.modules)"
    )
    ran = run_python("-c", script, *STORED.glob("*/"))
    assert ran.stdout.split() == [*"1111", "False"], ran.stderr


@pytest.mark.parametrize("fault", ["missing", "misshapen", "elsewhere", "huge"])
def test_faulty_weights_are_named(fault, tmp_path):
    network = mek.load(STORED / "srl")._network
    network._path = tmp_path / "network.keras"
    with zipfile.ZipFile(STORED / "srl" / "network.keras") as archive:
        config, weights = archive.read("config.json"), io.BytesIO(archive.read("model.weights.h5"))
    with h5py.File(weights, "r+") as file:
        group = file["layers/highway_lstm/vars"]
        shape = group.pop("0").shape
        (tmp_path / "other").write_bytes(bytes(10**5))
        made = {
            "misshapen": {"data": np.ones((3, 2), "f4")},
            "elsewhere": {"shape": shape, "external": [(tmp_path / "other", 0, 10**5)]},
            "huge": {"shape": (10**6, 10**6), "chunks": (10, 10)},
        }
        if fault in made:
            group.create_dataset("0", dtype="f4", **made[fault])
    with zipfile.ZipFile(network._path, "w") as archive:
        archive.writestr("config.json", config)
        archive.writestr("model.weights.h5", weights.getvalue())
    with pytest.raises(mek.MekError, match="network.keras: is .*damaged"):
        network._network()


def test_too_little_memory_is_a_memory_error():
    node = Graph()
    zeros = node("ConstantOfShape", "shape")
    ports = [("shape", TensorProto.INT64, [1])], {zeros: ("zeros", TensorProto.FLOAT, None)}
    with pytest.raises(MemoryError):
        start_session(node, *ports)({"shape": np.array([2**50])})
