"""Times each stage of the default tagger on one thread, from CoNLL-2003's raw test sentences.

    python -m experiments.benchmarks.prediction_stages

Each pass is the first of a newly loaded model. Passes in 8 bits, in 16, and with lazy results take
turns.
"""

import contextlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

from absl import app, flags

from experiments.benchmarks.common import load_cold, record, seconds
from experiments.benchmarks.models import model_folder
from experiments.conll2003 import DATA_SET as CONLL
from mek import native
from mek.devices import cores_limited
from mek.runtime.chain import Chain
from mek.runtime.dense import Dense
from mek.runtime.ops import lstm
from mek.runtime.splitting import Splitter
from mek.runtime.token_vectors import StoredGates
from mek.tasks import tagger
from mek.text.corpus import read_corpus
from mek.text.tokenizer.subwords import WordSplitter

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")

PASSES = 7
STAGES: dict[str, tuple[Any, str]] = {
    "tokenising": (Splitter, "split"),
    "subwords": (WordSplitter, "__call__"),
    "input_product": (Dense, "gates"),
    "lookup": (StoredGates, "look_up"),
    "recurrence": (lstm.Recurrence, "__call__"),
    "crf": (Chain, "decode"),
    "results": (tagger, "tagged_results"),
}


def one_pass(folder: Path, texts: list[str], lazy: bool = False) -> dict[str, float]:
    """A stage's time leaves out that of the stages that it calls."""
    model, spent = load_cold(folder), dict.fromkeys(STAGES, 0.0)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter() - sum(spent.values())
            result = function(*arguments)
            spent[stage] += time.perf_counter() - sum(spent.values()) - started
            return result

        return call

    with contextlib.ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(
                mock.patch.object(owner, name, timed(stage, getattr(owner, name)))
            )
        total = seconds(model, texts, lazy=lazy)
    return spent | {"other": total - sum(spent.values()), "total": total}


def main(_: list[str]) -> None:
    texts = [" ".join(one.tokens or ()) for one in read_corpus(CONLL.file("test")).examples]
    folder, coarse, fine, lazy = model_folder("default", MODELS.value), [], [], []
    with cores_limited(1):
        for _turn in range(PASSES):
            coarse.append(one_pass(folder, texts))
            lazy.append(one_pass(folder, texts, lazy=True))
            with mock.patch.object(lstm, "_MOST_UNITS", 0):
                fine.append(one_pass(folder, texts))
    milliseconds = {
        bits: {
            key: round(1000 * statistics.median(one[key] for one in passes)) for key in passes[0]
        }
        for bits, passes in (("8_bits", coarse), ("16_bits", fine), ("lazy", lazy))
    }
    record("prediction_stages", {"kernels": native.kind(), "milliseconds": milliseconds})


if __name__ == "__main__":
    app.run(main)
