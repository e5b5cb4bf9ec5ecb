"""Times mek's CRF against tensorflow-addons and pytorch-crf, on the CPU.

    python experiments/benchmarks/crf_speed.py --peer_python=PATH

`--peer_python` is the Python of an environment that holds the two peers. Each library runs in a
process of its own, on the same numbers, and they take turns so that all meet the same noise. Their
answers are checked against each other before any is timed. The TensorFlow libraries run inside one
`tf.function` with unknown batch and time, without XLA; pytorch-crf runs eagerly, on all cores and
on one, since small tensors can be faster that way.

The peers' environment has no mek, so this file imports only NumPy at the top.
"""

import argparse
import contextlib
import functools
import importlib.metadata
import itertools
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

TAG_COUNTS = (17, 127)
LENGTHS = (30, 300)
TASKS = ("loss_and_gradient", "decode")
PEERS = ("tensorflow-addons", "pytorch-crf", "pytorch-crf, one thread")
RESULTS = Path(__file__).parent / "results" / "crf_speed.json"

Tasks = dict[str, Callable[[], Any]]


def make_batch(batch: int, length: int, tags: int) -> tuple[np.ndarray, ...]:
    """Returns emissions, transitions, gold tags and lengths, which run from 90% to the full."""
    random = np.random.RandomState(0)
    return (
        random.normal(scale=2, size=(batch, length, tags)).astype("float32"),
        random.normal(size=(tags, tags)).astype("float32"),
        random.randint(tags, size=(batch, length)).astype("int32"),
        np.linspace(length, 0.9 * length, batch).astype("int32"),
    )


