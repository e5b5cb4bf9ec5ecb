"""Several devices and workers, each in a process of its own, against one device."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import mek
from mek import MekError
from mek.training.fit.strategies import repeatable_on_gpus
from tests.export.test_every_form import joint_data

# Unlike Adam, SGD shows a gradient that is wrongly scaled, or clipped before it is added up.
# Batches of 7 do not divide by two, and the last is of one example.
SETTINGS = {
    "optimizer": "sgd", "learning_rate": 0.05, "clip_norm": 1, "batch_size": 7, "finetune": True,
    "word_dropout": 0.2, "dropout": 0.3, "character_filters": 0, "units": 8, "epochs": 3,
}  # fmt: skip
MEK = [sys.executable, "-m", "mek"]
DYING_IN_EPOCH_2 = [
    sys.executable,
    "-c",
    """if True:
    import os, signal
    from mek.cli import console, main

    console.ConsoleReporter.note = lambda _, note: (
        note.startswith("Epoch 1/") and os.kill(os.getpid(), signal.SIGKILL)
    )
    main.main()
    """,
]


@pytest.fixture(scope="module")
def one_device(train_toy):
    return train_toy("tagger", **SETTINGS)


@pytest.fixture
def command(toy):
    files = {"train": toy.train_tags, "dev": toy.dev_tags}
    files["embeddings"] = ",".join(map(str, toy.embeddings))
    return ["train", "tagger", *(f"--{name}={v}" for name, v in (SETTINGS | files).items())]


def assert_same_training(folder, expected):
    def history(folder, name):
        return [epoch[name] for epoch in json.loads((folder / "history.json").read_bytes())]

    for name in ("loss", "f1"):
        assert history(folder, name) == pytest.approx(history(expected.folder, name), rel=1e-5)
    with np.load(folder / "weights.npz") as ours, np.load(expected.folder / "weights.npz") as right:
        for name in right:
            np.testing.assert_allclose(ours[name], right[name], atol=1e-5, err_msg=name)
    nearly = json.loads(
        json.dumps(expected.scores), parse_float=lambda one: pytest.approx(float(one), abs=1e-4)
    )
    assert mek.load(folder).scores == nearly


def run_workers(*commands):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in commands]
        cluster = {"worker": [f"127.0.0.1:{one.getsockname()[1]}" for one in sockets]}
    with contextlib.ExitStack() as stack:
        workers = []
        for index, command in enumerate(commands):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            worker = subprocess.Popen(
                [*command, "--strategy=multi_worker"],
                env=os.environ | {"TF_CONFIG": config},
                stderr=subprocess.PIPE,
                encoding="utf-8",
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        return [(worker.communicate(timeout=200)[1], worker.returncode) for worker in workers]


@pytest.mark.slow
def test_two_devices_train_as_one_does_for_one_model_after_another(
    one_device, command, toy, run_python, tmp_path
):
    joint = {"train": joint_data(toy, tmp_path / "joint.jsonl")["train"], "epochs": 1, "units": 3}
    joint |= {"dev": joint["train"], "out": tmp_path / "joint"}
    script = (
        "import json, sys; from mek.cli.main import main; "
        "[main([*command, '--strategy=mirrored']) for command in json.loads(sys.argv[1])]"
    )
    flags = dict(flag[2:].split("=") for flag in command[2:]) | joint
    second = ["train", "joint", *(f"--{name}={value}" for name, value in flags.items())]
    ran = run_python("-c", script, json.dumps([[*command, f"--out={tmp_path / 'model'}"], second]))
    assert ran.stderr.count("Training on 2 ") == 2, ran.stderr
    assert_same_training(tmp_path / "model", one_device)
    (epoch,) = json.loads((tmp_path / "joint/history.json").read_bytes())
    assert epoch["exact_match"] == mek.load(tmp_path / "joint").scores["dev"]["exact_match"]


@pytest.mark.slow
def test_two_workers_train_as_one_device_does_though_one_is_killed(one_device, command, tmp_path):
    # Each has its own folder, as on machines with no shared disk.
    first, second = ([*command, f"--out={tmp_path / name}"] for name in ("first", "second"))
    (message, status), (_, killed) = run_workers([*MEK, *first], [*DYING_IN_EPOCH_2, *second])
    assert (status, killed) == (1, -9)
    assert message.endswith("Start them all again.\n")
    assert "Traceback" not in message

    for message, status in run_workers([*MEK, *first], [*MEK, *second]):
        assert "Resuming after epoch 1." in message
        assert status == 0, message
    assert [path.name for path in tmp_path.iterdir()] == ["first"]
    assert_same_training(tmp_path / "first", one_device)


@pytest.mark.parametrize("chosen", [None, "0"])
def test_a_gpus_scatter_variable_is_set_only_while_training(monkeypatch, chosen):
    import tensorflow as tf

    name, calls = "TF_DISABLE_SCATTER_OP_DETERMINISM", []
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["a GPU"])
    monkeypatch.setattr(tf.config.experimental, "enable_op_determinism", lambda: calls.append(1))
    monkeypatch.setenv(name, chosen) if chosen else monkeypatch.delenv(name, raising=False)
    with repeatable_on_gpus():
        assert (calls, os.environ[name]) == ([1], chosen or "1")
    assert os.environ.get(name) == chosen


def test_workers_that_differ_are_stopped():
    from mek.training.fit.run import _check_workers_agree

    replicas = SimpleNamespace(from_each_worker=lambda own: [own, b'{"epochs": 3}'])
    with pytest.raises(MekError, match="worker 2 has --epochs=3, not 4"):
        _check_workers_agree({"epochs": 4}, replicas)


@pytest.mark.parametrize(
    "config",
    [
        "",
        "{'cluster': 1}",
        '{"cluster": {"worker": ["a:1"]}, "task": {"type": "worker", "index": 1}}',
        '{"cluster": {"worker": ["a"]}, "task": {"type": "worker", "index": 0}}',
        '{"cluster": {"worker": ["a:1"], "ps": ["b:1"]}, "task": {"type": "worker", "index": 0}}',
    ],
)
def test_a_bad_cluster_is_refused_with_an_example(train_toy, monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(MekError, match='needs TF_CONFIG.*as in {"cluster"'):
        train_toy("tagger", strategy="multi_worker")
