import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

settings.register_profile("mek", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("mek")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["MEK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("MEK_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set MEK_DATA")
    return folder


@pytest.fixture(scope="session")
def real_vectors():
    folder = Path(os.environ.get("MEK_TEST_VECTORS", "~/.cache/mek-test-vectors")).expanduser()
    if not (folder / "glove.6B.100d.txt").is_file():
        pytest.skip("needs full-size vector files: set MEK_TEST_VECTORS")
    return folder
