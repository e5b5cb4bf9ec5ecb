"""Each model of the zoo, from training to the command line."""

import json
import pickle
import random

import keras
import numpy as np
import pytest
from fastapi.testclient import TestClient

import mek
from mek.cli.main import main
from mek.export.shrinking import write_small_copy
from mek.runtime.results import to_html
from mek.serving.app import make_app
from mek.serving.limits import Limits
from tests.tasks import toy_files

pytestmark = pytest.mark.filterwarnings("ignore:.*also in the training data")

QUICK = {"units": 12, "dropout": 0, "output_dropout": 0, "learning_rate": 0.02, "batch_size": 5}
SETTINGS = {
    "entailment": {"epochs": 40},
    "qa": {"epochs": 25, "units": 8},
    "srl": {"epochs": 10, "layers": 2, "recurrent_dropout": 0, "character_filters": 4},
    "coref": {"epochs": 50, "dense_units": 16, "span_ratio": 0.5, "antecedents": 5, "span_dim": 16,
              "longest_span": 3, "character_filters": 4, "word_shapes": True, "trait_dim": 2},
}  # fmt: skip
LONG = "Silva. " * 700 + "Ida Silva hates Lyon. Ida hates."
INPUTS = {
    "entailment": [("Ida loves Lyon.", "Ida hates Lyon."), ("", "Ana"), (LONG, ""), ("<b>", ["x"])],
    "qa": [("Where?", "Ida Silva hates Lyon."), ("", "<b>"), ("Who hates?", LONG), ("Who?", "")],
    "srl": ["Ida hates Lyon.", "", LONG, {"text": ["<b>", "loves"], "predicates": ["loves"]}],
    "coref": ["Ida Silva hates Lyon. Ida hates.", "", LONG, {"sentences": [["<b>"], [], ["Ana"]]}],
}


@pytest.fixture(scope="module")
def trained(toy, tmp_path_factory):
    """Gives a task's model and its file, of twenty examples that are its dev data too."""
    made = {}

    def trained(task):
        if task not in made:
            folder = tmp_path_factory.mktemp(task)
            data, choices = toy_files.write(folder, task), QUICK | SETTINGS[task]
            choices |= {"dev": data, "out": folder / "model", "embeddings": toy.embeddings}
            made[task] = mek.train(task, data, **choices), data
        return made[task]

    return trained


def assert_alike(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-4)


def spans_in(value):
    if isinstance(value, dict) and "start" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from spans_in(inner)


@pytest.mark.parametrize("task", SETTINGS)
@pytest.mark.slow
def test_it_overfits_twenty_examples_and_is_saved_as_it_was_trained(trained, task):
    model, _ = trained(task)
    metric = "accuracy" if task == "entailment" else "f1"
    history = json.loads((model.folder / "history.json").read_bytes())
    assert model.scores["dev"]["examples"] == 20
    assert history[0][metric] < max(epoch[metric] for epoch in history) == 1
    assert model.scores["dev"][metric] == 1


@pytest.mark.parametrize("task", SETTINGS)
def test_it_answers_alike_alone_and_in_a_batch_with_true_offsets(trained, task):
    model, _ = trained(task)
    results = model.predict(INPUTS[task])
    assert_alike([model.predict([one])[0] for one in INPUTS[task]], results)
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    assert task == "entailment" or list(spans_in(results[2]))
    for result in results:
        text = result.get("passage", result.get("text"))
        assert all(text[one.start : one.end] == one.text for one in spans_in(result))
        assert "<b>" not in to_html(result.pieces())


def test_words_that_training_never_saw_get_their_pretrained_rows(trained):
    assert trained("qa")[0].predict(INPUTS["qa"][:1])[0].answer.text == "Lyon"
    ((frame,),) = (one.frames for one in trained("srl")[0].predict(["Ida hates Lyon."]))
    assert frame.predicate == {"text": "hates", "start": 4, "end": 9}
    assert [(role.text, role.label) for role in frame.roles] == [("Ida", "ARG0"), ("Lyon", "ARG1")]


