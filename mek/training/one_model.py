"""Trains and saves one model, from data that has been read."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from mek.encoders import Encoder
from mek.errors import MekWarning
from mek.reporting import Reporter
from mek.tasks.settings import LINEAR
from mek.text.task_table import find_task
from mek.training.choices import network_settings
from mek.training.finishing import calibrated, save_network, scales_at_the_end, train_linear
from mek.training.fit.linear import blend, fit_linear
from mek.training.fit.run import Run
from mek.training.fit.run_identity import identify_run
from mek.training.prepare.data import Data
from mek.training.prepare.job import Job
from mek.training.prepare.language import for_language
from mek.training.prepare.preparation import prepare
from mek.training.prepare.request import Request
from mek.training.prepare.tables import load_sentence_encoder


def train_model(run: Run, data: Data, request: Request, reporter: Reporter) -> Path | None:
    """Returns the model's folder, or None on a worker that does not save."""
    adds_encoder = request.recipe == "best" and request.has_default_tables
    is_open = not run.is_spread and not any(network_settings(request.overrides).values())
    is_open &= request.overrides.keys().isdisjoint(("encoder", "blend")) and not data.taught
    has_few = find_task(data.training.task).needs_no_network(data.training)
    if (adds_encoder or request.sentence_encoders) and is_open and has_few:
        reporter.note("There are few examples of each class, so the model is linear.")
        request = request.with_settings(encoder=LINEAR)
    job = prepare(data, request, reporter)
    is_linear = job.settings.encoder == LINEAR
    _describe(job, data.dev is None and not is_linear, reporter)
    encoders = request.sentence_encoders
    may_add = adds_encoder and not encoders and not data.taught and (is_linear or job.tries_blend)
    if may_add and job.task.sentence_encoder:
        encoders = load_sentence_encoder(
            for_language(job.task.sentence_encoder, request.language), reporter
        )
    finish = train_linear if is_linear else _train_network
    return finish(run, job, encoders, data, request.recipe, reporter)


def _train_network(
    run: Run, job: Job, encoders: Sequence[Encoder], data: Data, recipe: str, reporter: Reporter
) -> Path | None:
    with run.started() as replicas:
        from mek.training.fit.trainer import Trainer

        job.task.check_targets(data.training)
        for examples in filter(None, (job.training, job.dev)):
            examples.read_with([mixed.cached(reporter) for mixed in job.encoders])
        reporter.note(f"Training on {replicas.description}, with the {recipe} recipe.")
        identity = identify_run(job, data.training)
        trainer, progress = run.fit(lambda: Trainer(job, replicas), job.task.metric, identity)
        trainer.calibrate()
        (job, model), scales = trainer.finish(), trainer.scales
        if job.tries_blend and replicas.is_chief:
            fitted = fit_linear(job, encoders, reporter)
            job, scores, of_blend = blend(job, fitted, trainer.dev_logits, reporter)
            progress.last_scores, scales = scores or progress.last_scores, of_blend or scales
        scales = scales_at_the_end(job, scales) if job.settings.calibrate else {}
        job = calibrated(job, model, scales)
        record = {"recipe": recipe, "device": replicas.description, "scales": scales}
        return run.save(
            lambda folder: save_network(folder, job, model, progress, data, **record),
            f"epoch {progress.best_epoch}",
        )


def _describe(job: Job, is_held_out: bool, reporter: Reporter) -> None:
    examples, tokenizer = job.splits.learnt.examples, job.task.splitter.tokenizer
    tokens = sum(example.count_tokens(tokenizer) for example in examples)
    labels = f" and {len(job.task.labels)} labels" * bool(job.task.labels)
    dev = f"{len(job.splits.dev.examples):,}" if job.splits.dev else "no"
    if job.splits.lent:
        dev += f" of them are dev data until epoch {job.training.sampler.lent_epochs}, then learnt"
    else:
        dev += " dev examples" + " were held out" * is_held_out
    reporter.note(f"{len(examples):,} training examples with {tokens:,} tokens{labels}; {dev}.")
    for table in job.coverage:
        reporter.note(
            f"{table['name']} ({table['dim']} wide) covers {table['tokens']:.1%} of the tokens "
            f"and {table['words']:.1%} of the distinct words."
        )
    if lexicon := job.features.token_features.lexicon:
        found = lexicon.find([example.tokens or [] for example in examples])
        if not (matches := sum(map(len, found))):
            message = (
                "no term of --lexicon is in the training data, so the model cannot learn to use it."
            )
            warnings.warn(
                f"{message} Check the list, or label some texts that have its terms.", MekWarning, 2
            )
        reporter.note(
            f"The list's {len(lexicon):,} terms match {matches:,} times in the training data."
        )
    for mixed in job.encoders:
        layers = f"a mix of its {mixed.layers} layers" if mixed.layers > 1 else "its last layer"
        reporter.note(f"{mixed.encoder.name} ({mixed.encoder.dim} wide) gives {layers}.")
