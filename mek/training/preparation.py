"""All that comes before TensorFlow: checks the input, and turns it into arrays."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mek.vectors
from mek.analysis.ablations import source_name
from mek.encoders import Encoder
from mek.errors import MekError, MekWarning, file_error
from mek.reporting import Reporter
from mek.runtime.batching import Row
from mek.runtime.features import Features
from mek.runtime.passages import sentence_break
from mek.runtime.splitting import Splitter
from mek.text.cleaning import clean_tokens
from mek.text.corpus import Corpus, Example
from mek.text.formats.source import locate_all
from mek.text.schemes import OUTSIDE
from mek.training.batches import Examples, Passages, Rows, spell_vocabulary
from mek.training.choices import choose_settings
from mek.training.contextual import Source, choose_layers
from mek.training.data import Data
from mek.training.earlier import EarlierModel
from mek.training.featuring import build_features, measure_coverage
from mek.training.holdout import hold_out, take_share
from mek.training.settings import Settings
from mek.training.task import Task
from mek.training.tasks import make_task
from mek.training.workload import Workload
from mek.vectors.alignment import Alignment, one_for_each


@dataclass(frozen=True)
class Job:
    """A run that is ready to train."""

    task: Task
    settings: Settings
    features: Features
    alignments: list[Alignment]
    coverage: list[dict[str, Any]]
    training: Examples
    dev: Examples
    training_corpus: Corpus
    dev_corpus: Corpus
    dev_gold: Any
    earlier: EarlierModel | None
    sources: list[Source]


def prepare(
    data: Data,
    tables: list[mek.vectors.Table],
    recipe: str,
    overrides: Mapping[str, Any],
    reporter: Reporter,
    earlier: EarlierModel | None = None,
    encoders: Sequence[Encoder] = (),
) -> Job:
    """Chooses the settings, and builds the vocabulary and the tables. Test data adds nothing."""
    training, dev, chosen = data.training, data.dev, Settings(**overrides)
    if dev is None:
        training, dev = hold_out(training, chosen.holdout, chosen.seed)
        reporter.note(f"No --dev: holding {len(dev.examples):,} training examples out for it.")
    training = take_share(training, chosen.train_share, chosen.seed)
    fixed = earlier.fixed_settings(overrides) if earlier else {}
    work = _measure(training, tables, fixed or overrides, data.training.has_documents)
    work = dataclasses.replace(work, encoders=[encoder.kind for encoder in encoders])
    if earlier and (context := earlier.manifest["training"]["settings"]["context"]):
        overrides = {"context": context, **overrides}
    settings = dataclasses.replace(choose_settings(recipe, work, overrides), **fixed)
    _check_fit(settings, tables)

    columns = data.options.feature_columns or ()
    longest = earlier.splitter.longest if earlier else 0
    if training.task == "tagger":  # a class, as of a joint model, is of the whole text
        longest = max(longest, *(len(example.tokens or ()) for example in training.examples))
    splitter = Splitter(data.tokenizer, settings.clean, settings.max_tokens, columns, longest)
    if earlier:
        earlier.check_tags(training)
    task = make_task(training, splitter, settings, earlier.manifest if earlier else {})
    dev_gold = task.gold(dev)
    if data.test is not None:
        task.gold(data.test)  # a test file of the wrong kind should fail now, not after training
    rows, targets = _lessons(task, training)
    dev_rows = _rows_to_score(task, dev)
    if settings.clean:
        _check_cleaning(training)
    if settings.context:
        _check_context(training)
        rows, dev_rows = (_ending_in_breaks(part, len(columns)) for part in (rows, dev_rows))
        ((_, outside),) = task.lessons(Example(0, tags=[OUTSIDE]))
        targets = [np.concatenate([target, outside]) for target in targets]

    texts, dev_texts = ([text for row in part for text in row.texts] for part in (rows, dev_rows))
    features, alignments = build_features(
        texts, dev_texts, tables, settings, earlier.features if earlier else None
    )
    spellings = spell_vocabulary(features) if settings.character_filters else None

    def number(corpus: Corpus, rows: list[Row], targets: Any = ()) -> Examples:
        numbering = (features.vocabulary, spellings, features.traits)
        if not settings.context:
            return Rows(rows, *numbering, targets=targets)
        opens = [one.opens_document for one in corpus.examples]
        return Passages([row.texts[0] for row in rows], *numbering, targets, opens_document=opens)

    return Job(
        task,
        settings,
        features,
        alignments,
        measure_coverage(texts, features, alignments),
        number(training, rows, targets),
        number(dev, dev_rows),
        training,
        dev,
        dev_gold,
        earlier,
        choose_layers(encoders, settings),
    )


def _lessons(task: Task, training: Corpus) -> tuple[list[Row], list[Any]]:
    rows, targets, lost = [], [], []
    for example in training.examples:
        lessons = list(task.lessons(example))
        rows += [row for row, _ in lessons]
        targets += [target for _, target in lessons]
        if not lessons and task.rows(example):
            lost.append(example.line)
    if not rows:
        raise file_error(training.path, "no example's answer fits in a window", "Raise --window")
    if lost:
        message = f"skipped {len(lost):,} examples whose answer fits in no window. Raise --window."
        warnings.warn(f"{locate_all(training.path, lost)}: {message}", MekWarning, stacklevel=3)
    return rows, targets


def _rows_to_score(task: Task, dev: Corpus) -> list[Row]:
    if not (rows := [row for example in dev.examples for row in task.rows(example)]):
        raise file_error(dev.path, "the dev examples have nothing to predict", "Give other --dev")
    return rows


def _ending_in_breaks(rows: list[Row], feature_columns: int) -> list[Row]:
    return [Row([[*row.texts[0], sentence_break(feature_columns)]]) for row in rows]


def _check_fit(settings: Settings, tables: list[mek.vectors.Table]) -> None:
    for name in ("finetune", "word_dropout"):
        one_for_each(name, getattr(settings, name), len(tables))
    if not tables and settings.placement == "output":
        raise MekError("--placement=output needs a table for the input. Add one to --embeddings.")
    width = sum(table.dim for table in tables)
    if settings.combine == "svd" and settings.combined_dim > width:
        raise MekError(
            f"--combine=svd cannot widen the tables' {width} values to {settings.combined_dim}. "
            "Lower --combined_dim."
        )
    if settings.combine == "gated" and len(tables) < 2:
        warnings.warn("with one table, --combine=gated is only a projection.", MekWarning, 2)


def _check_context(corpus: Corpus) -> None:
    if corpus.task != "tagger" or corpus.scheme == "plain":
        raise MekError("--context is for taggers of entities or other spans. Leave it out.")


def _check_cleaning(corpus: Corpus) -> None:
    text = "".join(example.text or "" for example in corpus.examples)
    letters = [character for character in text if character.isalpha()]
    if 2 * sum(map(str.isascii, letters)) < len(letters) or not clean_tokens(text):
        raise MekError(
            f"{corpus.path}: --clean, which the paper's recipe sets, keeps only English letters "
            "and so leaves little of this text. Set --noclean."
        )


def _measure(
    corpus: Corpus, tables: list[mek.vectors.Table], chosen: Mapping[str, Any], has_documents: bool
) -> Workload:
    return Workload(
        task=corpus.task,
        examples=len(corpus.examples),
        tokens=sum(len(e.tokens or (e.text or "").split()) for e in corpus.examples),
        plain_tags=corpus.scheme == "plain",
        has_documents=has_documents,
        tables=list(map(source_name, tables)),
        encoder=chosen.get("encoder"),
    )
