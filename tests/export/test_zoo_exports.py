"""The export of an entailment, qa, srl or coref model must answer as the model does."""

import json
from pathlib import Path

import onnx
import pytest

import mek
from mek.cli.main import main
from mek.export.reader import Export
from tests.tasks import toy_files

STORED = Path(__file__).parent.parent / "promises" / "stored" / "0.1" / "zoo"


def exported(task, tmp_path, capsys):
    """Returns the model, its export and some examples, once the two have scored alike."""
    data, out = toy_files.write(tmp_path, task), tmp_path / "m.onnx"
    flags = ["--format=onnx", f"--out={out}", f"--data={data}", "--json"]
    assert main(["export", str(STORED / task), *flags]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["export"] == pytest.approx(scores["model"])
    graph = onnx.load(out)
    assert [one.domain for one in graph.opset_import] == [""]
    onnx.checker.check_model(graph)
    return mek.load(STORED / task), Export(out), mek.text.read_corpus(data, task).examples[:12]


def text_of(tokens, span):
    return " ".join(tokens[span[0] : span[1]])


def test_entailment(tmp_path, capsys):
    model, export, examples = exported("entailment", tmp_path, capsys)
    pairs = [*(one.texts for one in examples), ("", "Zyx LOVES ana"), ("Ana loved", "")]
    for found, wanted in zip(export.predict(pairs), model.predict(pairs), strict=True):
        assert found == {"label": wanted.label, "scores": pytest.approx(wanted.scores, abs=1e-3)}
    named = {"hypothesis": pairs[0][1], "premise": pairs[0][0]}
    assert export.predict([named]) == export.predict(pairs[:1])
    with pytest.raises(ValueError, match="premise, hypothesis"):
        export.predict(["Hi"])


def test_qa(tmp_path, capsys):
    model, export, examples = exported("qa", tmp_path, capsys)
    pairs = [(one.question, export.split(one.text)[: model._task.window]) for one in examples]
    for found, wanted in zip(export.predict(pairs), model.predict(pairs), strict=True):
        assert text_of(found["tokens"], found["answer"]) == wanted.answer.text
        assert found["confidence"] == pytest.approx(wanted.answer.confidence, abs=1e-3)
    assert export.predict([("Who?", "")])[0]["answer"] is None


def test_srl(tmp_path, capsys):
    model, export, examples = exported("srl", tmp_path, capsys)
    texts = [*(one.tokens for one in examples), []]
    found = [
        [
            [text_of(one["tokens"], frame["predicate"])]
            + [(text_of(one["tokens"], role), role[2]) for role in frame["roles"]]
            for frame in one["frames"]
        ]
        for one in export.predict(texts)
    ]
    assert found == [
        [[f.predicate.text, *((role.text, role.label) for role in f.roles)] for f in one.frames]
        for one in model.predict(texts)
    ]
    assert any(frame[1:] for frames in found for frame in frames)
    for predicate in ("ab", [7, 9]):
        with pytest.raises(ValueError, match="span of tokens"):
            export.predict([{"text": "Ana left", "predicates": [predicate]}])


def test_coref(tmp_path, capsys):
    model, export, examples = exported("coref", tmp_path, capsys)
    documents = [[]]
    for one in examples:
        words = iter(one.tokens)
        documents.append([[next(words) for _ in range(size)] for size in one.sentence_lengths[:3]])
    found = [
        [[text_of(one["tokens"], span) for span in cluster] for cluster in one["clusters"]]
        for one in export.predict(documents)
    ]
    assert found == [
        [[mention.text for mention in cluster] for cluster in one.clusters]
        for one in model.predict([{"sentences": one} for one in documents])
    ]
    assert any(cluster[1:] for clusters in found for cluster in clusters)
    with pytest.raises(ValueError, match="list of its sentences"):
        export.predict([{"text": "Ana left."}])
