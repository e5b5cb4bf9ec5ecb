"""Builds the Keras model that a job's settings describe, and compiles it."""

from typing import Any

import keras

from mek import models
from mek.layers import (
    BiLSTM,
    CharacterCNN,
    ConcatEmbedding,
    GatedEmbedding,
    SumEmbedding,
    SVDEmbedding,
)
from mek.layers.embedding_table import EmbeddingTable
from mek.layers.fused_lstm import FusedLSTM
from mek.layers.trait_embedding import TraitEmbedding
from mek.optimizers import LazyAdadelta, LazyAdam, LazySGD
from mek.runtime.tag_set import TagSet
from mek.training.objectives import keras_loss
from mek.training.preparation import Job
from mek.training.settings import Settings
from mek.training.tasks import Joint, MultiLabelling, Tagging
from mek.training.transfer import take_weights
from mek.vectors.alignment import one_for_each

WORD_TABLES = "word_tables"

_PROJECTED = {"sum": SumEmbedding, "gated": GatedEmbedding, "svd": SVDEmbedding}


def build_model(job: Job, weights: list[Any] | None = None) -> keras.Model:
    """Returns the model as training starts it, or else with these weights."""
    settings, features, count = job.settings, job.features, len(job.alignments)
    tables = [
        EmbeddingTable.from_alignment(alignment, word_dropout=dropout, trainable=trainable)
        for alignment, dropout, trainable in zip(
            job.alignments,
            one_for_each("word_dropout", settings.word_dropout, count),
            one_for_each("finetune", settings.finetune, count),
            strict=True,
        )
    ]
    tags, classes = None, []
    for part in job.task.parts.values() if isinstance(job.task, Joint) else [job.task]:
        if isinstance(part, Tagging):
            tags = part.tags
        else:
            classes = part.labels
    trait_values = len(features.traits.values) if features.traits.count else 0
    front_end = build_front_end(settings, tables, len(features.alphabet), trait_values)
    model = assemble(settings, front_end, tags, len(classes))
    if weights:
        model.set_weights(weights)
        return model
    if job.earlier:
        take_weights(model, classes, job.earlier)
        return model
    if isinstance(front_end.words, SVDEmbedding):
        front_end.words.adapt(range(len(features.vocabulary)))
    if isinstance(job.task, MultiLabelling):
        model.get_layer("logits").bias.assign(job.task.log_odds)
    return model


def assemble(
    settings: Settings, front_end: models.FrontEnd, tags: TagSet | None = None, classes: int = 0
) -> keras.Model:
    """Builds a tagger for a tag set, a classifier for a number of classes, or both in one."""
    recurrent: dict[str, Any] = {"units": settings.units, "layers": settings.layers}
    head: dict[str, Any] = {"output_dropout": settings.output_dropout}
    if classes:
        head |= {"classes": classes, "dense_units": settings.dense_units}
    if tags is not None:
        build: Any = models.joint_tagger if classes else models.bilstm_crf_tagger
        model = build(front_end, tags.names, scheme=tags.learnt_scheme, **recurrent, **head)
    elif settings.encoder == "conv":
        model = models.conv_classifier(
            front_end, widths=settings.filter_widths, filters=settings.filters, **head
        )
    else:
        both_ways = settings.encoder == "bilstm"
        model = models.lstm_classifier(front_end, bidirectional=both_ways, **recurrent, **head)

    for layer in model.layers if settings.lstm_range else ():
        for weight in layer.weights if isinstance(layer, (BiLSTM, FusedLSTM)) else ():
            limit = settings.lstm_range
            weight.assign(keras.initializers.RandomUniform(-limit, limit)(weight.shape))
    return model


def compile_model(model: keras.Model, job: Job, steps: int) -> None:
    """Gives the model its loss, and a new optimiser whose schedule lasts `steps`."""
    optimizer = _optimizer(job.settings, steps)
    optimizer.exclude_from_weight_decay([one.rows for one in model.get_layer(WORD_TABLES).tables])
    model.compile(optimizer, keras_loss(job.task), jit_compile=False)


def build_front_end(
    settings: Settings, tables: list[EmbeddingTable], alphabet_size: int, trait_values: int = 0
) -> models.FrontEnd:
    words = ConcatEmbedding(tables, name=WORD_TABLES)
    if projected := _PROJECTED.get(settings.combine):
        words = projected(tables, units=settings.combined_dim, name=WORD_TABLES)
    characters = None
    if settings.character_filters:
        characters = CharacterCNN(
            alphabet_size,
            settings.character_filters,
            settings.character_width,
            settings.character_dim,
        )
    return models.FrontEnd(
        words,
        characters,
        dropout=settings.dropout,
        locked_dropout=settings.locked_dropout,
        character_dropout=settings.character_dropout,
        character_skip=settings.character_skip,
        traits=TraitEmbedding(trait_values, settings.trait_dim) if trait_values else None,
    )


def _optimizer(settings: Settings, steps: int) -> keras.optimizers.Optimizer:
    rate: Any = settings.learning_rate
    if settings.schedule == "cosine":
        rising = max(1, round(settings.warmup * steps))
        rate = keras.optimizers.schedules.CosineDecay(
            rate / rising, max(1, steps - rising), warmup_target=rate, warmup_steps=rising
        )
    shared = {
        "learning_rate": rate,
        "global_clipnorm": settings.clip_norm or None,
        "weight_decay": settings.weight_decay or None,
    }
    if settings.optimizer == "sgd":
        return LazySGD(momentum=float(settings.momentum), **shared)
    if settings.optimizer == "adadelta":
        return LazyAdadelta(rho=0.95, epsilon=1e-6, **shared)
    return LazyAdam(epsilon=1e-8, **shared)
