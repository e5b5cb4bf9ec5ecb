import gc
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from mek.cores import core_count
from mek.devices import thread_settings

# Test modules import TensorFlow before mek can set it up. With these, it computes as it does for
# users and in the tests' subprocesses, bit for bit.
for name, value in (thread_settings(core_count()) | {"TF_ENABLE_ONEDNN_OPTS": "1"}).items():
    os.environ.setdefault(name, value)
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
gc.set_threshold(50_000)  # tracing makes many objects, and each full collection scans TensorFlow

settings.register_profile("mek", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("mek")

pytest_plugins = [
    "tests.contextual_models",
    "tests.kernel_kinds",
    "tests.local_server",
    "tests.topics",
]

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


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Small labelled files, and two vector files that also know a few names that they lack."""
    folder = tmp_path_factory.mktemp("toy")
    people, places = ["Ana", "Omar", "Zoë", "Ken"], ["Rome", "Zürich", "東京", "Oslo"]
    chance = random.Random(0)
    files = SimpleNamespace(embeddings=[folder / "lower.txt", folder / "cased.txt"])
    for split, size in (("train", 120), ("dev", 30)):
        sentences, rows = [], ["text,label"]
        for _ in range(size):
            person = [(chance.choice(people), "B-PER"), ("Silva", "I-PER")][: chance.randint(1, 2)]
            place = [(chance.choice(places), "B-LOC")]
            verb, label = chance.choice([("loves", "happy"), ("hates", "sad £")])
            first, second = chance.sample([person, place], 2)
            tokens = [*first, (verb, "O"), *second, (".", "O")][: chance.randint(3, 6)]
            sentences.append("".join(f"{word} {tag}\n" for word, tag in tokens))
            rows.append(f"{' '.join(word for word, _ in tokens)},{label}")
        for kind, name, lines in (("tags", "conll", sentences), ("classes", "csv", rows)):
            setattr(files, f"{split}_{kind}", folder / f"{split}.{name}")
            (folder / f"{split}.{name}").write_text("\n".join(lines) + "\n", encoding="utf-8")

    groups = [[*people, "Ida"], [*places, "Lyon"], ["loves"], ["hates"], [".", "Silva"]]
    for path, spell in zip(files.embeddings, (str.lower, str), strict=True):
        lines = [
            " ".join(
                [spell(word), *(f"{(axis == at) + chance.random() / 9:.3f}" for at in range(5))]
            )
            for axis, words in enumerate(groups)
            for word in words
        ]
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return files


@pytest.fixture(scope="session")
def train_toy(toy, tmp_path_factory):
    """Trains a small model on the toy data; keywords override its settings."""
    import mek

    def train(task, **settings):
        kind = "tags" if task == "tagger" else "classes"
        defaults = {
            "train": getattr(toy, f"train_{kind}"),
            "dev": getattr(toy, f"dev_{kind}"),
            "out": tmp_path_factory.mktemp(task),
            "embeddings": toy.embeddings,
            "units": 8,
            "epochs": 4,
            "learning_rate": 0.03,
            "dropout": 0.1,
            "blend": False,
        }
        if settings.get("encoder") == "conv":  # which traces in a third of an LSTM's time
            del defaults["units"]
        return mek.train(task, **defaults | settings)

    return train


@pytest.fixture(scope="session")
def tagger(train_toy):
    return train_toy("tagger", character_filters=4)


@pytest.fixture(scope="session")
def classifier(train_toy):
    return train_toy("classifier")


@pytest.fixture(scope="session")
def run_python():
    """Runs Python in a new process, with more environment variables if any are given."""

    def run(*arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | variables,
            cwd=ROOT,
            check=False,
        )

    return run


@pytest.fixture
def page():
    if not (browser_path := os.environ.get("MEK_TEST_BROWSER") or shutil.which("chromium")):
        pytest.skip("needs chromium on the path, or MEK_TEST_BROWSER")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=quiet)
        yield browser.new_page()