@pytest.mark.parametrize("task", SETTINGS)
def test_the_commands_reload_it(trained, task, tmp_path, capsys):
    (model, data), inputs = trained(task), tmp_path / "inputs.txt"
    first = INPUTS[task][0]
    named = dict(
        zip(model._task.input_names, [first] if isinstance(first, str) else first, strict=True)
    )
    inputs.write_text("\t".join(named.values()) + f"\n{json.dumps({'id': 7, **named})}\n")
    state = random.getstate()
    assert main(["predict", str(model.folder), f"--input={inputs}"]) == 0
    assert random.getstate() == state
    (expected,) = model.predict([first])
    lines = capsys.readouterr().out.splitlines()
    assert_alike(list(map(json.loads, lines)), [expected, {"id": 7, **expected}])
    assert main(["check", str(data), f"--task={task}"]) == 0
    assert "examples: 20 " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("task", "right", "wrong", "shown"),
    [
        ("entailment", '"neutral"', '"entailment"', "accuracy: about 95"),
        ("qa", '"text": "Ana Silva"', '"text": "Ana"', "f1: about 98  exact_match: about 95"),
        ("srl", "ARG1", "ARG0", "precision: about 98"),
        ("coref", "(ARG0*)  (1)", "(ARG0*)  (0)", "MUC"),
    ],
)
def test_evaluate_lists_the_one_mistake(
    trained, task, right, wrong, shown, tmp_path, capsys, monkeypatch
):
    (model, data), errors = trained(task), tmp_path / "errors.jsonl"
    changed = tmp_path / data.name
    changed.write_text(data.read_text("utf-8").replace(right, wrong, 1), "utf-8")
    monkeypatch.setattr(mek, "load", lambda _: model, raising=False)  # which has traced its network
    assert main(["evaluate", "model", f"--data={changed}", f"--errors={errors}"]) == 0
    assert shown in capsys.readouterr().out
    (mistake,) = map(json.loads, errors.read_text("utf-8").splitlines())
    assert mistake["gold"] != mistake["predicted"]


def test_bad_inputs_and_flags_are_named(trained, tmp_path, capsys):
    (model, data), inputs = trained("qa"), tmp_path / "inputs.txt"
    for given in ("Who?", ["a", "b", "c"], {"question": "Who?"}, ("Who?", None)):
        with pytest.raises(mek.MekError, match='each input for qa must be like {"question"'):
            model.predict([given])
    inputs.write_text('{"question": "Who?", "passage": 3}\n')
    training = ["train", "qa", f"--train={data}", f"--out={tmp_path}/out"]
    for arguments, message in (
        (["predict", model.folder, f"--input={inputs}"], "inputs.txt, line 1: each input"),
        (["export", model.folder, "--format=savedmodel", f"--out={tmp_path}/x"], "Use --format"),
        ([*training, "--antecedents=5"], "--antecedents does nothing for qa"),
        ([*training, "--tag_column=2"], "--tag_column does nothing for qa"),
        ([*training, "--encoder=bcn"], "Choose from: bilstm, bigru"),
    ):
        assert main(list(map(str, arguments))) == 1
        assert message in capsys.readouterr().err


def test_singletons_need_the_loss_that_learns_them(toy, tmp_path):
    data, choices = toy_files.write(tmp_path, "coref"), {"embeddings": toy.embeddings}
    with pytest.raises(mek.MekError, match="singletons are learnt by --mention_weight"):
        mek.train("coref", data, out=tmp_path / "out", mention_weight=0, **choices)


def test_the_server_takes_objects_and_its_page_two_lines(trained):
    model, _ = trained("qa")
    asked = {"question": "Where?", "passage": "Ida hates Lyon."}
    results = model.predict([asked])
    with TestClient(make_app(model, Limits())) as client:
        assert client.post("/predict", json={"texts": [asked]}).json() == {"results": results}
        page = client.post("/", data={"text": "\n".join(asked.values())})
        assert to_html(results[0].pieces()) in page.text
        assert client.post("/", data={"text": "Where?"}).status_code == 422


def test_the_whole_keras_model_fits_and_a_small_copy_predicts(trained, tmp_path):
    model, data = trained("coref")
    whole = keras.saving.load_model(model.folder / "model.keras")
    ids, clusters = np.array([[2, 3, 4, 2]], "int32"), np.zeros((1, 4, 3), "int32")
    inputs = {"words": ids, "sentences": np.array([[[1, 2, 3, 4]]], "int32")}
    inputs |= dict.fromkeys(("characters", "traits"), ids[..., None])
    whole.run_eagerly = True
    assert 0 < whole.train_on_batch(inputs, {"mentions": clusters, "links": clusters})[0] < np.inf

    write_small_copy(model.folder, tmp_path, bits=8, prune=100, precompute=0)
    assert pickle.loads(pickle.dumps(mek.load(tmp_path))).evaluate(data)["f1"] == 1


def test_roles_go_on_from_heads_to_spans(trained, tmp_path):
    model, _ = trained("srl")
    data = toy_files.write(tmp_path, "coref")
    with pytest.raises(mek.MekError, match="roles are on spans, but the model's are on head words"):
        model.evaluate(data)
    choices = {"dev": data, "out": tmp_path / "out", "epochs": 6, "learning_rate": 0.03}
    further = mek.train("srl", data, start_from=model.folder, **choices)
    assert further.scores["dev"]["f1"] == further.scores["dev"]["predicates"]["f1"] == 1
    assert further.predict(["Omar Silva hates Oslo."])[0].frames[0].roles[0].text == "Omar Silva"
