"""Prepares a run before TensorFlow starts: checks the input, and turns it into arrays."""

import dataclasses
import functools
import itertools
import warnings
from typing import Any

import mek.vectors
from mek.analysis.ablations import source_name
from mek.errors import MekError, MekWarning
from mek.reporting import Reporter
from mek.runtime.features import as_read
from mek.runtime.splitting import Splitter
from mek.runtime.token_features import word_of
from mek.settings import declaring
from mek.tasks.base import Task, Workload
from mek.tasks.settings import LINEAR, Settings
from mek.text.audit import count_labels
from mek.text.cleaning import clean_tokens
from mek.text.corpus import Corpus, Example
from mek.text.task_table import find_task
from mek.text.vocabulary import Vocabulary
from mek.training.choices import choose_settings, recipe_settings
from mek.training.prepare.batches import (
    EncodedPassages,
    EncodedRows,
    EncodedTexts,
    spell_vocabulary,
)
from mek.training.prepare.build_features import (
    build_features,
    measure_coverage,
    warn_of_unequal_scales,
)
from mek.training.prepare.contextual import choose_layers
from mek.training.prepare.data import Data
from mek.training.prepare.holdout import Splits, split_data
from mek.training.prepare.job import Job
from mek.training.prepare.recasing import reads_lower_case
from mek.training.prepare.request import Request
from mek.training.prepare.retention import keep_unmarked_types, synthetic_examples
from mek.training.prepare.sampling import Sampler
from mek.training.prepare.term_dropout import hiding_chance
from mek.training.prepare.training_rows import InputList
from mek.training.prepare.warm_start import BaseModel
from mek.vectors.alignment import one_for_each

_MOST_REHEARSED = 500  # in an epoch
_MOST_SYNTHETIC = 4000


def prepare(data: Data, request: Request, reporter: Reporter) -> Job:
    """Chooses the settings, and builds the vocabulary and the tables. Test data adds nothing."""
    recipe, overrides, base = request.recipe, request.overrides, request.base
    tables, encoders = request.tables, request.encoders
    taught = list(data.taught.examples) if data.taught else []
    fixed = base.fixed_settings(overrides) if base else {}
    if base:
        saved = base.manifest["training"]["settings"]
        stored = {name: saved[name] for name in ("context", "precompute")}
        overrides = {**stored, "lstm_bits": saved.get("lstm_bits", 16), **overrides}
    linear = base.linear if base and overrides.get("blend", True) else None

    def measure(training: Corpus) -> Workload:
        learnt = dataclasses.replace(training, examples=[*training.examples, *taught])
        work = measure_work(learnt, request.with_settings(**fixed))
        work = dataclasses.replace(work, has_documents=data.training.has_documents)
        if not base:
            return work
        return dataclasses.replace(
            work,
            trains_further=True,
            adds_labels=base.lacks_labels_of(training),
            network_share=1 - (linear.share if linear else 0),
        )

    # The split depends on the schedule, and the epochs on what the split leaves.
    intended = dataclasses.replace(recipe_settings(recipe, measure(data.training)), **overrides)
    splits = split_data(data, intended, "holdout" in overrides)
    settings = choose_settings(recipe, measure(splits.learnt), overrides)
    settings = dataclasses.replace(settings, **fixed)
    _check_fit(settings, tables, len(encoders))
    if settings.clean:
        _check_cleaning(splits.learnt)
    if settings.context:
        _check_context(splits.learnt)
    if base:
        base.check_tags(splits.learnt)
        if settings.keep_unmarked:
            splits = keep_unmarked_types(splits, base.model, reporter)

    training = splits.learnt
    splitter = _splitter(data, training, settings, base)
    synthetic, rehearsed = _rehearsal(training, settings, base)
    # Classes are weighed by what an epoch holds.
    an_epoch = dataclasses.replace(training, examples=[*training.examples, *synthetic[:rehearsed]])
    base_manifest = base.manifest if base else {}
    task: Any = find_task(training.task).fit(an_epoch, splitter, settings, base_manifest)
    if data.taught:
        task = task.as_student(data.taught.chain)
    dev_gold = splits.dev and task.gold(splits.dev)
    if splits.test:
        task.gold(splits.test)  # a test file of the wrong kind should fail now, not after training

    if base:
        lower_case, known = base.features.lower_case, base.features.vocabulary
    else:
        lower_case, known = reads_lower_case(training, settings), Vocabulary([])
    read = functools.partial(as_read, lower_case=lower_case, known=known)
    rows, dev_rows = InputList(task, settings, read), InputList(task, settings, read)
    if data.taught:
        rows.add_taught(data.taught)
    sampler = _add_training_rows(rows, splits, synthetic, rehearsed)
    texts, real_rows = rows.texts(slice(sampler.own)), len(rows.rows)
    if not lower_case:
        sampler = rows.add_copies(training, sampler, are_costly=bool(encoders))
    if splits.dev and _can_be_scored(task, splits.dev):
        dev_rows.add_to_score(splits.dev)

    kept = [*dev_rows.texts(), *rows.texts(slice(sampler.own, real_rows))]
    copies = rows.texts(slice(real_rows, None))
    features, alignments = build_features(
        texts, kept, tables, settings, base.features if base else None, copies, request.lexicon
    )
    features.lower_case = lower_case
    if settings.encoder != LINEAR and not base and not all(settings.table_std):
        warn_of_unequal_scales(features, alignments)
    spellings = spell_vocabulary(features) if settings.character_filters else None

    hiding = hiding_chance(features.token_features.lexicon, training, settings.term_dropout)

    def encode(listed: InputList, **to_learn: Any) -> EncodedTexts:
        vocabularies = (features.vocabulary, spellings, features.token_features)
        if not settings.context:
            return EncodedRows(listed.rows, *vocabularies, **to_learn)
        return EncodedPassages(
            listed.texts(), *vocabularies, opens_document=listed.opens_document, **to_learn
        )

    return Job(
        task,
        settings,
        features,
        alignments,
        measure_coverage(texts, features, alignments),
        encode(rows, targets=rows.targets, sampler=sampler, term_dropout=hiding),
        encode(dev_rows) if dev_rows.rows else None,
        splits,
        dev_gold,
        base,
        choose_layers(encoders, settings),
        len({*known.words, *map(word_of, itertools.chain(*texts, *kept))}),
        linear.for_classes(task.classes, base_manifest["labels"]) if linear else None,
        taught,
    )


