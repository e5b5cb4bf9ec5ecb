import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import mek
import mek.io.files
from mek import MekError, MekWarning
from mek.reporting import Reporter
from mek.runtime.features import Features
from mek.training.fit.checkpoint import Checkpoint

# Every kind of state: dropout's seeds, moments of trained tables, a schedule, and an average.
# test_strategies.py resumes a tagger.
SETTINGS = {
    "finetune": True, "word_dropout": 0.2, "averaging": 0.5, "epochs": 4,
    "units": 8, "learning_rate": 0.03, "dropout": 0.1,
}  # fmt: skip


class Notes(Reporter):
    """Presses Ctrl-C at a note that starts so."""

    def __init__(self, stop_at=None):
        self.notes, self.stop_at = [], stop_at

    def note(self, message):
        self.notes.append(message)
        if self.stop_at and message.startswith(self.stop_at):
            raise KeyboardInterrupt


def outcome(folder):
    """All that a model's answers rest on, bit for bit, and its history less the times."""
    history = json.loads((folder / "history.json").read_bytes())
    with np.load(folder / "weights.npz") as weights:
        arrays = {name: value.tobytes() for name, value in weights.items()}
    rows = [path.read_bytes() for path in sorted(folder.glob("tables/*/rows.npy"))]
    return arrays, rows, [{**epoch, "seconds": 0} for epoch in history]


@pytest.fixture(scope="module")
def unbroken(train_toy):
    return train_toy("classifier", **SETTINGS).folder


@pytest.fixture(scope="module")
def stopped(train_toy, tmp_path_factory):
    parent, notes = tmp_path_factory.mktemp("stopped"), Notes(stop_at="Epoch 2/")
    with pytest.raises(KeyboardInterrupt):
        train_toy("classifier", out=parent / "model", reporter=notes, **SETTINGS)
    assert notes.notes[-1].endswith("run this again.")
    assert [path.name for path in parent.iterdir()] == ["model.unfinished"]
    return parent / "model.unfinished"


@pytest.fixture
def out(stopped, tmp_path):
    shutil.copytree(stopped, tmp_path / stopped.name)
    return tmp_path / "model"


def test_resuming_after_ctrl_c_and_a_full_disk_gives_the_unbroken_model(
    train_toy, unbroken, out, classifier, monkeypatch
):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    shutil.copytree(classifier.folder, out)
    with monkeypatch.context() as full:
        full.setattr(np, "savez", fill_the_disk)
        full.setattr(Features, "save", fill_the_disk)
        with (
            pytest.warns(MekWarning, match="cannot keep a checkpoint .No space"),
            pytest.raises(MekError, match="model: .*No space left.*run this again"),
        ):
            train_toy("classifier", out=out, resume=True, **SETTINGS)
    assert mek.load(out).predict(["Ana loves Rome"]) == classifier.predict(["Ana loves Rome"])

    notes = Notes()
    train_toy("classifier", out=out, reporter=notes, **SETTINGS)
    assert [note[:7] for note in notes.notes if note.startswith("Epoch")] == ["Epoch 3", "Epoch 4"]
    assert outcome(out) == outcome(unbroken)
    assert [path.name for path in out.parent.iterdir()] == ["model"]


@pytest.mark.slow
def test_resuming_after_a_kill_in_the_middle_of_a_checkpoint(train_toy, toy, unbroken, tmp_path):
    script = """if True:
        import itertools, os, signal, sys, numpy
        from mek.cli.main import main

        def save_or_die(file, save=numpy.savez, calls=itertools.count(1), **arrays):
            save(file, **arrays)
            if next(calls) == 2:
                file.truncate(999)
                os.kill(os.getpid(), signal.SIGKILL)

        numpy.savez = save_or_die
        main()
    """
    out = tmp_path / "model"
    files = {"train": toy.train_classes, "dev": toy.dev_classes, "out": out}
    files["embeddings"] = ",".join(map(str, toy.embeddings))
    flags = [f"--{name}={value}" for name, value in (SETTINGS | files).items()] + ["--noblend"]
    killed = subprocess.run([sys.executable, "-c", script, "train", "classifier", *flags])
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.glob("model.unfinished/.*.draft"))

    train_toy("classifier", out=out, **SETTINGS)
    assert outcome(out) == outcome(unbroken)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_with_resume_another_runs_checkpoint_is_an_error(train_toy, toy, out):
    cases = [
        ({"epochs": 5}, "--epochs=4, not 5"),
        ({"train": toy.dev_classes}, r"other training data \(--train\)"),
        ({"embeddings": toy.embeddings[::-1]}, r"other tables \(--embeddings\)"),
    ]
    for change, message in cases:
        with pytest.raises(MekError, match=f"npz: is of a run that began with {message}"):
            train_toy("classifier", out=out, resume=True, **SETTINGS | change)

    checkpoint = out.with_suffix(".unfinished") / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-500])
    with pytest.raises(MekError, match="checkpoint.npz: is damaged.*start afresh"):
        train_toy("classifier", out=out, resume=True, **SETTINGS)


