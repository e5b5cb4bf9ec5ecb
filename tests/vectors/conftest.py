from contextlib import contextmanager

import numpy as np
import pytest

from mek.reporting import Reporter


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def write(content, name="vectors.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def full_disk():
    """Within its block, a write fails once a file has this many bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def full_disk(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return full_disk


@pytest.fixture
def keyed_vectors():
    from gensim.models import KeyedVectors

    words = ["the", "Zürich", "東京", "£", "1984", *(f"word{n}" for n in range(300))]
    keyed = KeyedVectors(7)
    keyed.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 7)))
    return keyed


class Recorder(Reporter):
    def __init__(self):
        self.notes, self.tasks = [], {}

    def note(self, message):
        self.notes.append(message)

    @contextmanager
    def task(self, description, total=None):
        amounts = []
        yield amounts.append
        self.tasks[description] = (sum(amounts), total)


@pytest.fixture
def recorder():
    return Recorder()
