"""Starts TensorFlow quietly and set up for training, and leaves the caller's process as it was."""

import importlib
import os
import platform
import random
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from mek.cores import THREADS, core_count
from mek.errors import MekError, MekWarning

_INTER_OP, _INTRA_OP = "TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS"
_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
_NO_GPU = ("", "-1")  # values of CUDA_VISIBLE_DEVICES
# The lines that TensorFlow's libraries write while they load, whatever the log level.
_START_UP_LINE = re.compile(
    rb"^(WARNING: All log messages before absl|[IWE]\d{4} [\d:.]+ |[\d-]{10} [\d:.]+: [IWE] "
    rb"|To enable the following instructions|Skipping registering GPU devices).*\n",
    re.MULTILINE,
)
_hidden_from_keras: list[str] = []


def hide_extras_from_keras() -> None:
    """Keeps Keras from importing what mek never asks it for, which takes a third of its start.

    Keras then lacks its plots and wrappers for good, so only mek's own commands may do this.
    """
    _hidden_from_keras[:] = ["jax", "matplotlib", "pandas", "scipy.signal", "sklearn"]


def start_tensorflow() -> None:
    """Imports Keras on TensorFlow, and warns if the machine has a GPU that it cannot use."""
    tf = _import_tensorflow()
    has_gpu = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in _NO_GPU
    if has_gpu and tf.test.is_built_with_cuda() and not tf.config.list_physical_devices("GPU"):
        warnings.warn(
            "NVIDIA's driver is installed, but TensorFlow finds no GPU, so it uses the CPU. "
            f'CUDA\'s libraries may be missing: install "tensorflow[and-cuda]=={tf.__version__}". '
            f"{_LOG_LEVEL}=0 shows TensorFlow's own reason.",
            MekWarning,
            stacklevel=2,
        )


def start_keras() -> None:
    """Prepares code that runs on any backend: the user's choice, or else TensorFlow."""
    if "keras" not in sys.modules and os.environ.get("KERAS_BACKEND") in (None, "tensorflow"):
        _import_tensorflow()


def thread_settings(cores: int) -> dict[str, str]:
    """An LSTM's steps are too small to split: its two directions run side by side instead."""
    return {_INTER_OP: str(min(cores, 4)), _INTRA_OP: str(max(1, min(cores // 2, 8)))}


def _import_tensorflow() -> Any:
    """The libraries read these variables once, as they load, so they need not stay set."""
    defaults = {_LOG_LEVEL: "3"}
    if platform.machine().lower() in ("x86_64", "amd64"):
        # TensorFlow leaves oneDNN off on some x86 processors where it halves the time of a step.
        defaults["TF_ENABLE_ONEDNN_OPTS"] = "1"
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    is_quiet = "tensorflow" not in sys.modules and variables[_LOG_LEVEL] == "3"
    with (
        _not_importable(_hidden_from_keras),
        environment(variables | {"KERAS_BACKEND": "tensorflow"}),
        _start_up_lines_hidden() if is_quiet else nullcontext(),
    ):
        if (backend := importlib.import_module("keras").backend.backend()) != "tensorflow":
            raise MekError(
                f"this needs Keras on TensorFlow, but it is running on {backend}. "
                "Set KERAS_BACKEND=tensorflow, or use `mek.layers` in a model of your own."
            )
        tf = importlib.import_module("tensorflow")
        tf.config.list_physical_devices()
    _set_threads(tf.config.threading)
    return tf


def _set_threads(config: Any) -> None:
    """Sizes each thread pool, unless the caller has, or TensorFlow is already running."""
    counts = thread_settings(core_count())
    with suppress(RuntimeError):
        if _INTER_OP not in os.environ and not config.get_inter_op_parallelism_threads():
            config.set_inter_op_parallelism_threads(int(counts[_INTER_OP]))
        if _INTRA_OP not in os.environ and not config.get_intra_op_parallelism_threads():
            config.set_intra_op_parallelism_threads(int(counts[_INTRA_OP]))


@contextmanager
def random_state_restored() -> Iterator[None]:
    """Keras draws each new layer's seed from Python's global generator, which is the caller's."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Sets environment variables until the block ends."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def cores_limited(count: int | None) -> Iterator[None]:
    """Keeps mek and BLAS to this many threads, or else to `MEK_THREADS` if that is set."""
    if not (count or os.environ.get(THREADS)):
        yield
        return
    from threadpoolctl import threadpool_limits

    count = count or core_count()
    # The variables are for the libraries that have yet to load.
    names = (THREADS, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    with environment(dict.fromkeys(names, str(count))), threadpool_limits(count):
        yield


@contextmanager
def _not_importable(names: list[str]) -> Iterator[None]:
    absent: dict[str, Any] = dict.fromkeys(set(names) - set(sys.modules))
    sys.modules.update(absent)
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


@contextmanager
def _start_up_lines_hidden() -> Iterator[None]:
    """Delays standard error, and drops TensorFlow's own lines from it unless the block fails."""
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as original:
        sys.stderr.flush()
        os.dup2(held.fileno(), 2)
        has_failed = False
        try:
            yield
        except Exception:
            has_failed = True
            raise
        finally:
            os.dup2(original.fileno(), 2)
            held.seek(0)
            original.write(held.read() if has_failed else _START_UP_LINE.sub(b"", held.read()))
