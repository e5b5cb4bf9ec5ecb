"""Builds the Keras model that a job's settings describe, and compiles it."""

from typing import Any

import keras

from mek import models
from mek.layers import BiLSTM, CharacterCNN, ConcatEmbedding
from mek.layers.embedding_table import EmbeddingTable
from mek.layers.fused_lstm import FusedLSTM
from mek.losses import CRFLoss
from mek.optimizers import LazyAdadelta, LazyAdam, LazySGD
from mek.runtime.tag_set import TagSet
from mek.training.preparation import Job
from mek.training.settings import Settings
from mek.training.tasks import Tagging
from mek.vectors.alignment import one_for_each

WORD_TABLES = "word_tables"


def build_model(job: Job) -> keras.Model:
    settings = job.settings
    finetune = one_for_each("finetune", settings.finetune, len(job.alignments))
    tables = [
        EmbeddingTable.from_alignment(
            alignment, word_dropout=settings.word_dropout, trainable=trainable
        )
        for alignment, trainable in zip(job.alignments, finetune, strict=True)
    ]
    outputs = job.task.tags if isinstance(job.task, Tagging) else len(job.task.labels)
    return assemble(settings, tables, len(job.features.alphabet), outputs)


def assemble(
    settings: Settings, tables: list[EmbeddingTable], alphabet_size: int, outputs: TagSet | int
) -> keras.Model:
    """Builds a tagger for a tag set, or a classifier for a number of classes."""
    front_end = _front_end(settings, tables, alphabet_size)
    recurrent: dict[str, Any] = {"units": settings.units, "layers": settings.layers}
    head: dict[str, Any] = {"output_dropout": settings.output_dropout}
    if isinstance(outputs, TagSet):
        model = models.bilstm_crf_tagger(
            front_end, outputs.names, scheme=outputs.learnt_scheme, **recurrent, **head
        )
    else:
        head |= {"classes": outputs, "dense_units": settings.dense_units}
        if settings.encoder == "conv":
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
    optimizer.exclude_from_weight_decay(model.get_layer(WORD_TABLES).trainable_weights)
    loss = (
        CRFLoss()
        if isinstance(job.task, Tagging)
        else keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    )
    model.compile(optimizer, loss, jit_compile=False)


def _front_end(
    settings: Settings, tables: list[EmbeddingTable], alphabet_size: int
) -> models.FrontEnd:
    characters = None
    if settings.character_filters:
        characters = CharacterCNN(
            alphabet_size,
            settings.character_filters,
            settings.character_width,
            settings.character_dim,
        )
    return models.FrontEnd(
        ConcatEmbedding(tables, name=WORD_TABLES),
        characters,
        dropout=settings.dropout,
        locked_dropout=settings.locked_dropout,
        character_dropout=settings.character_dropout,
        character_skip=settings.character_skip,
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
