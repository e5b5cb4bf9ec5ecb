"""Fills a model folder."""

from pathlib import Path
from typing import Any

import keras

from mek.models.keras_file import save_keras_model
from mek.runtime import folder as files
from mek.runtime.inventory import write_manifest
from mek.text.corpus import ReadOptions
from mek.training.fit.building import without_front_end, word_tables
from mek.training.fit.operations import save_operations
from mek.training.prepare.job import Job


def save_model(
    folder: Path, job: Job, model: keras.Model, options: ReadOptions, record: dict[str, Any]
) -> None:
    """Writes what `mek.load` needs, the Keras model and `record`. It frees the job's tables."""
    tables = word_tables(model)
    for table, embedding in zip(tables, job.features.embeddings, strict=True):
        table.saves_8_bits = embedding.is_redundant()
    in_keras = job.task.runs_in_keras
    manifest = job.save(folder, options, record)
    if in_keras:
        save_keras_model(without_front_end(job, model), folder / files.NETWORK)
    commonest = None if in_keras else job.training.commonest_words(job.settings.precompute)
    manifest |= save_operations(
        folder,
        manifest,
        model,
        commonest,
        through_keras=in_keras,
        linear=job.linear,
        lstm_bits=job.settings.lstm_bits,
    )
    write_manifest(folder, manifest)

    # Keras copies a table three times to save it, so first let go of our own copies.
    job.alignments.clear()
    job.features.embeddings.clear()
    is_small = bool(tables) and all(table.saves_8_bits for table in tables)
    save_keras_model(model, folder / files.KERAS_MODEL, compresses=is_small)
