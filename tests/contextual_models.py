"""Tiny encoders with random weights, in the published layouts."""

import json
import zlib

import numpy as np
import pytest

import mek.vectors
from mek.contextual.cove_files import tensor_names, write_cove
from mek.contextual.elmo_files import ElmoOptions, write_elmo
from mek.vectors.alignment import Lookup

ELMO = ElmoOptions(((1, 4), (2, 4)), 4, highways=1, units=8, projection_dim=4, layers=1)
LETTERS = "abcdefghijklmnopqrstuvwxyzAKORSZ."
WORDS = ["Ana", "Omar", "loves", "hates", "Rome", "Oslo"]
SIZES = {"vocab_size": 80, "max_position_embeddings": 26, "pad_token_id": 1}
BERT = {
    "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12,
    "hidden_act": "gelu", "type_vocab_size": 2, "layer_norm_eps": 1e-5,
}  # fmt: skip
DISTILBERT = {"dim": 8, "n_layers": 2, "n_heads": 2, "hidden_dim": 12, "activation": "gelu"}
BLOCKS = {
    "encoder.layer": (
        "attention.self.query", "attention.self.key", "attention.self.value",
        "attention.output.dense", "attention.output.LayerNorm", "intermediate.dense",
        "output.dense", "output.LayerNorm",
    ),
    "transformer.layer": (
        "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin",
        "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm",
    ),
}  # fmt: skip


def random_tensors(shapes, scale=0.5):
    """`RandomState` gives the same numbers in every NumPy."""
    return {
        name: np.random.RandomState(zlib.crc32(name.encode())).normal(0, scale, shape).astype("f4")
        for name, shape in shapes.items()
    }


def write_transformer(folder, kind="bert", prefix=""):
    from safetensors.numpy import save_file

    folder.mkdir(exist_ok=True)
    config = {"model_type": kind, **SIZES, **(DISTILBERT if kind == "distilbert" else BERT)}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    subwords = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *WORDS, *LETTERS, *(f"##{c}" for c in LETTERS)]
    (folder / "vocab.txt").write_text("\n".join(subwords), encoding="utf-8")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}', encoding="utf-8")

    tables = {"word": 80, "position": 26} | ({} if kind == "distilbert" else {"token_type": 2})
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, 8) for name, rows in tables.items()}
    stack = "transformer.layer" if kind == "distilbert" else "encoder.layer"
    block = list(zip(BLOCKS[stack], [*[(8, 8)] * 4, (8,), (12, 8), (8, 12), (8,)], strict=True))
    parts = [(f"{stack}.{at}.{name}", shape) for at in range(2) for name, shape in block]
    for name, shape in [("embeddings.LayerNorm", (8,)), *parts]:
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    tensors = {prefix + name: values for name, values in random_tensors(shapes).items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def write_tiny_elmo(folder):
    folder.mkdir(exist_ok=True)
    write_elmo(folder, ELMO, random_tensors(ELMO.shapes()))
    return folder


def write_tiny_cove(folder, table):
    folder.mkdir(exist_ok=True)
    shapes = {}
    for layer, width in enumerate((table.dim, 6)):
        for backwards in (False, True):
            sizes = [(12, width), (12, 3), (12,), (12,)]
            shapes |= zip(tensor_names(layer, backwards), sizes, strict=True)
    write_cove(folder, random_tensors(shapes), Lookup(table, scale=2))
    return folder


@pytest.fixture(scope="session")
def tiny_elmo(tmp_path_factory):
    return write_tiny_elmo(tmp_path_factory.mktemp("elmo"))


@pytest.fixture(scope="session")
def tiny_cove(toy, tmp_path_factory):
    return write_tiny_cove(tmp_path_factory.mktemp("cove"), mek.vectors.load(toy.embeddings[0]))


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return write_transformer(tmp_path_factory.mktemp("bert"), prefix="bert.")
