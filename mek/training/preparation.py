"""All that comes before TensorFlow: reads and checks the input, and turns it into arrays."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import mek.vectors
from mek.errors import MekError
from mek.reporting import Reporter
from mek.runtime.evaluation import pass_on_warnings
from mek.runtime.features import Embedding, Features
from mek.runtime.splitting import Splitter
from mek.text.cleaning import clean_tokens
from mek.text.corpus import Corpus, ReadOptions, read_corpus
from mek.text.cut_tokens import fit_to_cuts
from mek.text.tokenizer import Tokenizer
from mek.text.vocabulary import Vocabulary
from mek.training.batches import Examples, spell_vocabulary
from mek.training.holdout import hold_out
from mek.training.recipes import Workload, choose_settings
from mek.training.settings import Settings
from mek.training.tasks import TASKS, Task
from mek.vectors.alignment import Alignment, Lookup, align, one_for_each

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Data:
    """A run's labelled files, read alike."""

    training: Corpus
    dev: Corpus | None
    test: Corpus | None
    tokenizer: Tokenizer
    options: ReadOptions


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
    dev_gold: list[Any]


def read_data(
    task: str, train: PathLike, dev: PathLike | None, test: PathLike | None, options: ReadOptions
) -> Data:
    training = read_corpus(train, task, options)
    tokenizer = Tokenizer()
    if any(example.cuts for example in training.examples):
        tokenizer = fit_to_cuts(training.examples)
        training = read_corpus(train, task, options, tokenizer)
    elif task == "tagger" and training.examples[0].cuts is None:
        tokenizer = Tokenizer.fit(example.tokens or [] for example in training.examples)
    if training.scheme == "plain":
        options = dataclasses.replace(options, scheme="plain")
    others = [None if p is None else read_corpus(p, task, options, tokenizer) for p in (dev, test)]
    for corpus in filter(None, (training, *others)):
        pass_on_warnings(corpus)
    return Data(training, others[0], others[1], tokenizer, options)


def prepare(
    data: Data,
    tables: list[mek.vectors.Table],
    recipe: str,
    overrides: Mapping[str, Any],
    reporter: Reporter,
) -> Job:
    """Chooses the settings, and builds the vocabulary and the tables. Test data adds nothing."""
    training, dev = data.training, data.dev
    if dev is None:
        chosen = Settings(**overrides)
        training, dev = hold_out(training, chosen.holdout, chosen.seed)
        reporter.note(f"No --dev: holding {len(dev.examples):,} training examples out for it.")
    settings = choose_settings(recipe, _measure(training, tables, overrides), overrides)
    one_for_each("finetune", settings.finetune, len(tables))

    splitter = Splitter(data.tokenizer, settings.clean, settings.max_tokens)
    task = TASKS[training.task](training, splitter)
    dev_gold = task.gold(dev)
    if data.test is not None:
        task.gold(data.test)  # a test file of the wrong kind should fail now, not after training
    texts = [task.words(example) for example in training.examples]
    dev_texts = [task.words_to_predict(example) for example in dev.examples]
    if settings.clean:
        _check_cleaning(training)

    features, alignments = _build_features(texts, dev_texts, tables, settings)
    spellings = spell_vocabulary(features) if settings.character_filters else None
    targets = [task.target(example) for example in training.examples]
    return Job(
        task,
        settings,
        features,
        alignments,
        _coverage(texts, features, alignments),
        Examples(texts, features.vocabulary, spellings, targets),
        Examples(dev_texts, features.vocabulary, spellings),
        dev_gold,
    )


def _check_cleaning(corpus: Corpus) -> None:
    text = "".join(example.text or "" for example in corpus.examples)
    letters = [character for character in text if character.isalpha()]
    if 2 * sum(map(str.isascii, letters)) < len(letters) or not clean_tokens(text):
        raise MekError(
            f"{corpus.path}: --clean, which the paper's recipe sets, keeps only English letters "
            "and so leaves little of this text. Set --noclean."
        )


def _measure(
    corpus: Corpus, tables: list[mek.vectors.Table], overrides: Mapping[str, Any]
) -> Workload:
    return Workload(
        task=corpus.task,
        examples=len(corpus.examples),
        tokens=sum(len(e.tokens or (e.text or "").split()) for e in corpus.examples),
        plain_tags=corpus.scheme == "plain",
        tables=[table.name for table in tables],
        encoder=overrides.get("encoder"),
    )


def _build_features(
    texts: list[list[str]],
    dev_texts: list[list[str]],
    tables: list[mek.vectors.Table],
    settings: Settings,
) -> tuple[Features, list[Alignment]]:
    """Dev words get ids too, and with them just the rows that prediction would give them."""
    seen = Vocabulary(word for text in texts for word in text)
    vocabulary = Vocabulary([*seen.words, *(word for text in dev_texts for word in text)])
    random = np.random.default_rng(settings.seed)
    embeddings, alignments = [], []
    cases = one_for_each("case", settings.case, len(tables))
    equalled = one_for_each("equal_rows", settings.equal_rows, len(tables))
    for table, case, equal_rows in zip(tables, cases, equalled, strict=True):
        lookup = Lookup.scaled(table, case, settings.table_std, equal_rows)
        alignment = align(
            lookup,
            list(vocabulary),
            padded=True,
            reserved=Vocabulary.RESERVED,
            missing=settings.missing,
            random=random,
            random_range=settings.random_range,
            trained=len(seen),
        )
        alignments.append(alignment)
        embeddings.append(Embedding(lookup, alignment.rows, alignment.row_ids, alignment.keys))
    alphabet = Vocabulary(c for word in seen.words for c in word[: settings.max_word_length])
    return Features(vocabulary, alphabet, settings.max_word_length, embeddings), alignments


def _coverage(
    texts: list[list[str]], features: Features, alignments: list[Alignment]
) -> list[dict[str, Any]]:
    """Returns, for each table, the shares of the training tokens and distinct words that it has."""
    ids = features.vocabulary.ids(word for text in texts for word in text)
    return [
        {
            "name": embedding.lookup.table.name,
            "dim": embedding.lookup.table.dim,
            "tokens": float(alignment.pretrained[ids].mean()),
            "words": float(alignment.pretrained[np.unique(ids)].mean()),
        }
        for embedding, alignment in zip(features.embeddings, alignments, strict=True)
    ]
