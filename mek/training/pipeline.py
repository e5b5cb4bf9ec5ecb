"""`mek.train`: from labelled files to a saved model."""

from collections.abc import Sequence
from typing import Any

from mek.analysis.selection import Budget
from mek.errors import MekError, file_error
from mek.io.files import TemporaryFolder
from mek.lexicon.matching import Lexicon
from mek.lexicon.reading import read_terms
from mek.loading import find_folder, load_folder
from mek.notebook import default_reporter
from mek.reporting import Reporter
from mek.runtime.model import Model
from mek.tasks.settings import LINEAR, Settings
from mek.text.corpus import Corpus, ReadOptions, read_corpus
from mek.training.choices import (
    check_choices,
    check_linear,
    check_task,
    network_settings,
    take_fields,
)
from mek.training.fit.run import Run
from mek.training.one_model import train_model
from mek.training.prepare.contextual import check_sources
from mek.training.prepare.data import LabelledData, PathLike, cut_documents, read_data
from mek.training.prepare.language import ENGLISH, detect_language, language_code
from mek.training.prepare.request import Request
from mek.training.prepare.tables import check_auto, load_embeddings
from mek.training.prepare.warm_start import BaseModel
from mek.training.teaching.from_terms import MatchedTexts
from mek.training.teaching.options import Teaching, check_lexicon
from mek.training.teaching.stages import teach


def train(
    task: str,
    train: LabelledData | None = None,
    *,
    out: PathLike | None = None,
    dev: LabelledData | None = None,
    test: LabelledData | None = None,
    embeddings: Sequence[Any] | None = None,
    language: str | None = None,
    start_from: PathLike | Model | None = None,
    lexicon: Any = None,
    unlabelled: Any = None,
    teacher: Any = None,
    max_minutes: float | None = None,
    recipe: str = "fast",
    strategy: str = "one_device",
    resume: bool = False,
    allow_pickle: bool = False,
    reporter: Reporter | None = None,
    **settings: Any,
) -> Model | Any:  # not `| None`, which every caller would have to check
    """Trains a model, saves it, and returns it as `mek.load` would. Its `scores` has the results.

    Args:
        task: "tagger", "classifier", or "joint" for both at once; "spans" for entities that may
            overlap; or "entailment", "qa", "srl" or "coref".
        train: The labelled data to learn from. This, `dev` and `test` may each be a file, a list
            of files, a data frame, a Dataset, or a list of pairs, dicts or spaCy docs. Without it,
            a tagger learns from the matches of `lexicon` in `unlabelled`.
        out: The model's folder. It must be new or empty, or hold an earlier model to replace.
            Without it, the model lasts as long as the object, unless you call its `save`.
        dev: Labelled data that picks the best epoch. Without it, some training data is scored.
        test: Labelled data to score the saved model on. It has no part in training.
        embeddings: Anything that `mek.vectors.load` takes, one for each table, or that
            `mek.encoders.load` takes. After "auto", mek chooses among the other tables, or with
            none among those in its cache.
        language: A code such as "en" or "de", which chooses the default tables and teacher. By
            default it is told from the training data.
        start_from: A model, or its folder, to train further. It brings its own tables.
        lexicon: A term list for a tagger or joint model to consult: a file with a term on each
            line, and perhaps a tab and its type; or strings, such pairs, a dict or a data frame.
        unlabelled: Raw text for a teacher to label, and for the model then to learn from too: a
            file, a list of files, a list of strings or a data frame.
        teacher: A contextual source to train the teacher on, a trained model or its folder, or
            "auto". Without `unlabelled`, it labels altered copies of the training data.
        max_minutes: About how long teaching may take. It then uses only as much text as fits.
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
    teaching = Teaching(unlabelled, teacher, max_minutes)
    check_lexicon(task, lexicon, train is not None, teaching, start_from)
    teaching.check(task, start_from=start_from, strategy=strategy != "one_device", **reading)
    check_auto(embeddings, Settings(**overrides))
    if out is None and resume:
        raise MekError("`resume` needs the `out` of the run to carry on.")
    temporary = TemporaryFolder() if out is None else None
    folder: Any = temporary.path if temporary else out
    run = Run(folder, strategy, resume, reporter, replaces_model=True, is_temporary=out is None)
    of_version_1 = run.checkpoint.defaults_of_version_1() if resume else {}

    code = None if language is None else language_code(language)

    def language_of(training: Corpus) -> str:
        needs_it = embeddings is start_from is None or teaching.is_wanted
        return code or (detect_language(training) if needs_it and not of_version_1 else ENGLISH)

    listed = None if lexicon is None else read_terms(lexicon, reading.get("encoding"))
    terms = listed and Lexicon.of_terms(listed.terms)

    if "term_dropout" in overrides and lexicon is start_from is None:
        raise MekError("--term_dropout is for a term list. Add --lexicon, or leave it out.")

    if train is None:
        assert listed and terms
        options, seed = ReadOptions(**reading), overrides.get("seed", 0)
        given = {role: one for role, one in (("dev", dev), ("test", test)) if one is not None}
        scored = [read_corpus(one, task, options, role=role) for role, one in given.items()]
        matched = MatchedTexts.find(
            task, listed, terms, unlabelled, scored, options, seed, reporter
        )
        code = language_of(by_matches := matched.labelled())
        tables, encoders = load_embeddings(
            embeddings, by_matches, code, budget, reporter, allow_pickle
        )
        base, data = None, read_data(task, matched.labelled(tables), dev, test, options)
        overrides, teaching = {"holdout": 0.0} | overrides, Teaching()
    elif start_from is None:
        base, data = None, read_data(task, train, dev, test, ReadOptions(**reading))
        code = language_of(data.training)
        tables, encoders = load_embeddings(
            embeddings, data.training, code, budget, reporter, allow_pickle
        )
    elif embeddings is None and budget == Budget():
        base = BaseModel.open(
            start_from.folder if isinstance(start_from, Model) else find_folder(start_from), task
        )
        if terms and not base.features.token_features.lexicon:
            raise file_error(base.folder, "has no term list to replace", "Leave --lexicon out")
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
    data = cut_documents(data)
    request = Request(
        recipe,
        overrides,
        tables,
        encoders,
        base,
        has_default_tables,
        terms,
        language=code or ENGLISH,
    )
    if teaching.is_wanted:
        return load_folder(teach(run, data, request, teaching, reporter), temporary)
    saved = train_model(run, data, request, reporter)
    return saved and load_folder(saved, temporary)
