"""`mek.train`: from labelled files to a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mek.analysis.selection import Budget
from mek.encoders import Encoder
from mek.errors import MekError
from mek.io.files import TemporaryFolder
from mek.loading import find_folder, load_folder
from mek.notebook import default_reporter
from mek.reporting import Reporter
from mek.runtime.model import Model
from mek.tasks.settings import LINEAR, Settings
from mek.text.corpus import ReadOptions
from mek.text.task_table import find_task
from mek.training.choices import (
    check_choices,
    check_linear,
    check_task,
    network_settings,
    take_fields,
)
from mek.training.finishing import calibrated, save_network, scales_at_the_end, train_linear
from mek.training.fit.linear import blend, fit_linear
from mek.training.fit.run import Run
from mek.training.fit.run_identity import identify_run
from mek.training.prepare.contextual import check_sources
from mek.training.prepare.data import Data, LabelledData, PathLike, read_data
from mek.training.prepare.job import Job
from mek.training.prepare.preparation import prepare
from mek.training.prepare.tables import check_auto, load_embeddings, load_sentence_encoder
from mek.training.prepare.warm_start import BaseModel


def train(
    task: str,
    train: LabelledData,
    *,
    out: PathLike | None = None,
    dev: LabelledData | None = None,
    test: LabelledData | None = None,
    embeddings: Sequence[Any] | None = None,
    start_from: PathLike | Model | None = None,
    recipe: str = "fast",
    strategy: str = "one_device",
    resume: bool = False,
    allow_pickle: bool = False,
    reporter: Reporter | None = None,
    **settings: Any,
) -> Model | Any:  # not `| None`, which every caller would have to check
    """Trains a model, saves it, and returns it as `mek.load` would. Its `scores` has the results.

    Args:
        task: "tagger", "classifier", or "joint" for both at once; or "entailment", "qa", "srl"
            or "coref".
        train: The labelled data to learn from. This, `dev` and `test` may each be a file, a list
            of files, a data frame, a Dataset, or a list of pairs, dicts or spaCy docs.
        out: The model's folder. It must be new or empty, or hold an earlier model to replace.
            Without it, the model lasts as long as the object, unless you call its `save`.
        dev: Labelled data that picks the best epoch. Without it, some training data is scored.
        test: Labelled data to score the saved model on. It has no part in training.
        embeddings: Anything that `mek.vectors.load` takes, one for each table, or that
            `mek.encoders.load` takes. After "auto", mek chooses among the other tables, or with
            none among those in its cache.
        start_from: A model, or its folder, to train further. It brings its own tables.
        recipe: "fast", "best" or "paper".
        strategy: How to use devices: "one_device", "mirrored" or "multi_worker". Of several
            workers, only the first saves and returns the model. The others return None.
        resume: Whether to refuse to start afresh when `OUT.unfinished` holds only other runs'
            checkpoints. The same run carries on from its own in any case.
        allow_pickle: As for `mek.vectors.load`.
        reporter: Receives notes and progress. By default, only a notebook shows them.
        **settings: Any other flag of `mek train`, such as `epochs`, `seed` or `tag_column`.
    """
    check_task(task)
    reporter = reporter or default_reporter()
    overrides = {name: value for name, value in settings.items() if value is not None}
    reading, budget = take_fields(ReadOptions, overrides), Budget(**take_fields(Budget, overrides))
    check_choices(recipe, task, overrides)
    for_network = {"start_from": start_from, "strategy": strategy != "one_device"}
    for_network |= network_settings(overrides)
    if overrides.get("encoder") == LINEAR:
        check_linear(for_network | {"resume": resume})
    check_auto(embeddings, Settings(**overrides))
    if out is None and resume:
        raise MekError("`resume` needs the `out` of the run to carry on.")
    temporary = TemporaryFolder() if out is None else None
    folder: Any = temporary.path if temporary else out
    run = Run(folder, strategy, resume, reporter, replaces_model=True, is_temporary=out is None)
    of_version_1 = run.checkpoint.defaults_of_version_1() if resume else {}

    if start_from is None:
        base, data = None, read_data(task, train, dev, test, ReadOptions(**reading))
        tables, encoders = load_embeddings(
            embeddings, data.training, budget, reporter, allow_pickle
        )
    elif embeddings is None and budget == Budget():
        base = BaseModel.open(
            start_from.folder if isinstance(start_from, Model) else find_folder(start_from), task
        )
        options, tokenizer = base.read_options(reading), base.splitter.tokenizer
        labels, classes = base.manifest["labels"], base.manifest.get("classes", ())
        data = read_data(
            task, train, dev, test, options, tokenizer, known_labels=labels, known_classes=classes
        )
        tables = [embedding.lookup.table for embedding in base.features.embeddings]
        encoders = base.encoders
    else:
        raise MekError("--start_from brings its own tables. Leave --embeddings and its limits out.")
    check_sources(overrides, len(tables), len(encoders))
    overrides = of_version_1 | overrides
    has_default_tables = embeddings is None and start_from is None and not of_version_1
    adds_encoder = recipe == "best" and has_default_tables
    is_open = not any(for_network.values()) and overrides.keys().isdisjoint(("encoder", "blend"))
    if adds_encoder and is_open and find_task(task).needs_no_network(data.training):
        reporter.note("There are few examples of each class, so the model is linear.")
        overrides["encoder"] = LINEAR
    job = prepare(data, tables, recipe, overrides, reporter, base, encoders, has_default_tables)
    is_linear = job.settings.encoder == LINEAR
    _describe(job, dev is None and not is_linear, reporter)
    sentence_encoder = None
    if adds_encoder and (is_linear or job.tries_blend) and job.task.sentence_encoder:
        sentence_encoder = load_sentence_encoder(job.task.sentence_encoder, reporter)
    finish = train_linear if is_linear else _train_network
    saved = finish(run, job, sentence_encoder, data, recipe, reporter)
    return saved and load_folder(saved, temporary)


def _train_network(
    run: Run, job: Job, encoder: Encoder | None, data: Data, recipe: str, reporter: Reporter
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
            fitted = fit_linear(job, encoder, reporter)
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
    for mixed in job.encoders:
        layers = f"a mix of its {mixed.layers} layers" if mixed.layers > 1 else "its last layer"
        reporter.note(f"{mixed.encoder.name} ({mixed.encoder.dim} wide) gives {layers}.")
