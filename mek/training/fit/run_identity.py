"""Identifies a run, so that a checkpoint or another worker can be matched with it."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from mek.lexicon.matching import Lexicon
from mek.runtime.inventory import identity
from mek.settings import declaring
from mek.text.corpus import Corpus, Example
from mek.training.prepare.job import Job

Identity = dict[str, Any]

_OF_ANY_EXAMPLE = {field.name for field in dataclasses.fields(Example)}
_INPUTS = {
    "train": "training data",
    "dev": "dev data",
    "embeddings": "tables",
    "unlabelled": "raw text",
    "lexicon": "terms",
    "source": "parallel text",
    "dev_source": "dev data",
}


def identify_run(job: Job, training: Corpus) -> Identity:
    """Hashes contents, so files may move. Each key is the flag to name if runs differ."""
    # Rounded, since processors may differ in a row's last bits.
    sizes = [f"{np.abs(one.rows).mean(dtype=np.float64):.4e}" for one in job.alignments]
    settings = dataclasses.asdict(job.settings)
    found = {
        "train": digest_corpus(training),
        "seed": job.settings.seed,  # before dev data, which it may choose
        "holdout": f"{job.settings.holdout} (lent)" if job.splits.lent else job.settings.holdout,
        "dev": job.splits.dev and digest_corpus(job.splits.dev),
        "start_from": job.base and identity(job.base.manifest),
        **{
            name: value
            for name, value in settings.items()
            if name not in (*declaring(job.settings, "saving_only"), "holdout")
        },
        "embeddings": [job.features.widths, sizes, *(one.encoder.identity for one in job.encoders)],
    }
    if lexicon := job.features.token_features.lexicon:
        found["lexicon"] = digest_terms(lexicon)
    if job.raw_examples:
        found["unlabelled"] = digest_corpus(
            dataclasses.replace(training, examples=job.raw_examples)
        )
    return json.loads(json.dumps(found))


def difference(ours: Identity, theirs: Identity) -> str | None:
    """Says how their run differs, as in `--epochs=10, not 12`."""
    for flag, value in ours.items():
        if theirs.get(flag, value) != value:
            if flag in (*_INPUTS, "start_from"):
                return f"other {_INPUTS.get(flag, 'starting weights')} (--{flag})"
            return f"--{flag}={_shown(theirs[flag])}, not {_shown(value)}"
    return None


def _shown(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def digest_terms(lexicon: Lexicon) -> str:
    return hashlib.sha256(json.dumps(lexicon.keys_by_type()).encode()).hexdigest()


def digest_corpus(corpus: Corpus) -> str:
    digest = hashlib.sha256()
    for one in corpus.examples:
        content = (one.tokens, one.tags, one.text, one.classes, one.features, one.opens_document)
        of_its_task = [value for name, value in vars(one).items() if name not in _OF_ANY_EXAMPLE]
        digest.update(ascii((content, sorted(one.unknown), *of_its_task, *one.inner)).encode())
    return digest.hexdigest()
