"""The named recipes. Each chooses settings for a task, and may look at the data's size."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from mek.errors import MekError, MekWarning
from mek.text.examples import ONE_TEXT_TASKS, ZOO_TASKS
from mek.training import zoo_recipes
from mek.training.settings import Settings
from mek.training.workload import Workload
from mek.vectors.hub import PREFIX as HUB_PREFIX

_ONLY_FOR = {
    ("filter_widths", "filters", "clean"): ("classifier",),
    ("max_tokens",): ("classifier", "entailment"),
    ("class_weights",): ("classifier", "joint"),
    ("dense_units",): ("classifier", "joint", "coref"),
    ("layers",): (*ONE_TEXT_TASKS, "srl"),
    ("lstm_range", "precompute", "context"): ONE_TEXT_TASKS,
    ("marker_dim",): ("entailment", "qa", "srl"),
    ("window",): ("qa", "srl", "coref"),
    ("longest_span",): ("qa", "coref"),
    ("recurrent_dropout", "find_predicates"): ("srl",),
    ("span_ratio", "antecedents", "span_dim", "singletons", "mention_weight"): ("coref",),
}
_OTHER_ENCODERS = {"classifier": ("lstm", "conv", "bcn"), "entailment": ("bcn",), "qa": ("bigru",)}
_NEEDED = {"srl": ("marker_dim",), "coref": ("dense_units",)}
_NEEDS = {
    ("optimizer", ("sgd",)): ("momentum",),
    ("schedule", ("cosine",)): ("warmup",),
    ("missing", ("random",)): ("random_range",),
    ("encoder", ("bilstm", "lstm", "bcn", "bigru")): ("units", "lstm_range"),
    ("encoder", ("bilstm", "lstm")): ("layers",),
    ("encoder", ("bilstm", "lstm", "conv")): ("dense_units",),
    ("combine", ("sum", "gated", "svd")): ("combined_dim",),
    ("encoder", ("conv",)): ("filters", "filter_widths"),
}


def fast(work: Workload) -> Settings:
    """Frozen tables of like scale, and Adam with a cosine decay. Less data gets more epochs."""
    shared = Settings(schedule="cosine", warmup=0.04, clip_norm=5.0)
    if work.task in ZOO_TASKS:
        return zoo_recipes.fast(work, shared)
    if work.task != "classifier":
        return dataclasses.replace(
            shared,
            table_std=(0.4,),
            # Tuned on vector files only: in some, rare words have far shorter rows.
            equal_rows=tuple(not name.startswith(HUB_PREFIX) for name in work.tables) or (False,),
            word_dropout=(0.1,),
            character_filters=96,
            dropout=0.45,
            output_dropout=0.35,
            learning_rate=0.004,
            weight_decay=0.1,
            batch_size=work.batch_size(32),
            epochs=work.epochs(15, 200_000, 4, 30),
        )
    is_large = work.examples > 30_000
    return dataclasses.replace(
        shared,
        table_std=(0.3,),
        dropout=0.25,
        locked_dropout=True,
        output_dropout=0.2,
        learning_rate=0.002 if is_large or work.encoder == "bcn" else 0.004,
        weight_decay=0.03,
        batch_size=64 if is_large else work.batch_size(32),
        max_tokens=1000,
        epochs=work.epochs(9, 200_000, 3, 20),
    )


def best(work: Workload) -> Settings:
    """`fast`, and what else helped on dev data. That is only so for taggers."""
    if work.task not in ("tagger", "joint"):
        return fast(work)
    has_context = work.task == "tagger" and work.has_documents and not work.plain_tags
    return dataclasses.replace(
        fast(work), word_shapes=True, context=120 * has_context, dropout=0.5, output_dropout=0.4
    )


def paper(work: Workload) -> Settings:
    """Lester et al. (2020): as for CoNLL, TW-POS (plain tags), SST-2, or Snips intents (conv)."""
    if work.encoder == "bcn":
        return _published_bcn(work)
    if work.task in ZOO_TASKS:
        return zoo_recipes.paper(work)
    shared = Settings(
        case=tuple("web" if name.startswith("w2v-30m") else "lower" for name in work.tables)
        or ("lower",),
        finetune=(True,),
        missing="random",
        rebatch=False,
        batch_tokens=2**30,
    )
    if work.task == "classifier":
        shared = dataclasses.replace(shared, random_range=0.25, output_dropout=0.5, batch_size=50)
        if work.encoder == "conv":
            return dataclasses.replace(shared, optimizer="adadelta", learning_rate=1.0, epochs=2)
        return dataclasses.replace(
            shared,
            encoder="lstm",
            units=400,
            dense_units=400,
            clean=True,
            learning_rate=0.0008,
            weight_decay=1e-5,
            epochs=5,
        )
    tagger = dataclasses.replace(
        shared, character_filters=30, character_skip=True, optimizer="sgd", clip_norm=5.0
    )
    if work.plain_tags:
        return dataclasses.replace(
            tagger, units=100, learning_rate=0.01, batch_size=20, epochs=40, patience=20
        )
    return dataclasses.replace(
        tagger,
        word_dropout=(0.1,),
        character_dropout=0.5,
        lstm_range=0.1,
        learning_rate=0.015,
        batch_size=10,
        epochs=100,
        patience=40,
    )


def _published_bcn(work: Workload) -> Settings:
    """As AllenNLP trained it on SST-5. Long reviews come in smaller batches, to fit in memory."""
    return Settings(
        units=300,
        dropout=0.5 if "elmo" in work.encoders else 0.25,
        output_dropout=0.1,
        clip_norm=5.0,
        batch_size=100,
        batch_tokens=20_000,
        max_tokens=1000 * (work.task == "entailment"),
        epochs=40,
        patience=5,
    )


RECIPES: dict[str, Callable[[Workload], Settings]] = {"fast": fast, "best": best, "paper": paper}


def check_choices(recipe: str, task: str, overrides: Mapping[str, Any]) -> None:
    """Refuses a recipe or setting that does not exist, is out of range or does not fit the task."""
    if recipe not in RECIPES:
        raise MekError(f"--recipe must be one of: {', '.join(RECIPES)}. Received: {recipe!r}.")
    known = {field.name for field in dataclasses.fields(Settings)}
    if unknown := sorted(set(overrides) - known):
        raise MekError(f"there is no setting {unknown[0]!r}. `mek train --help` lists them.")
    encoders = ("bilstm", *_OTHER_ENCODERS.get(task, ()))
    if Settings(**overrides).encoder not in encoders:
        remedy = f"Choose from: {', '.join(encoders)}" if encoders[1:] else "Leave --encoder out"
        raise MekError(f"{task} has no encoder {overrides['encoder']}. {remedy}.")
    for names, tasks in _ONLY_FOR.items():
        for name in filter(overrides.get, names if task not in tasks else ()):
            raise MekError(f"--{name} does nothing for {task}. It is for: {', '.join(tasks)}.")
    for name in _NEEDED.get(task, ()):
        if overrides.get(name) == 0:
            raise MekError(f"--{name} must be at least 1 for {task}. Received: 0.")


def choose_settings(recipe: str, work: Workload, overrides: Mapping[str, Any]) -> Settings:
    settings = dataclasses.replace(RECIPES[recipe](work), **overrides)
    if settings.singletons and not settings.mention_weight:
        raise MekError(
            "singletons are learnt by --mention_weight. Raise it, or set --nosingletons."
        )
    for (chooser, choices), names in _NEEDS.items():
        for name in names if getattr(settings, chooser) not in choices else ():
            if name in overrides:
                message = f"--{name} does nothing with --{chooser}={getattr(settings, chooser)}."
                warnings.warn(message, MekWarning, stacklevel=2)
    return settings
