"""One model among threads and processes."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import mek

TEXTS = [f"Ana loves {'Rome ' * (at % 9)}w{at}" for at in range(300)]


def test_threads_get_their_own_answers(tagger):
    parts = [TEXTS[at :: at + 1] for at in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tagger.predict, parts)) == list(map(tagger.predict, parts))


def test_a_pickle_opens_in_another_process_and_folder(classifier, run_python, monkeypatch):
    monkeypatch.chdir(classifier.folder.parent)
    pickled = pickle.dumps(mek.load(classifier.folder.name))
    script = f"import pickle; print(pickle.loads({pickled!r}).predict(['Ana loves Rome']))"
    assert run_python("-c", script).stdout == f"{classifier.predict(['Ana loves Rome'])}\n"


def test_results_can_be_pickled(tagger):
    results = tagger.predict(TEXTS[:2])
    assert pickle.loads(pickle.dumps(results))[1].tokens == results[1]["tokens"]


def test_a_pickle_never_opens_another_model(tagger, classifier, tmp_path):
    folder = shutil.copytree(tagger.folder, tmp_path / "model")
    pickled = pickle.dumps(mek.load(folder))
    shutil.rmtree(folder)
    shutil.copytree(classifier.folder, folder)
    with pytest.raises(mek.MekError, match="does not hold the model that was pickled"):
        pickle.loads(pickled)
