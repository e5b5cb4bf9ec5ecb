import json

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto

from mek.cli.main import main
from mek.export import onnx_model
from mek.export.onnx_decoding import decode
from mek.export.onnx_graph import Graph
from mek.export.string_inputs import _word_shapes
from mek.runtime.chain import Chain
from mek.text.shapes import word_shape


def test_the_graph_decodes_large_random_scores_as_prediction_does():
    random = np.random.default_rng(0)
    shapes = {"transitions": (6, 6), "start": 6, "end": 6}
    chain = {name: random.normal(0, 8, shape).astype("f4") for name, shape in shapes.items()}
    emissions, lengths = random.normal(0, 5, (12, 1000, 6)).astype("f4"), np.arange(1000) % 13
    is_real = np.arange(12)[:, None] < lengths

    node = Graph()
    path, marginals = decode(node, chain, "emissions", "is_real")
    graph = node.as_model(
        [
            ("emissions", TensorProto.FLOAT, ["time", "batch", 6]),
            ("is_real", TensorProto.BOOL, ["time", "batch"]),
        ],
        {path: ("path", TensorProto.INT64, None), marginals: ("all", TensorProto.FLOAT, None)},
    )
    session = onnx_model.open_session(graph.SerializeToString())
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
    assert onnx_model.open_session(tmp_path / "new" / "model.onnx").get_outputs()[0].name == "tags"


@pytest.mark.parametrize(
    ("flags", "message"), [(["--out=x"], "--format is missing"), (["--format=onnx"], "--out is")]
)
def test_a_missing_flag_is_named(tagger, flags, message, capsys):
    assert main(["export", str(tagger.folder), *flags]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_without_onnx_only_its_export_fails_and_says_what_to_install(
    package, tagger, tmp_path, run_python
):
    script = (
        f"import sys; sys.modules[{package!r}] = None; from mek.cli.main import main; "
        "print(main(['predict', sys.argv[1]]), main(['export', *sys.argv[1:]]))"
    )
    ran = run_python("-c", script, tagger.folder, "--format=onnx", f"--out={tmp_path / 'a.onnx'}")
    assert ran.stdout == "0 1\n"
    assert ran.stderr.endswith(f"needs {package}. Run `pip install onnx onnxruntime`.\n")
    assert not list(tmp_path.iterdir())