def tensorflow_tasks(batch: tuple[np.ndarray, ...], loss: Callable, decode: Callable) -> Tasks:
    import tensorflow as tf

    def loss_and_gradient(emissions: Any, transitions: Any, gold: Any, lengths: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([emissions, transitions])
            value = loss(emissions, transitions, gold, lengths)
        return value, *map(tf.convert_to_tensor, tape.gradient(value, [emissions, transitions]))

    tags = batch[1].shape[0]
    signature = [
        tf.TensorSpec((None, None, tags)),
        tf.TensorSpec((tags, tags)),
        tf.TensorSpec((None, None), "int32"),
        tf.TensorSpec((None,), "int32"),
    ]
    tensors = [tf.constant(array) for array in batch]
    train, predict = (
        tf.function(task, input_signature=signature) for task in (loss_and_gradient, decode)
    )
    return {"loss_and_gradient": lambda: train(*tensors), "decode": lambda: predict(*tensors)}


def mek_tasks(batch: tuple[np.ndarray, ...]) -> Tasks:
    import tensorflow as tf

    from mek import crf, losses

    crf_loss = losses.CRFLoss()

    def output(emissions: Any, transitions: Any, lengths: Any) -> Any:
        return crf.pack(
            emissions, transitions, mask=tf.sequence_mask(lengths, tf.shape(emissions)[1])
        )

    def loss(emissions: Any, transitions: Any, gold: Any, lengths: Any) -> Any:
        return crf_loss(gold, output(emissions, transitions, lengths))

    def decode(emissions: Any, transitions: Any, gold: Any, lengths: Any) -> Any:
        return crf.decode(output(emissions, transitions, lengths))

    return tensorflow_tasks(batch, loss, decode)


def addons_tasks(batch: tuple[np.ndarray, ...]) -> Tasks:
    import tensorflow as tf
    from tensorflow_addons import text

    def loss(emissions: Any, transitions: Any, gold: Any, lengths: Any) -> Any:
        return -tf.reduce_mean(text.crf_log_likelihood(emissions, gold, lengths, transitions)[0])

    def decode(emissions: Any, transitions: Any, gold: Any, lengths: Any) -> Any:
        return text.crf_decode(emissions, transitions, lengths)[0]

    return tensorflow_tasks(batch, loss, decode)


def pytorch_crf_tasks(batch: tuple[np.ndarray, ...], threads: int | None = None) -> Tasks:
    import torch
    import torchcrf

    if threads:
        torch.set_num_threads(threads)
    scores, transitions, gold, lengths = map(torch.tensor, batch)
    # It gets the time-major layout that it prefers.
    emissions = scores.transpose(0, 1).contiguous().requires_grad_()
    gold = gold.T.contiguous().long()
    mask = torch.arange(len(gold))[:, None] < lengths
    layer = torchcrf.CRF(len(transitions))
    layer.transitions.data = transitions
    layer.start_transitions.data.zero_()
    layer.end_transitions.data.zero_()

    def loss_and_gradient() -> Any:
        value = -layer(emissions, gold, mask, reduction="mean")
        return value.detach(), *torch.autograd.grad(value, [emissions, layer.transitions])

    def decode() -> Any:
        with torch.no_grad():
            return layer.decode(emissions, mask)

    return {"loss_and_gradient": loss_and_gradient, "decode": decode}


LIBRARIES: dict[str, tuple[Callable[..., Tasks], str]] = {
    "mek": (mek_tasks, "tensorflow"),
    "tensorflow-addons": (addons_tasks, "tensorflow-cpu"),
    "pytorch-crf": (pytorch_crf_tasks, "torch"),
    "pytorch-crf, one thread": (functools.partial(pytorch_crf_tasks, threads=1), "torch"),
}


def serve(library: str) -> None:
    """Answers one JSON request a line: a batch to prepare, or a task to time on it."""
    build, framework = LIBRARIES[library]
    tasks: Tasks = {}
    for line in sys.stdin:
        request = json.loads(line)
        if "shape" in request:
            tasks = build(make_batch(*request["shape"]))
            loss, _, gradient = tasks["loss_and_gradient"]()
            reply: Any = {
                "framework": f"{framework} {importlib.metadata.version(framework)}",
                "loss": float(loss),
                "gradient": np.asarray(gradient)[0].tolist(),
                "path": np.asarray(tasks["decode"]()[0]).tolist(),
            }
        else:
            reply = time_calls(tasks[request["task"]], request["seconds"])
        print(json.dumps(reply), flush=True)


def time_calls(task: Callable[[], Any], seconds: float) -> list[float]:
    task()
    times: list[float] = []
    while sum(times) < seconds:
        started = time.perf_counter()
        task()
        times.append(time.perf_counter() - started)
    return times


@contextlib.contextmanager
def worker(python: str, library: str) -> Iterator[Callable[..., Any]]:
    quiet_cpu = {
        "CUDA_VISIBLE_DEVICES": "",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "PYTHONWARNINGS": "ignore",
    }
    with subprocess.Popen(
        [python, __file__, f"--serve={library}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **quiet_cpu, "KERAS_BACKEND": "tensorflow"},
        encoding="utf-8",
    ) as process:

        def ask(**request: Any) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(request), file=process.stdin, flush=True)
            reply = process.stdout.readline()
            if not reply:
                sys.exit(f"{library} did not answer. Is it installed for {python}?")
            return json.loads(reply)

        yield ask


def check_agreement(answers: dict[str, Any]) -> None:
    for peer in PEERS:
        ours, theirs = answers["mek"], answers[peer]
        np.testing.assert_allclose(ours["loss"], theirs["loss"], rtol=1e-4, err_msg=peer)
        np.testing.assert_allclose(ours["gradient"], theirs["gradient"], atol=1e-2, err_msg=peer)
        np.testing.assert_array_equal(ours["path"], theirs["path"], err_msg=peer)


def compare(options: argparse.Namespace) -> dict[str, Any]:
    rows = []
    with contextlib.ExitStack() as stack:
        pythons = {"mek": sys.executable, **dict.fromkeys(PEERS, options.peer_python)}
        workers = {
            name: stack.enter_context(worker(python, name)) for name, python in pythons.items()
        }
        for tags, length in itertools.product(TAG_COUNTS, LENGTHS):
            answers = {
                name: ask(shape=(options.batch, length, tags)) for name, ask in workers.items()
            }
            check_agreement(answers)
            for task in TASKS:
                times: dict[str, list[float]] = {name: [] for name in workers}
                for _, name in itertools.product(range(options.rounds), workers):
                    times[name] += workers[name](task=task, seconds=options.seconds)
                medians = {name: round(1e3 * statistics.median(times[name]), 2) for name in times}
                speedup = round(min(medians[peer] for peer in PEERS) / medians["mek"], 2)
                rows.append(
                    {
                        "task": task,
                        "tags": tags,
                        "tokens": length,
                        "milliseconds": medians,
                        "speedup": speedup,
                    }
                )
                print(f"{task}, {tags} tags, {length} tokens: {medians} ms, {speedup}x", flush=True)
    return {
        "machine": f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}",
        "frameworks": {name: answer["framework"] for name, answer in answers.items()},
        "batch": options.batch,
        "rounds": options.rounds,
        "results": rows,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer_python", help="a Python with tensorflow-addons and pytorch-crf")
    parser.add_argument("--batch", type=int, default=32, help="sentences in a batch")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each library takes")
    parser.add_argument("--seconds", type=float, default=0.4, help="the length of a turn")
    parser.add_argument("--out", type=Path, default=RESULTS, help="the JSON file to write")
    parser.add_argument("--serve", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
    elif not options.peer_python:
        parser.error("--peer_python is required")
    else:
        results = compare(options)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
