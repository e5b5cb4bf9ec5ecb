"""Fills a model folder."""

import dataclasses
from pathlib import Path
from typing import Any

import keras

import mek
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.inventory import take_inventory
from mek.runtime.weights import write_weights
from mek.runtime.word_network import write_gates
from mek.text.corpus import ReadOptions
from mek.training.building import word_tables
from mek.training.contextual import save_sources
from mek.training.keras_file import save_keras_model
from mek.training.preparation import Job
from mek.training.weights import collect_weights

# Later files are read with these. The other options describe one file, not the data set.
_LASTING_OPTIONS = (
    "word_column", "tag_column", "text_column", "label_column", "coarse_labels", "unknown_tag",
    "feature_columns", "multi_label", "label_separator", "label_names", "merge_labels",
)  # fmt: skip


def save_model(
    folder: Path, job: Job, model: keras.Model, options: ReadOptions, record: dict[str, Any]
) -> None:
    """Writes all that `mek.load` needs, the Keras model, and `record`. It uses the job up."""
    for index, table in enumerate(word_tables(model)):
        if table.trainable:
            job.features.embeddings[index].rows[:] = table.rows.numpy()
    weights = collect_weights(model)
    write_weights(folder, weights)

    reading = {name: getattr(options, name) for name in _LASTING_OPTIONS}
    manifest: dict[str, Any] = {
        "format_version": files.FORMAT_VERSION,
        "mek_version": mek.__version__,
        **job.task.describe(),
        "reading": reading | {"scheme": "plain" if options.scheme == "plain" else None},
        "features": job.features.save(folder, job.settings.prune),
        "encoders": save_sources(folder, job.sources),
        "training": {**record, "settings": dataclasses.asdict(job.settings)},
    }
    # From the saved tables, so that a stored word gets just what it would get afresh.
    saved = Features.open(folder, manifest["features"])
    write_gates(folder, saved, weights, job.training.commonest_words(job.settings.precompute))
    files.write_json(folder / files.MANIFEST, manifest | {"files": take_inventory(folder)})

    # Keras copies a table three times to save it, so first let go of our own copies.
    job.alignments.clear()
    job.features.embeddings.clear()
    save_keras_model(model, folder)
