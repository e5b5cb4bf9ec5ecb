"""Fixtures for a linear classifier of three topics, which trains in a fraction of a second."""

import functools

import numpy as np
import pytest

import mek


@pytest.fixture(scope="session")
def quick():
    """The keywords of `mek.train` for it."""
    from tests.training.test_linear import FILLERS, TOPICS

    axes = {word: at for at, words in enumerate((*TOPICS.values(), FILLERS)) for word in words}
    rows = np.eye(4)[list(axes.values())] + np.random.default_rng(0).random((len(axes), 4)) / 9
    return {"encoder": "linear", "embeddings": [mek.vectors.from_arrays(list(axes), rows)]}


@pytest.fixture(scope="session")
def train_topics(quick):
    return functools.partial(mek.train, "classifier", **quick)


@pytest.fixture(scope="session")
def topics(train_topics):
    from tests.training.test_linear import draw

    return train_topics(draw(120, noise=0.1))
