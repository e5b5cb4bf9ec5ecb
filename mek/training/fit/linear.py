"""Fits a task's linear model, and saves it alone or chooses its share of a blend with a network.

A task that has one fits it in its own `linear.py`.
"""

import dataclasses
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.encoders import Encoder
from mek.reporting import Reporter
from mek.runtime.inventory import write_manifest
from mek.runtime.ops.base import LOGITS
from mek.runtime.token_vectors import write_gates
from mek.runtime.weights import Weights, write_weights
from mek.text.corpus import ReadOptions
from mek.training.prepare.job import Job

_EVEN_SHARE = 0.5


def fit_linear(job: Job, sentence_encoders: Sequence[Encoder], reporter: Reporter) -> Any:
    """Fits to the job's own examples, in memory. The best sentence encoder is kept, if it helps."""
    sampler, own = job.training.sampler, np.arange(job.training.sampler.own)
    examples = job.training.words(own), job.training.targets(own)
    choices = {"seed": job.settings.seed, "last_held_out": sampler.lent, "reporter": reporter}

    def fit(encoders: Sequence[tuple[Encoder, int]]) -> Any:
        return _module(job).fit(job.task, *examples, job.features, encoders, **choices)

    plain = fit([(one.encoder, one.layers) for one in job.encoders])
    if not sentence_encoders:
        return plain
    tried = ((one, fit([(one, 1)])) for one in sentence_encoders)
    sentence_encoder, encoded = min(tried, key=lambda pair: pair[1].loss)
    verdict = "lowers" if (helps := encoded.is_clearly_better(plain)) else "does not lower"
    reporter.note(
        f"{sentence_encoder.name} {verdict} the linear model's held-out loss, "
        f"so it is {'added' if helps else 'left out'}."
    )
    return encoded if helps else plain


def held_out_scores(job: Job, fitted: Any) -> dict[str, Any]:
    """Scores the examples that cross-validation held out."""
    gold = job.task.gold(job.splits.learnt)
    return job.task.score_outputs([gold[at] for at in fitted.held_out], fitted.held_out_logits)


def blend(
    job: Job, fitted: Any, network_logits: np.ndarray, reporter: Reporter
) -> tuple[Job, dict[str, Any], dict[str, float]]:
    """Adds the linear model to the job if the dev data favours that.

    Then it also returns the blend's dev scores, and the factor that calibrates its logits.

    Args:
        network_logits: For the dev data, from before the network learnt any of it.
    """
    assert job.dev and job.splits.dev
    sampler, places = job.training.sampler, np.arange(len(network_logits))
    if sampler.lent:
        lent = places + sampler.own - sampler.lent
        _, places, at = np.intersect1d(lent, fitted.held_out, return_indices=True)
        linear_logits = fitted.held_out_logits[at]
    else:
        linear_logits = fitted.part.logits(job.dev.words(places), job.features)
    gold, network_logits = [job.dev_gold[at] for at in places], network_logits[places]
    mean_tokens = job.training.lengths[: sampler.own].mean()
    share = _module(job).choose_share(job.task, network_logits, linear_logits, gold, mean_tokens)
    if share == 0:
        reporter.note("The model is the network alone: a linear one adds little on the dev data.")
        return job, {}, {}
    reason = "that suits this data best" if share else "there is too little dev data to choose"
    share = share or _EVEN_SHARE
    reporter.note(
        f"The model is {1 - share:.0%} the network and {share:.0%} a linear classifier, since "
        f"{reason}. --noblend keeps the network alone."
    )
    logits = (1 - share) * network_logits + share * linear_logits
    task: Any = job.task
    job = dataclasses.replace(job, linear=dataclasses.replace(fitted.part, share=share))
    if not gold:
        return job, {}, {LOGITS: 1.0}
    return job, task.score_outputs(gold, logits), {LOGITS: task.fit_scale(logits, gold)}


def save_linear(folder: Path, job: Job, options: ReadOptions, record: dict[str, Any]) -> None:
    assert job.linear
    manifest, operation = job.save(folder, options, record), job.linear.operation
    weights = Weights(folder, manifest, [operation], {operation.name: job.linear.arrays})
    write_gates(folder, job.features, weights, np.zeros(0, int))
    write_manifest(folder, manifest | write_weights(folder, weights))


def _module(job: Job) -> Any:
    return importlib.import_module(f"{type(job.task).__module__}.linear")
