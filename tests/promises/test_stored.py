"""What users stored with a release opens, whole, in every later one."""

import json
import shutil

import keras
import numpy as np
import pytest

import mek
from mek.runtime.folder import FORMAT_VERSION
from tests.promises.record import (
    STORED,
    StopAfterAnEpoch,
    answers,
    joint_answers,
    train_unfinished,
    zoo_answers,
)

pytestmark = pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda path: path.name)


def assert_holds(found, expected):
    """Objects may gain keys."""
    if isinstance(expected, dict):
        for key in expected:
            assert_holds(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(
            expected, abs=2e-3
        )  # the two kinds of kernels differ a little


def test_it_gives_the_answers_that_it_gave(stored):
    assert_holds(answers(stored), json.loads((stored / "answers.json").read_bytes()))


def test_its_zoo_gives_the_answers_that_it_gave(stored):
    expected = json.loads((stored / "zoo/answers.json").read_bytes())
    assert_holds(zoo_answers(stored / "zoo"), expected)


def test_its_joint_model_gives_the_answers_that_it_gave(stored):
    expected = json.loads((stored / "joint/answers.json").read_bytes())
    assert_holds(joint_answers(stored / "joint"), expected)


def test_its_model_trains_further_from_where_it_was(stored, tmp_path):
    data, earlier = stored / "train.jsonl", mek.load(stored / "tagger")
    choices = {"dev": data, "out": tmp_path, "epochs": 1, "learning_rate": 0, "calibrate": False}
    further = mek.train("tagger", data, start_from=earlier.folder, **choices)
    assert_holds(further.predict(["Ana loves Rome"]), earlier.predict(["Ana loves Rome"]))
    assert keras.saving.load_model(stored / "classifier/model.keras").output_shape == (None, 2)


def test_its_unfinished_run_resumes(stored, tmp_path):
    copy = shutil.copytree(stored, tmp_path / "copy")
    with np.load(copy / "run.unfinished/checkpoint.npz") as checkpoint:
        before = json.loads(checkpoint["header"].item())["history"]
    with pytest.raises(InterruptedError):  # so that today's code has written it once
        train_unfinished(copy, resume=True, reporter=StopAfterAnEpoch())
    history = json.loads((train_unfinished(copy, resume=True).folder / "history.json").read_bytes())
    assert history[:1] == before
    assert history[-1]["loss"] < before[0]["loss"]


def test_the_latest_is_of_todays_format(stored):
    version = json.loads((stored / "tagger/mek.json").read_bytes())["format_version"]
    assert version == FORMAT_VERSION or stored != max(STORED.iterdir())
