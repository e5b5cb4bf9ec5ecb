"""Trains one model with MEAD's own task code, on its PyTorch backend and one core or a GPU.

    python mead_run.py JOB.json

The job holds a MEAD `config`, the `files` of each split, the `vectors` and a `seed`.
The last line of output is JSON: the dev score of each epoch, and the test score of the best.
"""

import collections
import collections.abc
import json
import os
import random
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

# MEAD predates Python 3.10, which dropped these aliases, and PyTorch's limit on what it unpickles.
for _alias in ("Mapping", "MappingView", "MutableMapping", "Sequence"):
    setattr(collections, _alias, getattr(collections.abc, _alias))
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"

import mead  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

vars(np).update(fromstring=np.frombuffer, int=int, float=float)  # which NumPy has since dropped


def start_as_in_keras(_parent: Any, _name: str, encoder: Any) -> None:
    """The paper's configs name MEAD's TensorFlow backend, whose LSTMs are Keras's."""
    for name, weight in encoder.rnn.named_parameters() if hasattr(encoder, "rnn") else ():
        if name.startswith("weight_ih"):
            torch.nn.init.xavier_uniform_(weight)
        elif name.startswith("weight_hh"):
            torch.nn.init.orthogonal_(weight)
        else:
            torch.nn.init.zeros_(weight)
            weight.data.chunk(4)[1].fill_(name.startswith("bias_ih"))  # the forget gate


if __name__ == "__main__":
    torch.nn.modules.module.register_module_module_registration_hook(start_as_in_keras)
    job_file = Path(sys.argv[1])
    job = json.loads(job_file.read_bytes())
    os.chdir(job_file.parent)
    torch.set_num_threads(1)
    for seed_with in (random.seed, np.random.seed, torch.manual_seed):
        seed_with(job["seed"])
    scores: dict[str, list[float]] = collections.defaultdict(list)

    def report(metrics: dict[str, float], _: int, phase: str, *__: Any, **___: Any) -> None:
        if "acc" in metrics:
            scores[phase].append(round(float(metrics["acc"]), 5))

    config = job["config"] | {"dataset": "data", "backend": "pytorch", "basedir": "model"}
    config["model"]["nogpu"] = not torch.cuda.is_available()
    task = mead.Task.get_task_specific(config["task"], {"datacache": "cache"})
    task.read_config(config, [{"label": "data", **job["files"]}], [])
    task.config_params["train"]["reporting"].append(report)
    task.initialize(job["vectors"])
    task.train()
    versions = {name: version(name) for name in ("mead-baseline", "torch")}
    found = {"dev_by_epoch": scores["Valid"], "test": scores["Test"][-1], "versions": versions}
    found["device"] = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    print(f"\n{json.dumps(found)}")
