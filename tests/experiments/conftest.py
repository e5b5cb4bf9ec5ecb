import gzip
import shutil

import pytest


@pytest.fixture
def data_dir(toy, tmp_path):
    """The toy data, laid out as CoNLL-2003 is."""
    folder = tmp_path / "data" / "conll2003"
    folder.mkdir(parents=True)
    (folder / "eng.train.gz").write_bytes(gzip.compress(toy.train_tags.read_bytes()))
    for name in ("eng.testa", "eng.testb"):
        shutil.copy(toy.dev_tags, folder / name)
    return folder.parent


@pytest.fixture
def sweep_flags(data_dir, tmp_path):
    return [
        f"--data_dir={data_dir}",
        f"--results={tmp_path / 'results'}",
        "--data=conll2003",
        "--recipe=fast",
        "--epochs=1",
        "--units=4",
    ]