def test_another_run_leaves_the_checkpoint_whole_and_has_its_own(train_toy, out, stopped):
    other, notes = SETTINGS | {"epochs": 2}, Notes(stop_at="Epoch 1/")
    with pytest.raises(KeyboardInterrupt):
        train_toy("classifier", out=out, reporter=notes, **other)
    assert any("began with --epochs=4, not 2" in note for note in notes.notes)

    notes = Notes()
    train_toy("classifier", out=out, reporter=notes, **other)
    assert "Resuming after epoch 1." in notes.notes
    (kept,) = out.with_suffix(".unfinished").iterdir()
    assert kept.read_bytes() == (stopped / "checkpoint.npz").read_bytes()


def test_a_damaged_checkpoint_is_kept_and_blocks_nothing(out):
    damaged = out.with_suffix(".unfinished") / "checkpoint.npz"
    damaged.write_bytes(b"PK")
    checkpoint = Checkpoint(out)
    assert checkpoint.claim({}, False, Reporter()) == b""
    checkpoint.remove()
    assert damaged.read_bytes() == b"PK"


def test_a_run_in_a_mounted_folder_resumes_and_replaces_a_model(
    train_toy, unbroken, classifier, tmp_path, monkeypatch
):
    out = shutil.copytree(classifier.folder, tmp_path / "model")
    (out / "lost+found").mkdir()
    monkeypatch.setattr(
        mek.io.files, "_is_mount_point", out.__eq__
    )  # test_files.py mounts a real one
    with pytest.raises(KeyboardInterrupt):
        train_toy("classifier", out=out, reporter=Notes(stop_at="Epoch 3/"), **SETTINGS)
    assert outcome(out) == outcome(classifier.folder)
    assert list(tmp_path.iterdir()) == [out]

    train_toy("classifier", out=out, reporter=(notes := Notes()), **SETTINGS)
    assert "Resuming after epoch 3." in notes.notes
    assert outcome(out) == outcome(unbroken)
    names = {path.name for path in out.iterdir()}
    assert names == {"lost+found", *(path.name for path in unbroken.iterdir())}


def test_a_loss_that_overflows_stops_the_run_with_advice(train_toy, tmp_path):
    with pytest.raises(MekError, match="stopped being a number in epoch 1. Lower --learning_rate"):
        train_toy("classifier", out=tmp_path / "model", learning_rate=1e30, schedule="constant")
    assert not list(tmp_path.iterdir())


def test_a_run_that_scores_nothing_and_then_diverges_still_saves_its_best_epoch(
    train_toy, tmp_path, monkeypatch
):
    from mek.training.fit.trainer import Trainer

    def spoil_the_second_epoch(trainer, *arguments, learn=Trainer.learn, epochs=[]):  # noqa: B006
        if epochs:
            trainer.restore([weight * np.nan for weight in trainer.snapshot()])
        epochs.append(learn(trainer, *arguments))
        return epochs[-1]

    monkeypatch.setattr(Trainer, "learn", spoil_the_second_epoch)
    (dev := tmp_path / "dev.conll").write_bytes(b"Ana B-LOC\nloves I-LOC\nRome I-LOC\n")
    with pytest.warns(MekWarning, match="in epoch 2, so epoch 1 is kept"):
        model = train_toy("tagger", dev=dev, character_filters=0)
    assert model.scores["dev"]["f1"] == 0
    assert all(0 < token.confidence <= 1 for token in model.predict(["Ana left"])[0].tokens)


def test_a_second_run_keeps_out_of_the_firsts_way(train_toy, out):
    with Checkpoint(out).held(), pytest.raises(MekError, match="another run is using it"):
        train_toy("classifier", out=out, resume=True, **SETTINGS)
    assert Checkpoint(out).exists()


def test_the_logs_and_the_plot_show_the_history(unbroken, stopped):
    import matplotlib.image
    import tensorflow as tf

    def logged(folder):
        (path,) = folder.glob("logs/*tfevents*")
        events = tf.compat.v1.train.summary_iterator(str(path))
        return {(e.step, v.tag): v.simple_value for e in events for v in e.summary.value}

    history = json.loads((unbroken / "history.json").read_bytes())
    names = {"train/loss": "loss", "dev/accuracy": "accuracy"}
    expected = {(one["epoch"], tag): one[name] for one in history for tag, name in names.items()}
    assert logged(unbroken) == pytest.approx(expected)
    assert logged(stopped) == pytest.approx({key: expected[key] for key in expected if key[0] < 3})
    assert matplotlib.image.imread(unbroken / "curves.png").shape == (300, 800, 4)
