import json

import numpy as np
import onnx
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto

import mek
from mek.cli.main import main
from mek.export import onnx_model
from mek.export.reader import Export, open_session
from mek.export.string_inputs import _word_shapes
from mek.graphs.graph import Graph
from mek.runtime.chain import Chain
from mek.runtime.ops.crf import decoding_nodes
from mek.text.shapes import word_shape


def test_the_graph_decodes_large_random_scores_as_prediction_does():
    random = np.random.default_rng(0)
    shapes = {"transitions": (6, 6), "start": 6, "end": 6}
    chain = {name: random.normal(0, 8, shape).astype("f4") for name, shape in shapes.items()}
    emissions, lengths = random.normal(0, 5, (12, 1000, 6)).astype("f4"), np.arange(1000) % 13
    is_real = np.arange(12)[:, None] < lengths

    node = Graph()
    path, marginals = decoding_nodes(node, chain, "emissions")
    graph = node.as_model(
        [
            ("emissions", TensorProto.FLOAT, ["time", "batch", 6]),
            ("is_real", TensorProto.BOOL, ["time", "batch"]),
        ],
        {path: ("path", TensorProto.INT64, None), marginals: ("all", TensorProto.FLOAT, None)},
    )
    session = open_session(graph.SerializeToString())
    path, marginals = session.run(None, {"emissions": emissions, "is_real": is_real})

    flat = emissions.swapaxes(0, 1)[is_real.T]
    expected, posterior = Chain(**chain).decode(flat, np.cumsum([0, *lengths]))
    assert_array_equal(path.T[is_real.T], expected)
    every_tag = np.tile(np.arange(6), (len(flat), 1))
    assert_allclose(marginals.swapaxes(0, 1)[is_real.T], posterior.of_tags(every_tag), atol=1e-4)


def test_shapes_in_tensorflow_are_those_of_python():
    words = ["Zoë", "Zoe\u0308", "МОСКВА", "1996-97", "東京", "!!!?", "😀😀😀x", "aA" * 9, "", "ǅ"]
    found = _word_shapes(tf.constant([words])).numpy()[0]
    assert [shape.decode() for shape in found] == list(map(word_shape, words))


def test_the_word_list_follows_the_flags_and_its_limits_are_named(tagger, tmp_path, capsys):
    (tmp_path / "text.txt").write_text("Lyon, again\n", encoding="ascii")
    command = ["export", str(tagger.folder), "--format=onnx", f"--out={tmp_path / 'a.b.onnx'}"]
    assert main([*command, "--prune=0", f"--words={tmp_path / 'text.txt'}"]) == 0
    assert "leaves out the 1 rarest of cased.txt's 14 words" in capsys.readouterr().err
    words = json.loads((tmp_path / "a.b.vocabulary.json").read_bytes())["words"]
    assert "Lyon" in words and "Ida" not in words

    before = (tmp_path / "a.b.onnx").read_bytes()
    assert main(command) == 1
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "a.b.onnx").read_bytes() == before


def test_tables_too_large_for_one_file_go_beside_it(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_model, "_LARGEST_FILE", 0)
    assert main(["export", str(tagger.folder), "--format=onnx", f"--out={tmp_path}/new"]) == 0
    assert (tmp_path / "new" / "model.onnx.data").stat().st_size > 1024
    graph = onnx.load(tmp_path / "new" / "model.onnx", load_external_data=False).graph
    assert max(len(constant.raw_data) for constant in graph.initializer) < 1024
    assert Export(tmp_path / "new").predict(["Ida loves Lyon"])[0]["tags"] == [
        "B-PER",
        "O",
        "B-LOC",
    ]


def test_a_savedmodel_written_beside_a_gpu_needs_none(tagger, tmp_path, monkeypatch):
    gpu = tf.config.LogicalDevice("/device:GPU:0", "GPU")
    for name in ("get_visible_devices", "list_logical_devices"):
        monkeypatch.setattr(tf.config, name, lambda kind=None: [gpu])
    assert main(["export", str(tagger.folder), "--format=savedmodel", f"--out={tmp_path}"]) == 0
    assert b"Cudnn" not in (tmp_path / "saved_model.pb").read_bytes()
    assert Export(tmp_path).predict(["Ida loves Lyon"])[0]["tags"] == ["B-PER", "O", "B-LOC"]


def test_data_scores_the_model_and_the_export_that_was_written(tagger, toy, tmp_path, capsys):
    def scores(name, data, *flags):
        command = ["export", str(tagger.folder), "--format=onnx", f"--out={tmp_path / name}"]
        assert main([*command, f"--data={data}", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    rare = tmp_path / "rare.dat"  # only the tables know these names
    rare.write_text("Ida B-PER\nloves O\nLyon B-LOC\n\nLyon B-LOC\nhates O\nIda B-PER\n", "ascii")
    right = {"accuracy": 1, "f1": 1}
    assert scores("whole.onnx", rare, "--data_format=conll") == {"model": right, "export": right}
    pruned = scores("pruned.onnx", rare, "--prune=0")
    assert pruned["model"] == right and pruned["export"]["f1"] < 1


def test_by_default_every_word_of_a_large_table_is_kept(train_toy, tmp_path):
    words = [f"w{number}" for number in range(100_001)]
    table = mek.vectors.from_arrays([*words, "loves"], np.ones((100_002, 1)))
    model = train_toy("classifier", embeddings=table, epochs=1)
    assert main(["export", str(model.folder), "--format=onnx", f"--out={tmp_path}"]) == 0
    assert words[-1] in json.loads((tmp_path / "model.vocabulary.json").read_bytes())["words"]


def test_a_users_file_of_the_readers_name_is_kept(tagger, tmp_path, capsys):
    (tmp_path / "run_my_tagger.py").write_text("mine", "ascii")
    out = tmp_path / "my-tagger.onnx"
    assert main(["export", str(tagger.folder), "--format=onnx", f"--out={out}"]) == 1
    assert "run_my_tagger.py: exists already" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"), [(["--out=x"], "--format is missing"), (["--format=onnx"], "--out is")]
)
def test_a_missing_flag_is_named(tagger, flags, message, capsys):
    assert main(["export", str(tagger.folder), *flags]) == 1
    assert message in capsys.readouterr().err