def _splitter(data: Data, training: Corpus, settings: Settings, base: BaseModel | None) -> Splitter:
    splitter = dataclasses.replace(
        base.splitter if base else Splitter(data.tokenizer),
        clean=settings.clean,
        max_tokens=settings.max_tokens,
        features=data.options.feature_columns or (),
    )
    return find_task(training.task).fit_splitter(splitter, training)


def _rehearsal(
    training: Corpus, settings: Settings, base: BaseModel | None
) -> tuple[list[Example], int]:
    """Returns the synthetic examples, and how many of them an epoch takes."""
    rehearsed = min(round(settings.rehearsal * len(training.examples)), _MOST_REHEARSED)
    if not (base and rehearsed):
        return [], 0
    count = min(rehearsed * settings.epochs, _MOST_SYNTHETIC)
    return synthetic_examples(training, base, count, settings.seed), rehearsed


def _add_training_rows(
    rows: InputList, splits: Splits, synthetic: list[Example], rehearsed: int
) -> Sampler:
    rows.add_to_learn(splits.training)
    lent = len(rows.add_to_learn(splits.lent)) if splits.lent else 0
    own, lent_epochs = len(rows.rows), splits.lent_epochs(rows.settings.epochs) if lent else 0
    places = rows.add_to_learn(dataclasses.replace(splits.training, examples=synthetic))
    return Sampler(own, lent, lent_epochs, places, rehearsed)


def _can_be_scored(task: Task, dev: Corpus) -> bool:
    """F1 is 0 for any model where there is nothing to find."""
    is_blank = task.metric == "f1" and bool(task.labels) and not count_labels(dev)
    if not is_blank and any(map(task.dev_rows, dev.examples)):
        return True
    message = "it has nothing for a model to find, so it picks no epoch, and the last is saved."
    warnings.warn(f"{dev.path}: {message}", MekWarning, stacklevel=3)
    return False


def _check_fit(settings: Settings, tables: list[mek.vectors.Table], encoders: int) -> None:
    if settings.blend and encoders:
        raise MekError("--blend is for static tables. Leave it out, or set --encoder=linear.")
    for name in declaring(Settings, "per_table"):
        one_for_each(name, getattr(settings, name), len(tables))
    if not tables and settings.placement == "output":
        raise MekError("--placement=output needs a table for the input. Add one to --embeddings.")
    dims = one_for_each("table_dim", settings.table_dim, len(tables))
    width = sum(min(dim or one.dim, one.dim) for one, dim in zip(tables, dims, strict=True))
    if settings.combine == "svd" and settings.combined_dim > width:
        raise MekError(
            f"--combine=svd cannot widen the tables' {width} values to {settings.combined_dim}. "
            "Lower --combined_dim."
        )
    if settings.combine == "gated" and len(tables) < 2:
        warnings.warn("with one table, --combine=gated is only a projection.", MekWarning, 2)


def _check_context(corpus: Corpus) -> None:
    if not find_task(corpus.task).can_use_context or corpus.scheme == "plain":
        raise MekError("--context is for taggers of entities or other spans. Leave it out.")


def _check_cleaning(corpus: Corpus) -> None:
    text = "".join(example.text or "" for example in corpus.examples)
    letters = [character for character in text if character.isalpha()]
    if 2 * sum(map(str.isascii, letters)) < len(letters) or not clean_tokens(text):
        raise MekError(
            f"{corpus.path}: --clean, which the paper's recipe sets, keeps only English letters "
            "and so leaves little of this text. Set --noclean."
        )


def measure_work(corpus: Corpus, request: Request) -> Workload:
    return Workload(
        task=corpus.task,
        examples=len(corpus.examples),
        tokens=sum(len(e.tokens or (e.text or "").split()) for e in corpus.examples),
        plain_tags=corpus.scheme == "plain",
        tables=list(map(source_name, request.tables)),
        encoder=request.overrides.get("encoder"),
        encoders=[encoder.kind for encoder in request.encoders],
        has_default_tables=request.has_default_tables,
    )
