"""Starts TensorFlow quietly, and set up for training."""

import importlib
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from mek.cores import core_count
from mek.errors import MekError


def start_tensorflow() -> None:
    """Imports TensorFlow and Keras, set up for training and without their start-up messages."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine().lower() in ("x86_64", "amd64"):
        # TensorFlow leaves oneDNN off on some x86 processors where it halves the time of a step.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    for name, value in thread_settings(core_count()).items():
        os.environ.setdefault(name, value)
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
    with _native_messages_hidden():
        backend = importlib.import_module("keras").backend.backend()
        if backend == "tensorflow":
            importlib.import_module("tensorflow").config.list_physical_devices()
    if backend != "tensorflow":
        raise MekError(
            f"this needs Keras on TensorFlow, but it is running on {backend}. "
            "Set KERAS_BACKEND=tensorflow, or use `mek.layers` in a model of your own."
        )


def start_keras() -> None:
    """For what runs on any backend: the user's choice stands, and otherwise it is TensorFlow."""
    if "keras" not in sys.modules and os.environ.get("KERAS_BACKEND") in (None, "tensorflow"):
        start_tensorflow()


def thread_settings(cores: int) -> dict[str, str]:
    """An LSTM's steps are too small to split: its two directions run side by side instead."""
    return {
        "TF_NUM_INTEROP_THREADS": str(min(cores, 4)),
        "TF_NUM_INTRAOP_THREADS": str(max(1, min(cores // 2, 8))),
    }


@contextmanager
def _native_messages_hidden() -> Iterator[None]:
    """Holds back what C++ code writes to standard error, unless the block fails."""
    if "tensorflow" in sys.modules or os.environ["TF_CPP_MIN_LOG_LEVEL"] != "3":
        yield
        return
    with tempfile.TemporaryFile() as held:
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            os.dup2(original, 2)
            os.close(original)
